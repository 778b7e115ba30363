# These builds use the oldest Rust that we promise. Later steps run the first two.
scripts/build-for.sh aarch64-linux
scripts/build-for.sh x86_64-windows

# The program links for macOS. Nothing here can run it, so it is not optimised.
scripts/pack.sh aarch64-macos "$(scripts/build-for.sh aarch64-macos)" target/cross/archives
