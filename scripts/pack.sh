#!/usr/bin/env bash
# Makes one platform's archive, after checking that its program needs only the system's libraries.
#
#   scripts/pack.sh PLATFORM PROGRAM OUTPUT_FOLDER
#
# `waterhole boinc package` knows the platform by the name of the folder inside.
set -euo pipefail
platform=${1:?usage: $0 PLATFORM PROGRAM OUTPUT_FOLDER}
built=$(realpath "$2")
output=$(realpath -m "$3")
cd "$(dirname "$0")/.."

toolchain=$(scripts/oldest-rust.sh)
name=waterhole-$(grep -m 1 -oP '^version = "\K[^"]+' Cargo.toml)-$platform
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/$name" "$output"
git ls-files -z README.md 'LICENSE-*' docs wu-samples validation |
    xargs -0 cp --parents --target-directory "$staging/$name"
program=$staging/$name/$(basename "$built")
cp "$built" "$program"

headers=$("$toolchain"/lib/rustlib/*/bin/llvm-objdump --private-headers "$program")
case $platform in
*-linux)
    # The linker has the program look for its libraries in the toolchain's folder first.
    "$toolchain/bin/patchelf" --remove-rpath "$program"
    libraries=$(grep -oP 'NEEDED +\K.*' <<<"$headers")
    system='(lib(c|m|dl|rt|util|pthread|gcc_s)|ld-linux-.*)\.so\.[0-9]'
    glibc=$(grep -oP 'GLIBC_\K[0-9.]+' <<<"$headers" | sort -V | tail -n 1)
    needs="Linux on ${platform%-linux} with glibc $glibc or later."
    ;;
*-windows)
    libraries=$(grep -oP 'DLL Name: \K.*' <<<"$headers")
    system='(api-ms-win-.*|advapi32|bcryptprimitives|dbghelp|kernel32|msvcrt|ntdll|user32|userenv|ws2_32)\.dll'
    needs="Windows 10 or later, on x86-64."
    ;;
*-macos)
    libraries=$(grep -oP '^ +name \K\S+' <<<"$headers")
    system='/usr/lib/(dyld|libSystem\.B\.dylib)'
    needs="macOS $(grep -oP 'minos \K.*' <<<"$headers") or later, on Apple silicon."
    ;;
esac
if others=$(grep -vixE "$system" <<<"$libraries"); then
    echo "$built needs libraries that the system lacks:" "$others" >&2
    exit 1
fi
echo "$needs" >"$staging/$name/REQUIRES.txt"

# Fixed times, modes, owners and order make an archive depend only on its files.
find "$staging/$name" -exec touch --date="@$(git log -1 --format=%ct)" {} +
chmod -R u=rwX,go=rX "$staging/$name"
if [[ $platform = *-windows ]]; then
    scripts/need-packages.sh zip
    archive=$output/$name.zip
    rm -f "$archive"
    (cd "$staging" && find "$name" -type f | LC_ALL=C sort | TZ=UTC zip -q -X -9 -@ "$archive")
else
    archive=$output/$name.tar.gz
    tar --create --sort=name --owner=0 --group=0 --numeric-owner --directory "$staging" "$name" |
        gzip -9 --no-name >"$archive"
fi
echo "$archive needs $needs"
