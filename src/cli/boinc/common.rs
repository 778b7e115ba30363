//! What the subcommands of `boinc` share.

use std::path::{Path, PathBuf};

use crate::boinc::{Change, Name};
use crate::text::printable;

#[derive(clap::Args)]
pub struct AppFlag {
    /// The project's name for the app
    #[arg(long = "app", id = "app", value_name = "NAME", default_value = "setiathome_v8")]
    pub name: Name,
}

#[derive(clap::Args)]
pub struct ProjectFlag {
    /// The root of the project on its server
    #[arg(long = "project", value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
}

/// A line that says what became of a file.
pub fn describe(path: &Path, change: &Change) -> String {
    let path = path.display();
    printable(&match change {
        Change::Created => format!("created   {path}"),
        Change::None => format!("unchanged {path}"),
        Change::Replaced(copy) => format!("replaced  {path}; the old file is {}", copy.display()),
        Change::Kept => format!("kept      {path}, which differs from ours"),
    })
}
