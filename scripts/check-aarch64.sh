#!/usr/bin/env bash
# Builds for aarch64 Linux, and shows under qemu-user that NEON gives this machine's result, byte
# for byte, on the sample that has all five kinds of signal.
#
#   scripts/check-aarch64.sh [PROGRAM]      this machine's build; default: cargo makes one
#
# It needs root if Debian's cross compiler or qemu-user is missing.
set -euo pipefail
host=(cargo run --locked --quiet --)
[[ $# = 0 ]] || host=("$(realpath "$1")")
cd "$(dirname "$0")/.."

if ! dpkg --status gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user &>/dev/null; then
    apt-get update -qq
    apt-get install -qq --yes --no-install-recommends \
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
fi
toolchain=$(scripts/oldest-rust.sh)

# The arithmetic is all generic or inlined, and so is compiled in this crate. The others need no speed.
PATH=$toolchain/bin:$PATH CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    cargo build --locked --bin waterhole --target aarch64-unknown-linux-gnu --target-dir target/aarch64 \
    --config 'profile.dev.package."*".opt-level = 0' --config 'profile.dev.incremental = false'

results=$(mktemp -d)
trap 'rm -r "$results"' EXIT
search=(run wu-samples/drift-scan.wu --backend cpu --reference validation --quiet)
"${host[@]}" "${search[@]}" -o "$results/host.sah"
WATERHOLE_SIMD=neon qemu-aarch64 -L /usr/aarch64-linux-gnu \
    target/aarch64/aarch64-unknown-linux-gnu/debug/waterhole "${search[@]}" -o "$results/aarch64.sah"
diff --report-identical-files "$results/host.sah" "$results/aarch64.sah"
