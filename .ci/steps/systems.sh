# OpenCL and Windows give the same bytes as the program that the tests built.
scripts/check-opencl.sh target/debug/waterhole
scripts/check-windows.sh target/debug/waterhole
