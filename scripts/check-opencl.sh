#!/usr/bin/env bash
# Runs the portable kernels with no GPU. On PoCL they must give the processor's bytes, and under
# Oclgrind they must have no race and no stray access.
#
#   scripts/check-opencl.sh PROGRAM
#
# It needs root if Debian's PoCL or Oclgrind is missing.
set -euo pipefail
program=$(realpath "${1:?usage: $0 PROGRAM}")
repo=$(realpath "$(dirname "$0")/..")
"$repo/scripts/need-packages.sh" pocl-opencl-icd oclgrind
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
export WATERHOLE_CACHE=$work/kernels
step() { echo "-- $1 (at $SECONDS s)"; }

step "On PoCL, every search agrees with its reference"
export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
"$program" selftest --backend opencl --seed 1 --scenarios 2

step "The samples give the processor's bytes"
for backend in cpu opencl; do
    "$program" run "$repo/wu-samples" --backend $backend --quiet -o $backend/
done
diff --recursive cpu opencl
"$repo/scripts/check-pinned.sh" "$program" -- --backend opencl

dpkg --search liboclgrind-rt-icd.so | cut -d' ' -f2 >oclgrind.icd
export OCL_ICD_VENDORS=$work/oclgrind.icd OCLGRIND_GLOBAL_MEM_SIZE=$((1 << 30))
export OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=$work/faults
is_clean() { [[ -e faults && ! -s faults ]] && rm faults || { head -40 faults; false; }; }

step "Under Oclgrind, MultiBeam and the track search find their signals, with no race and no stray access"
WATERHOLE_NO_SKIP=1 cargo test --locked --quiet --manifest-path "$repo/Cargo.toml" --lib small_cases_give
is_clean

# Whole, it would take an hour. With groups left out its sums are wrong, and it says so.
step "Nor have the first and the last group of each launch in the start-up test of the pulses"
OCLGRIND_QUICK=1 "$program" pulses "$repo"/wu-samples/pulsar_*.cu8 --dm 0 --backend opencl -o found &>said || true
grep --quiet 'dedispersed series of .* were wrong twice' said
is_clean
step "The portable kernels are sound"
