#!/usr/bin/env bash
# Searches the sample recording, and requires the list whose hash is pinned.
#
#   scripts/check-pinned.sh [EMULATOR...] PROGRAM [-- FLAG...]
set -euo pipefail
repo=$(realpath "$(dirname "$0")/..")
program=()
while [[ $# != 0 && $1 != -- ]]; do
    program+=("$1")
    shift
done
found=$(mktemp -d)
trap 'rm -r "$found"' EXIT
"${program[@]}" search "$repo/wu-samples/sky_1420MHz_20ksps.cu8" --max-drift 0.3 -o "$found" "${@:2}" >/dev/null
cd "$found"
sha256sum --check "$repo/validation/sky.candidates.sha256"
