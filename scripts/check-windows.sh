#!/usr/bin/env bash
# Builds for Windows, and shows under Wine that the program gives this machine's bytes and behaves as
# a Windows program should.
#
#   scripts/check-windows.sh LINUX_PROGRAM [WINDOWS_PROGRAM]
#
# It needs root if Debian's Wine or its cross compiler is missing.
set -euo pipefail
linux=$(realpath "${1:?usage: $0 LINUX_PROGRAM [WINDOWS_PROGRAM]}")
repo=$(realpath "$(dirname "$0")/..")
windows=$(realpath "${2:-$("$repo/scripts/build-for.sh" x86_64-windows)}")
"$repo/scripts/need-packages.sh" wine wine64 gcc-mingw-w64-x86-64-win32

export WINEPREFIX=$repo/target/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=' LC_ALL=C.UTF-8
work=$(mktemp -d)
trap 'wineserver --kill || true; rm -r "$work"' EXIT
trap 'echo "$0: line $LINENO failed" >&2' ERR
cd "$work"
[[ -e $WINEPREFIX/system.reg ]] || wineboot --init
x86_64-w64-mingw32-gcc -shared "$repo/tests/windows/random.c" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
for helper in client hold; do
    x86_64-w64-mingw32-gcc -Wall -Werror "$repo/tests/windows/$helper.c" -o $helper.exe
done

step() { echo "-- $1 (at $SECONDS s)"; }
under_wine() { timeout 600 wine "$@"; }
wait_until() { timeout 600 bash -c "until $1; do sleep 0.1; done"; }

step "The archive's program imports only system DLLs, and a Linux server can publish it"
"$repo/scripts/pack.sh" x86_64-windows "$windows" .
"$linux" boinc package -o server waterhole-*.zip >/dev/null
cp server/apps/*/*/windows_x86_64/*.exe waterhole.exe
cmp waterhole.exe "$windows"

step "The samples, named by a wildcard in a folder whose name is not ASCII"
mkdir ünits
cp "$repo"/wu-samples/*.wu ünits
"$linux" run ünits/*.wu --backend cpu --quiet -o linux/
under_wine waterhole.exe run 'ünits\*.wu' --quiet -o 'windows\'
diff --recursive linux windows

step "A search of a recording"
python3 "$repo/tests/windows/tone.py" >sky.cu8
search=(search sky.cu8 --sample-rate 10k --center-frequency 1420M --max-drift 0.2 --backend cpu)
"$linux" "${search[@]}" -o linux-search >/dev/null
under_wine waterhole.exe "${search[@]}" -o windows-search >/dev/null
grep --quiet drift_hz_per_s linux-search/candidates.json
cmp {linux,windows}-search/candidates.json

step "A search for pulses"
cp "$repo/wu-samples/pulsar_74MHz_25ksps.cu8" .
under_wine waterhole.exe pulses pulsar_74MHz_25ksps.cu8 --dm 0:100 --period 0.1:1 --backend cpu -o windows-pulses >/dev/null
(cd windows-pulses && sha256sum --check "$repo/validation/pulsar.candidates.sha256")

step "A file is replaced once a scanner lets go of it"
"$linux" report linux/drift-scan.result.sah -o held.html >/dev/null
echo stale >>held.html
under_wine hold.exe held.html 'waterhole.exe report linux\drift-scan.result.sah -o held.html'
grep --quiet '<html' held.html
[[ $(tail -n 1 held.html) != stale ]]

step "Messages name plain paths"
mkdir -p projects/example.org
under_wine waterhole.exe boinc install 'projects\example.org' >said
grep --quiet --fixed-strings 'created   projects\example.org\app_info.xml' said

# One task goes through every ending, and must still give the right bytes. More drift rates make it last.
mkdir slot
cd slot
LC_ALL=C sed -E 's/(<chirp_limit>)[^<]+/\11/; s/(<max_signals>)[^<]+/\1300/' ../ünits/drift-scan.wu >work_unit.sah
"$linux" run work_unit.sah --backend cpu --quiet -o ../linux.sah
episode() {
    step "Under a client: $1"
    local code=0
    under_wine ../client.exe '..\waterhole.exe --backend cpu' "$1" || code=$?
    [[ $code = "$2" ]] || { cat stderr.txt; false; }
    wait_until "grep --quiet '$3' stderr.txt"
    rm stderr.txt
}
episode kill 1 'Searching on'
episode suspend 0 'Stopped by the client'
episode die 0 'the client is gone'
episode abort 194 'Aborted by the client'
[[ ! -e boinc_finish_called ]]
episode finish 0 'Restarted at'
[[ $(<boinc_finish_called) = 0 ]]
cmp result.sah ../linux.sah
step "Windows gives Linux's bytes"
