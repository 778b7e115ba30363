# The portable kernels compile for AMD's and Intel's GPUs. The tests run them on PoCL.
scripts/need-packages.sh pocl-opencl-icd oclgrind clang-15 rocm-device-libs intel-opencl-icd
scripts/check-opencl-targets.sh
