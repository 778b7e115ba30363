#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, which needs root.
set -euo pipefail
if ! dpkg --status "$@" &>/dev/null; then
    apt-get update -qq
    apt-get -o DPkg::Lock::Timeout=600 install -qq --yes --no-install-recommends "$@"
fi >&2
