# NEON and an old processor give the same bytes as the program that the tests built.
scripts/check-aarch64.sh target/debug/waterhole
scripts/check-pinned.sh qemu-x86_64 -cpu Nehalem target/debug/waterhole
