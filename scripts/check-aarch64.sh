#!/usr/bin/env bash
# Builds for aarch64 Linux, and shows under qemu-user that NEON gives this machine's result, byte
# for byte, on the sample that has all five kinds of signal, and the pinned list of candidates.
#
#   scripts/check-aarch64.sh [PROGRAM]      this machine's build; default: cargo makes one
#
# It needs root if Debian's qemu-user is missing.
set -euo pipefail
host=(cargo run --locked --quiet --)
[[ $# = 0 ]] || host=("$(realpath "$1")")
cd "$(dirname "$0")/.."

scripts/need-packages.sh qemu-user
program=$(scripts/build-for.sh aarch64-linux)
toolchain=$(scripts/oldest-rust.sh)
libgcc=$(dirname "$("$toolchain/bin/aarch64-conda-linux-gnu-gcc" -print-file-name=libgcc_s.so.1)")
emulate=(qemu-aarch64 -L "$toolchain/aarch64-conda-linux-gnu/sysroot" -E "LD_LIBRARY_PATH=$libgcc")

results=$(mktemp -d)
trap 'rm -r "$results"' EXIT
search=(run wu-samples/drift-scan.wu --backend cpu --reference validation --quiet)
"${host[@]}" "${search[@]}" -o "$results/host.sah"
WATERHOLE_SIMD=neon "${emulate[@]}" "$program" "${search[@]}" -o "$results/aarch64.sah"
diff --report-identical-files "$results/host.sah" "$results/aarch64.sah"
scripts/check-pinned.sh "${emulate[@]}" "$program"
