#!/bin/sh
# Signs each program of {app} that has no signature yet, or an empty one.
#
#   bin/waterhole_sign [PRIVATE_KEY]      default: keys/code_sign_private
#
# A server registers an empty signature without a word, and clients then refuse the program. So a
# signature gets its name only once it is whole.
set -eu
root=$(dirname "$0")/..
key=${1:-$root/keys/code_sign_private}
for program in "$root"/apps/{app}/*/*/waterhole_*; do
    case $program in *.sig) continue ;; esac
    [ ! -s "$program.sig" ] || continue
    rm -f "$program.sig"
    if ! signature=$("$root/bin/sign_executable" "$program" "$key") || [ -z "$signature" ]; then
        echo "error: cannot sign $program with $key" >&2
        exit 1
    fi
    printf '%s\n' "$signature" >"$program.sig"
    echo "signed $(basename "$program")"
done
