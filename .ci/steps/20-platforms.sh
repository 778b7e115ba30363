# The oldest Rust that we promise, on each platform that we have code for.
toolchain=$(scripts/oldest-rust.sh)
PATH=$toolchain/bin:$PATH cargo check --locked --target-dir target/oldest-rust \
    --target host-tuple --target x86_64-pc-windows-msvc --target x86_64-apple-darwin
