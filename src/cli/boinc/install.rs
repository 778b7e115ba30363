//! `waterhole boinc install`

use std::path::PathBuf;

use super::{AppFlag, describe};
use crate::boinc::install::{self, Installed};
use crate::cli::app::Flags;
use crate::cli::{Status, output};
use crate::error::{ErrorKind, Result};
use crate::multibeam::screen::Card;
use crate::text::printable;

/// For a volunteer: make this program the app of a project that the client is attached to
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  sudo waterhole boinc install /var/lib/boinc-client/projects/example.org_seti")]
pub struct Install {
    /// The project's folder, under `projects` in the client's data folder
    #[arg(value_name = "PROJECT_DIR")]
    project: PathBuf,
    #[command(flatten)]
    app: AppFlag,
    /// Take GPU tasks even if no usable card is seen now
    #[arg(long)]
    cuda: bool,
    /// Take no GPU tasks
    #[arg(long, conflicts_with = "cuda")]
    no_cuda: bool,
}

impl Install {
    pub(super) fn run(self) -> Result<Status> {
        let card = (!self.cuda && !self.no_cuda).then(usable_card);
        let cuda = card.as_ref().map_or(self.cuda, Result::is_ok);
        let app = &self.app.name;
        let Installed { files, versions, kept_apps, lost_apps, command_lines } =
            install::Install { project: &self.project, app, cuda }.run()?;

        for (path, change) in &files {
            output::say(describe(path, change));
        }
        for version in versions {
            output::say(format_args!("runs      {app} {version}"));
        }
        for other in kept_apps {
            output::say(format_args!("kept      {}", printable(&other)));
        }
        if let Some(Err(cause)) = card {
            output::say(format_args!("No GPU tasks: {cause}."));
        }
        output::say("Restart the BOINC client to use it.");

        for other in lost_apps {
            output::note(format_args!(
                "warning: the client will drop its tasks of {}; finish them before the restart",
                printable(&other)
            ));
        }
        for cause in command_lines.iter().filter_map(|l| Flags::parse(l.split_whitespace()).err()) {
            output::note(format_args!(
                "warning: tasks will fail until the <cmdline> in app_config.xml is mended: \
                 bad arg: {}",
                printable(&cause)
            ));
        }
        Ok(Status::Success)
    }
}

fn usable_card() -> Result<Card> {
    let none =
        || ErrorKind::Unavailable.because("no NVIDIA card has compute capability 7.5 or more");
    Card::all()?.into_iter().find(Card::is_supported).ok_or_else(none)
}
