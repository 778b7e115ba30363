#!/usr/bin/env bash
# Prints the folder of the oldest Rust that Cargo.toml allows. It has what scripts/build-for.sh needs:
# the standard libraries, or their source, and linkers for glibc 2.17. micromamba installs it from
# conda-forge once.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(grep -oP '^rust-version = "\K[0-9.]+' Cargo.toml)
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/waterhole/rust-$version
packages=({rust,rust-src}="$version" sysroot_linux-{64,aarch64}=2.17 gcc_impl_linux-aarch64 patchelf
    rust-std-{aarch64-apple-darwin,aarch64-unknown-linux-gnu})
if ! grep --quiet --no-messages --line-regexp --fixed-strings "${packages[*]}" "$toolchain/complete"; then
    rm -rf "$toolchain"
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        "${packages[@]}" >&2
    echo "${packages[*]}" >"$toolchain/complete"
fi
echo "$toolchain"
