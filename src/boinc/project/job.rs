//! The commands that give one work unit to a server.

use std::fmt;
use std::path::Path;

use super::bounds;
use crate::boinc::Name;
use crate::error::{ErrorKind, Result};
use crate::multibeam::plan::Plan;
use crate::sah::workunit::WorkUnit;

/// Two results must agree. The server's defaults, all 1, would end a job at its first error.
const REPLICATION: &str = "--min_quorum 2 --target_nresults 2 --max_error_results 5 \
                           --max_total_results 10 --max_success_results 5";

/// A checked unit. It displays as a line for a POSIX shell in the project's root.
pub struct Job<'a> {
    app: &'a Name,
    name: Name,
    quoted_path: String,
    samples: usize,
    operations: f64,
}

impl<'a> Job<'a> {
    /// Reads and plans a unit, so that no bad one is sent to volunteers.
    pub fn new(app: &'a Name, path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn fmt::Display| ErrorKind::Input.because(cause).in_file(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().parse();
        let name = name.map_err(|rule| refuse(&format_args!("rename the file: {rule}")))?;
        let absolute = std::path::absolute(path).map_err(|cause| refuse(&cause))?;
        let text = absolute.to_str().filter(|text| !text.contains(char::is_control));
        let quoted_path = text.and_then(|text| shlex::try_quote(text).ok());
        let quoted_path = quoted_path.ok_or_else(|| refuse(&"the path is not plain text"))?.into();
        let plan =
            Plan::new(WorkUnit::open(path)?.header()).map_err(|error| error.in_file(path))?;
        let operations = plan.stock_flops(plan.pairs.len());
        Ok(Self { app, name, quoted_path, samples: plan.sample_count, operations })
    }

    /// Whether the unit needs more than the packaged template allows.
    pub fn outgrows_template(&self) -> bool {
        self.samples > bounds::USUAL_SAMPLES
    }
}

impl fmt::Display for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { app, name, quoted_path, samples, operations } = self;
        write!(
            f,
            "bin/stage_file --gzip --copy {quoted_path} && \
             bin/create_work --appname {app} --wu_name {name} \
             --rsc_fpops_est {operations:.3e} --rsc_fpops_bound {:.3e} \
             --rsc_memory_bound {} --rsc_disk_bound {} {REPLICATION} {name}",
            bounds::operations(*operations),
            bounds::memory_bytes(*samples),
            bounds::disk_bytes(*samples),
        )
    }
}
