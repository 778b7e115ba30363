# The portable kernels compile for AMD's and Intel's GPUs.
scripts/check-opencl-targets.sh
