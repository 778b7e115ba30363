#!/bin/sh
# A stand-in for the server's `create_work --stdin`. Its database is `jobs.txt`, with a job's name and
# options on each line. As on a server, one name that is taken fails the whole call.
set -eu
touch jobs.txt
names=$(sed -n 's/^--wu_name \([^ ]*\) \1$/\1/p')
for name in $names; do
    ls download/*/"$name" >/dev/null
    if grep -q "^$name " jobs.txt; then
        echo "Database error: Duplicate entry '$name' for key 'name'" >&2
        exit 1
    fi
done
for name in $names; do echo "$name $*"; done >>jobs.txt
echo call >>calls.txt
