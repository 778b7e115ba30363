#!/usr/bin/env bash
# Compiles kernels/ to the PTX that the program embeds.
#
#   scripts/build-ptx.sh [OUTPUT_FOLDER]      default: kernels/ptx
#   scripts/build-ptx.sh --portable NAME      only kernels/NAME.cl
#
# The compiler is pinned at CUDA 12.0 so that every driver since loads the PTX. Unless CUDA_12_0
# names a folder that has it, micromamba installs it from conda-forge into target/.
set -euo pipefail
only=
if [[ ${1:-} == --portable ]]; then
    only=$2.cl
    shift 2
fi
output=$(realpath -m "${1:-$(dirname "$0")/../kernels/ptx}")
cd "$(dirname "$0")/../kernels"

toolkit=${CUDA_12_0:-$(realpath -m ../target/cuda-12.0)}
if [[ ! -x $toolkit/bin/nvcc ]]; then
    micromamba create --yes --quiet --prefix "$toolkit" --channel conda-forge cuda-version=12.0 \
        cuda-nvcc-tools=12.0.76 cuda-nvcc-impl=12.0.76 cuda-cudart-dev=12.0 cuda-cccl=12.0
fi

compile() { # folder, lanes, architecture
    mkdir -p "$output/$1"
    sources=(multibeam/tuned/*.cu)
    if [[ $2 == 2 ]]; then
        mkdir -p "$output/$1/sharing"
        sources+=(multibeam/tuned/sharing/*.cu)
    fi
    printf '%s\n' "${sources[@]}" | sed -E 's|^multibeam/tuned/(.*)\.cu$|\1|' | xargs -P "$(nproc)" -I NAME \
        "$toolkit/bin/nvcc" --ptx --std=c++17 --use_fast_math --Werror=all-warnings \
        -I "$toolkit/targets/x86_64-linux/include" -DLANES="$2" -arch="compute_$3" \
        multibeam/tuned/NAME.cu -o "$output/$1/NAME.ptx"
    # Comments and blank lines are a third of the text.
    sed -i -E '/^\s*(\/\/.*)?$/d' "$output/$1"/{,*/}*.ptx
    gzip --best --no-name --force "$output/$1"/{,*/}*.ptx
}

# The portable kernels are built once, for the oldest card.
shopt -s nullglob globstar
for source in ${only:-**/*.cl}; do
    ptx=$output/portable/${source%.cl}.ptx
    mkdir -p "$(dirname "$ptx")"
    "$toolkit/bin/nvcc" --ptx -x cu --std=c++17 --Werror=all-warnings -arch=compute_61 \
        -I . -I "$toolkit/targets/x86_64-linux/include" "$source" -o "$ptx"
    sed -i -E '/^\s*(\/\/.*)?$/d' "$ptx"
    gzip --best --no-name --force "$ptx"
done
[[ -z $only ]] || exit 0

compile f16-sm80 2 80
compile f16-sm75 2 75
compile f32-sm75 1 75
compile f32-sm61 1 61
