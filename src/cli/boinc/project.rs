//! `waterhole boinc package` and `waterhole boinc jobs`

use std::path::PathBuf;

use super::AppFlag;
use crate::batch::Content;
use crate::boinc::Version;
use crate::boinc::project::{self, Job};
use crate::cli::{Status, output};
use crate::error::Result;
use crate::text::printable;

/// For a project: write the app versions, templates, plan classes, hooks and daemon entries
#[derive(clap::Args)]
pub struct Package {
    /// The folder to fill, laid out as a project's root. No file in it is replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    app: AppFlag,
    /// The version to publish. A server takes each only once
    #[arg(long, value_name = "N.NN", default_value_t = Version::CURRENT)]
    app_version: Version,
}

impl Package {
    pub(super) fn run(self) -> Result<Status> {
        let package = project::Package { app: &self.app.name, version: self.app_version };
        for path in package.write(&self.output)? {
            output::say(printable(&path.to_string_lossy()));
        }
        output::note(
            "Next, add waterhole_app.xml to project.xml and waterhole_daemons.xml to config.xml, \
             sign the programs in apps/, and run bin/xadd and bin/update_versions.",
        );
        Ok(Status::Success)
    }
}

/// For a project: print the commands that stage a folder's work units and create their jobs
#[derive(clap::Args)]
#[command(after_help = "\
Example, in the project's root:
  bin/waterhole boinc jobs ~/units > jobs.sh && sh jobs.sh")]
pub struct Jobs {
    /// The folder of work units, or one unit
    #[arg(value_name = "DIR")]
    units: PathBuf,
    #[command(flatten)]
    app: AppFlag,
}

impl Jobs {
    pub(super) fn run(self) -> Result<Status> {
        let Self { units, app } = self;
        let paths = if units.is_dir() { Content::Unit.files_in(&units)? } else { vec![units] };
        let (mut status, mut outgrown) = (Status::Success, false);
        for path in paths {
            match Job::new(&app.name, &path) {
                Ok(job) => {
                    outgrown |= job.outgrows_template();
                    output::say(job);
                }
                Err(error) => status = Status::of_error(&error),
            }
        }
        if outgrown {
            output::note(format_args!(
                "warning: some units are longer than usual; take the two bounds out of \
                 templates/{}_in, so that those of these commands apply",
                app.name
            ));
        }
        Ok(status)
    }
}
