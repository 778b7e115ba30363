#!/bin/sh
# A stand-in for the server's `create_work --stdin`. Its database is `jobs.txt`, with a job's name and
# options on each line. As on server 8.3.0, a call with a name that is taken creates nothing, and does
# not fail.
set -eu
touch jobs.txt
names=$(sed -n 's/^--wu_name \([^ ]*\) \1$/\1/p')
for name in $names; do
    ls download/*/"$name" >/dev/null
    if grep -q "^$name " jobs.txt; then exit 0; fi
done
for name in $names; do echo "$name $*"; done >>jobs.txt
echo call >>calls.txt
