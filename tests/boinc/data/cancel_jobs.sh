#!/bin/sh
# A stand-in for the server's `cancel_jobs --name NAME`, and for what its daemons then do: the
# assimilator gets mask 16, and `file_deleter` removes the input, which must still be there.
set -eu
[ "$1" = --name ]
number=$(grep -n "^$2 " jobs.txt | cut -d : -f 1)
bin/waterhole_assimilate --error 16 "$2" "$number" 0 2>/dev/null
rm download/*/"$2"
echo "$2" >>cancelled.txt
