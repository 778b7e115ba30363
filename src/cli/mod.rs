//! The command line: the only code that reads arguments, prints or chooses an exit code.

mod app;
mod backend;
mod bench;
mod boinc;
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

use std::process::ExitCode;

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

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    // SAFETY: the program has not started a thread yet.
    unsafe { app::run_if_called() };
    // Windows leaves wildcards to the program.
    let arguments = Arguments::parse_from(wild::args_os());
    output::start_logging();
    ExitCode::from(arguments.command.run().unwrap_or_else(|error| output::failure(&error)) as u8)
}
