//! `waterhole boinc package`, `jobs` and `stage`

use std::path::PathBuf;

use rayon::prelude::*;

use super::flags::{AppFlag, ProjectFlags};
use crate::batch::Content;
use crate::boinc::Version;
use crate::boinc::project::{self, Config, Release, Submitted, UnitJob};
use crate::cli::{Status, output};
use crate::error::Result;
use crate::text::{counted, printable};

/// For a project: write the app versions, templates, plan classes, hooks and daemon entries
#[derive(clap::Args)]
#[command(after_help = "\
Examples, in the project's root:
  waterhole boinc package -o . ~/dist/waterhole-*
  waterhole boinc package -o . ~/newer/waterhole-* --app-version 9.01")]
pub struct Package {
    /// Release archives, one for each platform to offer [default: this program alone]
    #[arg(value_name = "ARCHIVE")]
    archives: Vec<PathBuf>,
    /// The project's root, or a new folder to lay out as one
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
        let releases: Vec<_> = match &self.archives[..] {
            [] => vec![Release::own()?],
            archives => archives.iter().map(|path| Release::open(path)).collect::<Result<_>>()?,
        };
        let config = Config::in_root(&self.output)?;
        let package = project::Package {
            app: &self.app.name,
            version: self.app_version,
            releases: &releases,
        };
        for (path, change) in package.write(&self.output)? {
            output::say(printable(&path.to_string_lossy()));
            if change.is_of_another_file() {
                output::note(change.describe(&path));
            }
        }
        match config {
            Some(config) if config.keeps_copies_apart() => {}
            Some(config) => {
                config.keep_copies_apart()?;
                output::note("Set one_result_per_user_per_wu to 1 in config.xml.");
            }
            None => output::note("In config.xml, one_result_per_user_per_wu must be 1."),
        }
        output::note(
            "Next, see that project.xml has the entry of waterhole_app.xml and config.xml those of \
             waterhole_daemons.xml, and run:\n  \
             bin/waterhole_sign && bin/xadd && bin/update_versions --noconfirm",
        );
        Ok(Status::Success)
    }
}

/// For a project: make jobs of a folder's work units, or print a script that does
#[derive(clap::Args)]
#[command(after_help = "\
Examples, in the project's root:
  bin/waterhole boinc jobs ~/units --submit
  bin/waterhole boinc jobs ~/units > jobs.sh      to edit the options of create_work before `sh jobs.sh`")]
pub struct Jobs {
    /// The folder of work units, or one unit
    #[arg(value_name = "DIR")]
    units: PathBuf,
    /// Stage the units and create the jobs now, in place of printing a script
    #[arg(long)]
    submit: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Jobs {
    pub(super) fn run(self) -> Result<Status> {
        let Self { units, submit, project } = self;
        let (app, replication) = (&project.app, project.replication()?);
        // A script may be made anywhere, and checks the server when it is run.
        let is_at_server = submit || Config::in_root(&project.root).is_ok_and(|c| c.is_some());
        let server = is_at_server.then(|| project.server()).transpose()?;

        let paths = if units.is_dir() { Content::Unit.files_in(&units)? } else { vec![units] };
        let mut status = Status::Success;
        let mut good = Vec::new();
        for unit in paths.par_iter().map(|path| UnitJob::new(path)).collect::<Vec<_>>() {
            match unit {
                Ok(unit) => good.push(unit),
                Err(error) => status = output::failure(&error),
            }
        }

        let left_out = counted(paths.len() - good.len(), "bad unit");
        if let Some(mut server) = server.filter(|_| submit) {
            let Submitted { new, retried, recovered } = UnitJob::submit(&good, &mut server)?;
            output::say(format_args!(
                "Submitted {}; {} had been before; left out {left_out}.",
                counted(new, "job"),
                good.len() - new - recovered
            ));
            if retried > 0 {
                let units = counted(retried, "unit");
                output::say(format_args!("That sends {units} again whose earlier job failed."));
            }
            if recovered > 0 {
                let units = counted(recovered, "unit");
                output::say(format_args!(
                    "A stopped run had staged {units}. Each has one job now."
                ));
            }
        } else {
            output::say(UnitJob::script(&good, &app.name, &replication).trim_end());
            if status != Status::Success {
                output::note(format_args!(
                    "Left out {left_out}. Nothing is submitted yet, and `&& sh` will not run the \
                     script: run it yourself to submit the other {}.",
                    good.len()
                ));
            }
        }
        if good.iter().any(UnitJob::outgrows_template) {
            output::note(format_args!(
                "warning: some units are longer than usual; take the two bounds out of \
                 templates/{}_in, so that their own apply",
                app.name
            ));
        }
        Ok(status)
    }
}

/// For the script that `jobs` prints: put work units where clients download them
#[derive(clap::Args)]
pub struct Stage {
    /// The work units
    #[arg(value_name = "FILE", required = true)]
    units: Vec<PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Stage {
    pub(super) fn run(self) -> Result<Status> {
        UnitJob::stage(&self.units, &self.project.server()?).map(|()| Status::Success)
    }
}
