#!/usr/bin/env bash
# Searches the sample recordings, and requires the lists whose hashes are pinned.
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
"${program[@]}" search "$repo/wu-samples/sky_1420MHz_20ksps.cu8" --max-drift 0.3 -o "$found/sky" "${@:2}" >/dev/null
"${program[@]}" pulses "$repo/wu-samples/pulsar_74MHz_25ksps.cu8" --dm 0:100 --period 0.1:1 -o "$found/pulsar" \
    "${@:2}" >/dev/null
for name in sky pulsar; do
    (cd "$found/$name" && sha256sum --check "$repo/validation/$name.candidates.sha256")
done
