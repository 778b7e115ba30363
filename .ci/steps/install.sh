# Debian's packages come first and at once, so that no test sees the machine change under it.
scripts/need-packages.sh chromium pocl-opencl-icd oclgrind clang-15 rocm-device-libs intel-opencl-icd \
    qemu-user wine wine64 gcc-mingw-w64-x86-64-win32 zip

# The tests run tasks under the real client.
scripts/unpack-boinc-client.sh target/boinc-client
PATH=$PWD/target/boinc-client/bin:$PATH
boinc --version
