# The wheel works in a new environment outside the checkout, with no Rust on the path.
(
    place=$(mktemp -d)
    trap 'rm -r "$place"' EXIT
    target/python/bin/maturin build --quiet --profile dev --out "$place"
    python3 -m venv "$place/venv"
    "$place/venv/bin/pip" install --quiet "$place"/waterhole-*.whl --requirement python/tests/requirements.txt
    PATH=/usr/bin:/bin "$place/venv/bin/pytest" --quiet -p no:cacheprovider
)
