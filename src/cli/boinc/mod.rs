//! `waterhole boinc`

mod hooks;
mod install;
mod project;
mod survey;

use std::path::{Path, PathBuf};

use super::Status;
use crate::boinc::{Change, Name};
use crate::error::Result;
use crate::text::printable;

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
    Survey(Box<survey::Survey>),
    Pulses(Box<survey::Pulses>),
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

#[derive(clap::Args)]
struct ProjectFlag {
    /// The root of the project on its server
    #[arg(long = "project", value_name = "DIR", default_value = ".")]
    root: PathBuf,
}

impl Boinc {
    pub(super) fn run(self) -> Result<Status> {
        match self.command {
            Command::Install(command) => command.run(),
            Command::Package(command) => command.run(),
            Command::Jobs(command) => command.run(),
            Command::Survey(command) => command.run(),
            Command::Pulses(command) => command.run(),
            Command::Check(command) => Ok(command.run()),
            Command::Compare(command) => Ok(command.run()),
            Command::Assimilate(command) => command.run(),
        }
    }
}

/// A line that says what became of a file.
fn describe(path: &Path, change: &Change) -> String {
    let path = path.display();
    printable(&match change {
        Change::Created => format!("created   {path}"),
        Change::None => format!("unchanged {path}"),
        Change::Replaced(copy) => format!("replaced  {path}; the old file is {}", copy.display()),
        Change::Kept => format!("kept      {path}, which differs from ours"),
    })
}
