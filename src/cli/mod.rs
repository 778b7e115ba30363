//! The command line: the only code that reads arguments, prints or chooses an exit code.

mod app;
mod backend;
mod bench;
mod boinc;
pub mod calls;
mod campaign;
mod completions;
mod devices;
mod extract;
mod inspect;
mod interrupt;
pub(crate) mod masks;
mod merge;
mod outcome;
mod output;
mod pulses;
mod quantity;
mod recording;
mod report;
mod run;
mod search;
mod selftest;
mod share;
mod split;
mod status;
mod survey;
mod synth;
mod table;
mod validate;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::Result;
use status::Status;

const EXAMPLES: &str = "\
Examples:
  waterhole run drift-scan.wu                          search one unit
  waterhole run units/ -o results/ --reference stock/  search a folder, and check the results
  waterhole inspect drift-scan.result.sah              list what was found
  waterhole report drift-scan.result.sah --workunit drift-scan.wu

With no subcommand, this is the BOINC app: it searches work_unit.sah in the current folder.";

#[derive(Parser)]
#[command(name = "waterhole", version, about, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Validate(validate::Validate),
    Inspect(inspect::Inspect),
    Report(report::Report),
    Synth(synth::Synth),
    Devices(devices::Devices),
    Selftest(selftest::Selftest),
    Bench(bench::Bench),
    Split(split::Split),
    Search(Box<search::Search>),
    Pulses(Box<pulses::Pulses>),
    Campaign(Box<campaign::Campaign>),
    Merge(merge::Merge),
    Extract(extract::Extract),
    Boinc(boinc::Boinc),
    Completions(completions::Completions),
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Run(command) => command.run(),
            Self::Validate(command) => command.run(),
            Self::Selftest(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Devices(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Synth(command) => command.run(),
            Self::Split(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Pulses(command) => command.run(),
            Self::Campaign(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Extract(command) => command.run(),
            Self::Boinc(command) => command.run(),
            Self::Completions(command) => command.run(Arguments::command()),
        }
    }
}

/// Runs the program on the process's arguments, and returns its exit code.
pub fn main() -> u8 {
    // Windows leaves wildcards to the program.
    let words = wild::args_os().skip(1).collect();
    // SAFETY: the program has not started a thread yet.
    unsafe { run(words) }
}

/// Runs the program inside another, such as Python, on the words after its own name.
///
/// # Safety
///
/// No other thread may be running, since the BOINC app sets the environment.
pub unsafe fn main_within_another(words: Vec<OsString>) -> u8 {
    crate::boinc::note_host_program();
    // SAFETY: the caller's promise.
    unsafe { run(words) }
}

/// # Safety
///
/// No other thread may be running.
unsafe fn run(words: Vec<OsString>) -> u8 {
    // SAFETY: the caller's promise.
    unsafe { app::run_if_called(&words) };
    let arguments = Arguments::parse_from(["waterhole".into()].into_iter().chain(words));
    output::start_logging();
    arguments.command.run().unwrap_or_else(|error| output::failure(&error)) as u8
}
