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
"$program" selftest --backend opencl

step "The samples give the processor's bytes"
for backend in cpu opencl; do
    "$program" run "$repo/wu-samples" --backend $backend --quiet -o $backend/
done
diff --recursive cpu opencl
"$repo/scripts/check-pinned.sh" "$program" -- --backend opencl

step "Under Oclgrind, the kernels have no race and no stray access"
dpkg --listfiles "$(dpkg --search liboclgrind-rt-icd.so | cut -d: -f1 | head -1)" |
    grep liboclgrind-rt-icd.so >oclgrind.icd
export OCL_ICD_VENDORS=$work/oclgrind.icd OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=$work/faults
"$program" selftest --backend opencl --scenarios 1
[[ -e faults && ! -s faults ]] || { head -40 faults; false; }
step "The portable kernels are sound"
