//! `waterhole boinc`

mod flags;
mod hooks;
mod install;
mod project;
mod survey;

use super::Status;
use crate::error::Result;

/// Install for a BOINC volunteer, or serve a BOINC project
#[derive(clap::Args)]
pub struct Boinc {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Install(install::Install),
    Package(project::Package),
    Jobs(project::Jobs),
    #[command(hide = true)]
    Stage(project::Stage),
    Survey(Box<survey::Survey>),
    Pulses(Box<survey::Pulses>),
    Check(hooks::Check),
    Compare(hooks::Compare),
    Assimilate(hooks::Assimilate),
}

impl Boinc {
    pub(super) fn run(self) -> Result<Status> {
        match self.command {
            Command::Install(command) => command.run(),
            Command::Package(command) => command.run(),
            Command::Jobs(command) => command.run(),
            Command::Stage(command) => command.run(),
            Command::Survey(command) => command.run(),
            Command::Pulses(command) => command.run(),
            Command::Check(command) => Ok(command.run()),
            Command::Compare(command) => Ok(command.run()),
            Command::Assimilate(command) => command.run(),
        }
    }
}
