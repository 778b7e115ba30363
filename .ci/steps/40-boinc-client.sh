# The tests that follow run tasks under the real client.
scripts/unpack-boinc-client.sh target/boinc-client
PATH=$PWD/target/boinc-client/bin:$PATH
boinc --version
