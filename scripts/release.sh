#!/usr/bin/env bash
# Builds the Linux release archive with its checksums, and says which glibc it needs.
#
#   scripts/release.sh [OUTPUT_FOLDER]      default: target/dist
#
# It links against an old glibc, since a program needs about as new a one as it was linked with.
set -euo pipefail
output=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
cd "$(dirname "$0")/.."

toolchain=$(scripts/oldest-rust.sh)
machine=$(uname -m)
PATH=$toolchain/bin:$PATH RUSTFLAGS="--remap-path-prefix=$HOME=~ -C strip=symbols \
    -C linker=$machine-conda-linux-gnu-cc" \
    cargo build --release --locked --bin waterhole --target-dir target/oldest-rust
program=target/oldest-rust/release/waterhole

name=$("$program" -V | tr ' ' -)-$machine-linux
glibc=$(objdump --private-headers "$program" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/$name" "$output"
git ls-files -z README.md 'LICENSE-*' docs wu-samples validation |
    xargs -0 cp --parents --target-directory "$staging/$name"
cp "$program" "$staging/$name"
# That linker has the program look for its libraries in the toolchain's folder first.
micromamba create --yes --quiet --prefix "$staging/tools" --override-channels --channel conda-forge \
    patchelf >&2
"$staging/tools/bin/patchelf" --remove-rpath "$staging/$name/waterhole"
echo "Linux on $machine with glibc $glibc or later." >"$staging/$name/REQUIRES.txt"

# Fixed times, owners and order make the archive depend only on its files.
tar --create --sort=name --mtime="@$(git log -1 --format=%ct)" --owner=0 --group=0 --numeric-owner \
    --mode=u=rwX,go=rX --directory "$staging" "$name" | gzip -9 --no-name >"$output/$name.tar.gz"
(cd "$output" && sha256sum waterhole-*.tar.gz >SHA256SUMS)
echo "$output/$name.tar.gz needs glibc $glibc or later"
