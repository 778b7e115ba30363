//! Giving work units to a server: directly, or as a script for its own tools.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::archive::{Archive, RESULTS};
use super::bounds::Work;
use super::job::{Job, Replication, by_options};
use super::server::{LEDGER, Server};
use super::{bounds, config};
use crate::boinc::Name;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::multibeam::plan::Plan;
use crate::sah::workunit::WorkUnit;

/// Units are staged and submitted in batches of this many, so that a run that is stopped loses little.
const BATCH: usize = 1000;

/// A checked work unit.
pub struct UnitJob {
    job: Job,
    /// Absolute, and one line of text.
    path: PathBuf,
    samples: usize,
}

/// What became of the units that were given to a server.
#[derive(Default)]
pub struct Submitted {
    /// The jobs that were created.
    pub new: usize,
    /// Those of them whose unit had a job before, which failed.
    pub retried: usize,
    /// The units that a killed run had staged. Each has one job now, from that run or from this.
    pub recovered: usize,
}

impl UnitJob {
    /// Reads and plans a unit, so that no bad one is sent to volunteers.
    pub fn new(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn Display| ErrorKind::Input.because(cause).in_file(path);
        let name = name_of(path)?;
        let absolute = std::path::absolute(path).map_err(|cause| refuse(&cause))?;
        if absolute.to_str().is_none_or(|text| text.contains(char::is_control)) {
            return Err(refuse(&"the path is not plain text"));
        }
        let plan =
            Plan::new(WorkUnit::open(path)?.header()).map_err(|error| error.in_file(path))?;
        let samples = plan.sample_count;
        let job = Job {
            name,
            work: Work::Unit { stock_operations: plan.stock_flops(plan.pairs.len()) },
            memory_bytes: bounds::memory_bytes(samples),
            disk_bytes: bounds::disk_bytes(samples),
        };
        Ok(Self { job, path: absolute, samples })
    }

    /// Whether the unit needs more than the packaged template allows.
    pub fn outgrows_template(&self) -> bool {
        self.samples > bounds::USUAL_SAMPLES
    }

    /// Stages the units that have no job, or only jobs that failed, and creates one for each.
    pub fn submit(units: &[Self], server: &mut Server) -> Result<Submitted> {
        server.clear_leftovers();
        let failed = Archive(&server.root.join(RESULTS)).failed_jobs();
        let mut wanted = Vec::new();
        for unit in units {
            let name = unit.next_name(&failed)?;
            if !server.has(&name) {
                wanted.push((Job { name, ..unit.job }, unit));
            }
        }
        // Only a killed run leaves a staged file that is not in the ledger.
        let (begun, fresh): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|(job, _)| server.staged_bytes(&job.name).is_some());
        let mut send = |batch: &[(Job, &Self)]| {
            batch.par_iter().try_for_each(|(job, unit)| stage_as(server, &job.name, &unit.path))?;
            server.create(batch.iter().map(|(job, _)| job), &[])
        };
        begun.chunks(1).try_for_each(|alone| send(alone).map(drop))?;
        Ok(Submitted {
            new: fresh.chunks(BATCH).map(send).sum::<Result<_>>()?,
            retried: fresh.iter().filter(|(job, unit)| job.name != unit.job.name).count(),
            recovered: begun.len(),
        })
    }

    /// The first of `NAME`, `NAME.retry1`, `NAME.retry2` and so on that no failed job has had.
    fn next_name(&self, failed: &HashSet<String>) -> Result<Name> {
        let retries = (1u64..).map(|retry| format!("{}.retry{retry}", self.job.name));
        let mut names = [self.job.name.to_string()].into_iter().chain(retries);
        let name = names.find(|name| !failed.contains(name)).expect("some number is free");
        name_of(&self.path.with_file_name(name))
    }

    /// Stages units under the names of their files, as the script does.
    pub fn stage(paths: &[PathBuf], server: &Server) -> Result<()> {
        paths.par_iter().try_for_each(|path| stage_as(server, &name_of(path)?, path))
    }

    /// A shell script that does the same, and shows the options that it gives to `create_work`.
    pub fn script(units: &[Self], app: &Name, replication: &Replication) -> String {
        let mut script = include_str!("templates/jobs.sh")
            .replace("{app}", app.as_str())
            .replace("{ledger}", LEDGER)
            .replace("{setting}", config::ONE_RESULT_PER_USER)
            .replace("{advice}", config::ADVICE);
        for (options, group) in by_options(app, replication, units, |unit| &unit.job) {
            for batch in group.chunks(BATCH) {
                // The shell expands nothing here, and no absolute path can be the closing word.
                let paths: String =
                    batch.iter().map(|unit| format!("{}\n", unit.path.display())).collect();
                script += &format!("\nsubmit {options} <<'END'\n{paths}END\n");
            }
        }
        script
    }
}

fn name_of(path: &Path) -> Result<Name> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().parse();
    name.map_err(|rule| {
        ErrorKind::Input.because(format_args!("rename the file: {rule}")).in_file(path)
    })
}

fn stage_as(server: &Server, name: &Name, unit: &Path) -> Result<()> {
    server.stage_gzipped(name, &files::read(unit, MAX_FILE_BYTES)?)
}
