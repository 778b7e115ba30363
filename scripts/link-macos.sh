#!/usr/bin/env bash
# A linker for macOS on Arm that needs none of Apple's files. rustc calls it as it would ld64.lld.
#
# A linker wants only the names that the system's library exports. So this links once with every
# missing name allowed, lists those names as a stub of libSystem, and links again against the stub.
set -euo pipefail
tools=$(rustc --print sysroot)/lib/rustlib/$(rustc --print host-tuple)/bin
stubs=$(mktemp -d)
trap 'rm -r "$stubs"' EXIT

# On macOS, libc and libm are other names of libSystem. Rust asks for libiconv, and calls none of it.
write_stubs() {
    tee "$stubs"/lib{c,m,iconv}.tbd >"$stubs/libSystem.tbd" <<END
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ arm64-macos ]
    symbols: [ $1 ]
...
END
}

write_stubs dyld_stub_binder
"$tools/rust-lld" "$@" -L "$stubs" -undefined dynamic_lookup -o "$stubs/trial"
write_stubs "$("$tools/llvm-nm" --undefined-only "$stubs/trial" | sed "s/.*/'&'/" | paste -s -d ,)"
"$tools/rust-lld" "$@" -L "$stubs"
