# NEON gives the same bytes as this machine.
scripts/check-aarch64.sh
