#!/usr/bin/env bash
# Prints the folder of the oldest Rust that Cargo.toml allows, with the standard libraries for Windows,
# macOS and aarch64 Linux and a linker for glibc 2.17. micromamba installs it from conda-forge once.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(grep -oP '^rust-version = "\K[0-9.]+' Cargo.toml)
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/waterhole/rust-$version
packages=("rust=$version" "sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.17"
    rust-std-{x86_64-pc-windows-msvc,x86_64-apple-darwin,aarch64-unknown-linux-gnu})
if ! grep --quiet --no-messages --line-regexp --fixed-strings "${packages[*]}" "$toolchain/complete"; then
    rm -rf "$toolchain"
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        "${packages[@]}" >&2
    echo "${packages[*]}" >"$toolchain/complete"
fi
echo "$toolchain"
