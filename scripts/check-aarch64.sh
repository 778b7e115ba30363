#!/usr/bin/env bash
# Builds for aarch64 Linux, and shows under qemu-user that NEON gives this machine's results, byte
# for byte, on the sample units.
#
# It needs root if Debian's cross compiler or qemu-user is missing.
set -euo pipefail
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
search=(run wu-samples --backend cpu --reference validation --quiet)
cargo run --locked --quiet -- "${search[@]}" -o "$results/host"
WATERHOLE_SIMD=neon qemu-aarch64 -L /usr/aarch64-linux-gnu \
    target/aarch64/aarch64-unknown-linux-gnu/debug/waterhole "${search[@]}" -o "$results/aarch64"
diff --recursive --report-identical-files "$results/host" "$results/aarch64"
