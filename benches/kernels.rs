//! Times the CPU kernels.

fn main() {
    divan::main();
}
