# The packaged crate has every file that its code embeds.
(
    place=$(mktemp -d)
    trap 'rm -r "$place"' EXIT
    cargo package --locked --no-verify --allow-dirty
    tar -xf target/package/waterhole-*.crate -C "$place"
    cargo check --locked --manifest-path "$place"/waterhole-*/Cargo.toml --target-dir target
)
