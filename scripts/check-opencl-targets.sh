#!/usr/bin/env bash
# Compiles every portable kernel for three AMD and three Intel GPUs, which needs none of them.
# On AMD's, no kernel may keep anything in scratch memory or take over 32 KiB of local memory.
#
# Debian: clang-15, rocm-device-libs and intel-opencl-icd.
set -euo pipefail
cd "$(dirname "$0")/../kernels"
output=$(mktemp -d)
trap 'rm -r "$output"' EXIT
device_libs=$(dirname "$(dpkg --listfiles rocm-device-libs | grep '/ocml.bc$')")

while read -r source; do
    for chip in gfx803 gfx906 gfx1030; do
        clang-15 -x cl -cl-std=CL1.2 -cl-mad-enable -O3 -Wall -Werror -Wno-unused-function -I . \
            -target amdgcn-amd-amdhsa -mcpu=$chip --rocm-device-lib-path="$device_libs" \
            -S "$source" -o "$output/amd.s"
        awk -v place="$source on $chip" '
            $1 == ".amdhsa_kernel" { kernel = $2 }
            $1 == ".amdhsa_group_segment_fixed_size" && $2 > 32768 ||
            $1 == ".amdhsa_private_segment_fixed_size" && $2 > 0 { print place, kernel, $1, $2; bad = 1 }
            END { exit bad }' "$output/amd.s"
    done
    for chip in skl tgllp dg2; do
        ocloc compile -q -file "$source" -device $chip -out_dir "$output" \
            -options "-cl-std=CL1.2 -cl-mad-enable -I $PWD"
    done
    echo "ok $source"
done < <(find "${@:-.}" -name '*.cl' | sort)
