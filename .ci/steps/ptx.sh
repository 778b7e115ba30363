# The embedded PTX is what the pinned compiler makes of kernels/.
scripts/build-ptx.sh target/ptx
diff --recursive --brief kernels/ptx target/ptx
