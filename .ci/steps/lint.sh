cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --lib --document-private-items

# The fuzzers are a package of their own, held to the same versions. Nothing is linked, so libFuzzer is not built.
cp Cargo.lock .ci/fuzz/
cargo fmt --check --manifest-path .ci/fuzz/Cargo.toml
CUSTOM_LIBFUZZER_PATH=target/unused.a \
    cargo clippy --manifest-path .ci/fuzz/Cargo.toml --target-dir target -- -D warnings

python3 -m venv target/python
target/python/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 maturin==1.17.3
target/python/bin/ruff check --no-cache scripts python
target/python/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy scripts/*.py python/waterhole
