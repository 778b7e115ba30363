//! The `waterhole` program.

fn main() -> std::process::ExitCode {
    waterhole::cli::main().into()
}
