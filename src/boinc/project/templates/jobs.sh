# Run this in the project's root. It skips the units that {ledger} lists, so it can be run again.
set -eu
if [ -e config.xml ] && ! tr -d ' \t\r\n' <config.xml | grep -qE '<{setting}(/>|>1<)'; then
    echo 'error: config.xml: {advice}' >&2
    exit 2
fi
touch {ledger}

# Reads the paths of units, and gives its arguments to create_work.
submit() {
    paths=$(awk -F / 'FILENAME != "-" { old[$0]; next } !($NF in old)' {ledger} -)
    [ -n "$paths" ] || return 0
    names=$(printf '%s\n' "$paths" | sed 's|.*/||')
    printf '%s\n' "$paths" | xargs -d '\n' bin/waterhole boinc stage --app {app}
    printf '%s\n' "$names" | sed 's/.*/--wu_name & &/' | bin/create_work --stdin "$@"
    printf '%s\n' "$names" >>{ledger}
}
