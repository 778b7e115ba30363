#!/usr/bin/env bash
# Builds the program for one platform, on x86-64 Linux, and prints its path. Or else builds the wheel into a folder.
#
#   scripts/build-for.sh PLATFORM [--release [WHEEL_FOLDER]]
#
# Without --release the program is for tests, and is optimised only enough to run them.
set -euo pipefail
cd "$(dirname "$0")/.."

toolchain=$(scripts/oldest-rust.sh)
PATH=$toolchain/bin:$PATH
rustlib=$toolchain/lib/rustlib
options=()
suffix=
test_opt_level=1
test_units=4

case ${1:-} in
x86_64-linux | aarch64-linux)
    # A program needs about as new a glibc as it was linked with, and this linker's is old.
    target=${1%-linux}-unknown-linux-gnu
    linker=${1%-linux}-conda-linux-gnu-gcc
    ;;
x86_64-windows)
    target=x86_64-pc-windows-gnu
    linker=x86_64-w64-mingw32-gcc
    suffix=.exe
    # MinGW's linker misreads an object file that has more than 10 MB of symbol names.
    test_units=16
    scripts/need-packages.sh gcc-mingw-w64-x86-64-win32
    # conda-forge has no standard library for this target, so it is built, with its start-up objects.
    export RUSTC_BOOTSTRAP=1
    options+=('-Zbuild-std=std,panic_unwind')
    mkdir -p "$rustlib/$target/lib"
    for object in rsbegin rsend; do
        rustc --target $target --emit=obj -O "$rustlib/src/rust/library/rtstartup/$object.rs" \
            -o "$rustlib/$target/lib/$object.o"
    done
    ;;
aarch64-macos)
    target=aarch64-apple-darwin
    linker=$PWD/scripts/link-macos.sh
    test_opt_level=0
    options+=(--config "target.$target.rustflags = ['-Clinker-flavor=ld64.lld']")
    ;;
*)
    echo "usage: $0 x86_64-linux|aarch64-linux|x86_64-windows|aarch64-macos [--release [WHEEL_FOLDER]]" >&2
    exit 2
    ;;
esac

if [[ ${2:-} = --release ]]; then
    folder=release
    options+=(--release --config 'profile.release.strip = "symbols"'
        --config "target.'cfg(all())'.rustflags = ['--remap-path-prefix=$HOME=~']")
else
    # The arithmetic is generic or inlined, and so is compiled in this crate. The others need no speed.
    folder=debug
    options+=(--config 'profile.dev.package."*".opt-level = 0'
        --config "profile.dev.package.waterhole.opt-level = $test_opt_level"
        --config "profile.dev.package.waterhole.codegen-units = $test_units"
        --config 'profile.dev.debug-assertions = false')
fi

if [[ ${3:-} ]]; then
    tools=$PWD/target/cross/wheel-tools
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet maturin==1.17.3 ziglang==0.17.1
    # Zig links against glibc 2.17 and, unlike the toolchain's linker, leaves no path of this machine in the module.
    case $1 in
    *-linux) options+=(--zig --compatibility manylinux2014) ;;
    *) options+=(--config "target.$target.linker = '$linker'") ;;
    esac
    PATH=$tools/bin:$PATH maturin build --target "$target" --target-dir "target/cross/$1-wheel" --out "$3" "${options[@]}"
    exit
fi

# RUSTC_BOOTSTRAP makes the macros build anew, so no two platforms share a folder.
cargo build --locked --bin waterhole --target "$target" --target-dir "target/cross/$1" \
    --config "target.$target.linker = '$linker'" "${options[@]}"
echo "$PWD/target/cross/$1/$target/$folder/waterhole$suffix"
