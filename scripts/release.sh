#!/usr/bin/env bash
# Builds the release archives and the wheels, with their checksums, on x86-64 Linux, and says what each one needs.
#
#   scripts/release.sh [OUTPUT_FOLDER [PLATFORM...]]      default: target/dist, and all platforms
set -euo pipefail
output=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
platforms=("${@:2}")
[[ $# -gt 1 ]] || platforms=(x86_64-linux aarch64-linux x86_64-windows aarch64-macos)
cd "$(dirname "$0")/.."

for platform in "${platforms[@]}"; do
    program=$(scripts/build-for.sh "$platform" --release)
    scripts/pack.sh "$platform" "$program" "$output"
    [[ $platform = *-macos ]] || scripts/build-for.sh "$platform" --release "$output"
done
(cd "$output" && sha256sum waterhole-* >SHA256SUMS)
