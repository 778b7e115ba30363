//! `waterhole completions`

use clap_complete::Shell;

use super::{Status, output};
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
    pub(super) fn run(self, mut program: clap::Command) -> Result<Status> {
        // Into memory first: the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "waterhole", &mut script);
        output::say(String::from_utf8_lossy(&script).trim_end());
        Ok(Status::Success)
    }
}
