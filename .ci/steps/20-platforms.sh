# The oldest Rust that we promise. Later steps build with it for aarch64 Linux and for Windows.
toolchain=$(scripts/oldest-rust.sh)
PATH=$toolchain/bin:$PATH cargo check --locked --target-dir target/cross --target x86_64-pc-windows-msvc

# The program links for macOS. Nothing here can run it, so it is not optimised.
scripts/pack.sh aarch64-macos "$(scripts/build-for.sh aarch64-macos)" target/cross/archives
