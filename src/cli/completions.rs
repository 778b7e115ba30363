//! `waterhole completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Arguments, Status, output};
use crate::error::Result;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole completions bash > ~/.local/share/bash-completion/completions/waterhole
  waterhole completions fish > ~/.config/fish/completions/waterhole.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Status> {
        // Into memory first: the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "waterhole", &mut script);
        output::say(String::from_utf8_lossy(&script).trim_end());
        Ok(Status::Success)
    }
}
