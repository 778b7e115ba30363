# The tests open the report in this browser.
command -v chromium > /dev/null || { apt-get update -qq && apt-get install -y -qq chromium; }

# The packaged crate installs, and its program works with no checkout near it. The dev profile is
# optimised too, and shares its dependencies with the tests.
(
    place=$(mktemp -d)
    trap 'rm -r "$place"' EXIT
    cargo package --locked --no-verify --allow-dirty
    tar -xf target/package/waterhole-*.crate -C "$place"
    cargo install --locked --debug --path "$place"/waterhole-* --root "$place" --target-dir target

    cp wu-samples/fast-slew.wu validation/fast-slew.result.sah "$place"
    cd "$place"
    rm -r waterhole-*
    bin/waterhole run fast-slew.wu -o out/ --reference . --quiet
    bin/waterhole report out/fast-slew.result.sah --workunit fast-slew.wu
)
