#!/bin/sh
# The server calls a hook by a bare name, and passes on no arguments from config.xml.
bin=$(dirname "$0")
exec "$bin/waterhole" boinc {hook} --output "$bin/../waterhole_results" "$@"
