# NEON gives the same bytes as the program that the tests built.
scripts/check-aarch64.sh target/debug/waterhole
