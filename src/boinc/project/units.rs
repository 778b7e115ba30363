//! Giving work units to a server: directly, or as a script for its own tools.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::job::{Job, by_options};
use super::server::{LEDGER, Server};
use super::{bounds, config};
use crate::boinc::Name;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::multibeam::plan::Plan;
use crate::sah::workunit::WorkUnit;

/// Units are staged and submitted in lots of this many, so that a run that is stopped loses little.
const LOT: usize = 1000;

/// A checked work unit.
pub struct UnitJob {
    job: Job,
    /// Absolute, and one line of text.
    path: PathBuf,
    samples: usize,
}

impl UnitJob {
    /// Reads and plans a unit, so that no bad one is sent to volunteers.
    pub fn new(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn Display| ErrorKind::Input.because(cause).in_file(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().parse();
        let name = name.map_err(|rule| refuse(&format_args!("rename the file: {rule}")))?;
        let absolute = std::path::absolute(path).map_err(|cause| refuse(&cause))?;
        if absolute.to_str().is_none_or(|text| text.contains(char::is_control)) {
            return Err(refuse(&"the path is not plain text"));
        }
        let plan =
            Plan::new(WorkUnit::open(path)?.header()).map_err(|error| error.in_file(path))?;
        let samples = plan.sample_count;
        let job = Job {
            name,
            operations: plan.stock_flops(plan.pairs.len()),
            memory_bytes: bounds::memory_bytes(samples),
            disk_bytes: bounds::disk_bytes(samples),
        };
        Ok(Self { job, path: absolute, samples })
    }

    /// Whether the unit needs more than the packaged template allows.
    pub fn outgrows_template(&self) -> bool {
        self.samples > bounds::USUAL_SAMPLES
    }

    /// Stages the units and creates their jobs. Gives the number that the server did not have yet.
    pub fn submit(units: &[Self], server: &mut Server) -> Result<usize> {
        let new: Vec<_> = units.iter().filter(|unit| !server.has(&unit.job.name)).collect();
        for lot in new.chunks(LOT) {
            lot.par_iter().try_for_each(|Self { job, path, .. }| {
                server.stage_gzipped(&job.name, &files::read(path, MAX_FILE_BYTES)?)
            })?;
            server.create(lot.iter().map(|unit| &unit.job), &[])?;
        }
        Ok(new.len())
    }

    /// A shell script that does the same with the server's `stage_file`.
    pub fn script(units: &[Self], app: &Name) -> String {
        let mut script = include_str!("templates/jobs.sh")
            .replace("{ledger}", LEDGER)
            .replace("{setting}", config::ONE_RESULT_PER_USER)
            .replace("{advice}", config::ADVICE);
        for (options, group) in by_options(app, units, |unit| &unit.job) {
            for lot in group.chunks(LOT) {
                // The shell expands nothing here, and no absolute path can be the closing word.
                let paths: String =
                    lot.iter().map(|unit| format!("{}\n", unit.path.display())).collect();
                script += &format!("\nsubmit {options} <<'END'\n{paths}END\n");
            }
        }
        script
    }
}
