//! A job as the server sees it: a name, which its input file shares, and what it will cost.

use std::collections::BTreeMap;

use super::bounds;
use crate::boinc::Name;

/// Two results must agree. The server's defaults, all 1, would end a job at its first error.
const REPLICATION: &str = "--min_quorum 2 --target_nresults 2 --max_error_results 5 \
                           --max_total_results 10 --max_success_results 5";

/// BOINC's scale: a day at 1e9 operations a second earns 200.
const CREDIT_PER_OPERATION: f64 = 200.0 / 86_400e9;

/// One job.
pub struct Job {
    /// The name of the job and of its input file.
    pub name: Name,
    /// The estimate from which a client foresees the run time.
    pub operations: f64,
    /// The most host memory that a task may use.
    pub memory_bytes: u64,
    /// The most disk space that a task may use.
    pub disk_bytes: u64,
}

impl Job {
    /// The words that tell `create_work` all about this job but its name.
    ///
    /// The estimate is rounded to two digits, so that like jobs share one call and earn like credit.
    fn options(&self, app: &Name) -> String {
        let Self { memory_bytes, disk_bytes, .. } = self;
        let estimate = format!("{:.1e}", self.operations);
        let operations = estimate.parse().expect("it was printed from a number");
        format!(
            "--appname {app} --rsc_fpops_est {estimate} --rsc_fpops_bound {:.3e} --credit {:.2} \
             --rsc_memory_bound {memory_bytes} --rsc_disk_bound {disk_bytes} {REPLICATION}",
            bounds::operations(operations),
            (CREDIT_PER_OPERATION * operations).max(0.01),
        )
    }
}

/// Groups things by the options of their jobs. Each group is one call of `create_work --stdin`.
pub(super) fn by_options<T>(
    app: &Name,
    things: impl IntoIterator<Item = T>,
    job: impl Fn(&T) -> &Job,
) -> BTreeMap<String, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for thing in things {
        groups.entry(job(&thing).options(app)).or_default().push(thing);
    }
    groups
}
