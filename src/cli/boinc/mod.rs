//! `waterhole boinc`

mod hooks;
mod install;
mod project;

use super::Status;
use crate::boinc::Name;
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
    Check(hooks::Check),
    Compare(hooks::Compare),
    Assimilate(hooks::Assimilate),
}

#[derive(clap::Args)]
struct AppFlag {
    /// The project's name for the app
    #[arg(long = "app", id = "app", value_name = "NAME", default_value = "setiathome_v8")]
    name: Name,
}

impl Boinc {
    pub(super) fn run(self) -> Result<Status> {
        match self.command {
            Command::Install(command) => command.run(),
            Command::Package(command) => command.run(),
            Command::Jobs(command) => command.run(),
            Command::Check(command) => Ok(command.run()),
            Command::Compare(command) => Ok(command.run()),
            Command::Assimilate(command) => command.run(),
        }
    }
}
