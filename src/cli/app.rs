//! `waterhole` with no subcommand: the BOINC app.

use std::process::ExitCode;

/// Runs the app, unless the arguments are for the subcommands' parser.
pub fn run_if_called() -> Option<ExitCode> {
    None
}
