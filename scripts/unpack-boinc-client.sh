#!/usr/bin/env bash
# Unpacks Debian's BOINC client for the tests, without creating its service or its user.
#
#   scripts/unpack-boinc-client.sh FOLDER
#   PATH=$(realpath FOLDER/bin):$PATH cargo test --test boinc
#
# It needs root if libcurl4, libxss1 or apt's package lists are missing.
set -euo pipefail
mkdir -p "${1:?usage: $0 FOLDER}/bin"
"$(dirname "$0")/need-packages.sh" libcurl4 libxss1
cd "$1"

apt-get download -qq boinc-client libboinc7 ||
    { apt-get update -qq && apt-get download -qq boinc-client libboinc7; }
for package in *.deb; do
    dpkg --extract "$package" .
    rm "$package"
done

cat >bin/boinc <<'END'
#!/bin/sh
root=$(dirname "$0")/..
export LD_LIBRARY_PATH="$root/usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$root/usr/bin/$(basename "$0")" "$@"
END
chmod +x bin/boinc
cp bin/boinc bin/boinccmd
