//! `waterhole boinc install`

use std::path::PathBuf;

use super::flags::AppFlag;
use crate::boinc::GpuClass;
use crate::boinc::install::{self, Installed};
use crate::cli::app::Flags;
use crate::cli::{Status, output};
use crate::error::Result;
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
    /// Take tasks for these makers' GPUs, in place of those that are seen now
    #[arg(long, value_name = "MAKER", value_delimiter = ',')]
    gpu: Vec<GpuClass>,
    /// The same as `--gpu nvidia`
    #[arg(long)]
    cuda: bool,
    /// Take no GPU tasks
    #[arg(long, visible_alias = "no-gpu", conflicts_with_all = ["cuda", "gpu"])]
    no_cuda: bool,
}

impl Install {
    pub(super) fn run(self) -> Result<Status> {
        let is_told = self.no_cuda || self.cuda || !self.gpu.is_empty();
        let is_named = |class: &GpuClass| {
            self.gpu.contains(class) || (self.cuda && *class == GpuClass::Nvidia)
        };
        let gpus =
            &if is_told { GpuClass::all().filter(is_named).collect() } else { GpuClass::usable() };
        let app = &self.app.name;
        let Installed { files, versions, kept_apps, lost_apps, command_lines } =
            install::Install { project: &self.project, app, gpus }.run()?;

        for (path, change) in &files {
            output::say(change.describe(path));
        }
        for version in versions {
            output::say(format_args!("runs      {app} {version}"));
        }
        for other in kept_apps {
            output::say(format_args!("kept      {}", printable(&other)));
        }
        if gpus.is_empty() && !is_told {
            output::say("No GPU tasks: no usable GPU is seen. `waterhole devices` says why.");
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
