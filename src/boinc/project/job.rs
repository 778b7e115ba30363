//! A job as the server sees it: a name, which its input file shares, what it will cost, and how many
//! volunteers may try it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::bounds::Work;
use crate::boinc::Name;
use crate::error::{ErrorKind, Result};

/// One job.
pub struct Job {
    /// The name of the job and of its input file.
    pub name: Name,
    /// How much it computes.
    pub work: Work,
    /// The most host memory that a task may use.
    pub memory_bytes: u64,
    /// The most disk space that a task may use.
    pub disk_bytes: u64,
}

/// How the copies of each job are handed out.
#[derive(Clone, Copy)]
pub struct Replication {
    quorum: u32,
    /// The most copies of one job. Each needs an account of its own.
    copies: u32,
    /// The time that a volunteer has for a copy.
    pub deadline: Duration,
}

impl Replication {
    /// A job that has failed this many volunteers is itself at fault.
    pub const MOST_COPIES: u32 = 10;

    /// For a project with this many active accounts, in which `quorum` results must agree.
    pub fn new(quorum: u32, accounts: u32, deadline: Duration) -> Result<Self> {
        if accounts < quorum {
            return Err(ErrorKind::Input
                .because(format_args!("a quorum of {quorum} needs at least {quorum} accounts")));
        }
        Ok(Self { quorum, copies: accounts.min(Self::MOST_COPIES), deadline })
    }

    /// The server gives a job up once a count *passes* its limit, and until then it waits for an
    /// account that has had no copy. So each limit is passed as soon as the accounts that are left
    /// cannot make a quorum: `copies - quorum` errors can be borne, and `copies` results without
    /// agreement cannot.
    fn options(&self) -> String {
        let Self { quorum, copies, deadline } = *self;
        format!(
            "--min_quorum {quorum} --target_nresults {quorum} --max_error_results {} \
             --max_total_results {copies} --max_success_results {} --delay_bound {}",
            (copies - quorum).max(1),
            (copies - 1).max(quorum),
            deadline.as_secs().max(1),
        )
    }
}

impl Job {
    /// The words that tell `create_work` all about this job but its name.
    fn options(&self, app: &Name, replication: &Replication) -> String {
        let Self { work, memory_bytes, disk_bytes, .. } = self;
        let work = work.rounded();
        format!(
            "--appname {app} --rsc_fpops_est {:.3e} --rsc_fpops_bound {:.3e} --credit {:.2} \
             --rsc_memory_bound {memory_bytes} --rsc_disk_bound {disk_bytes} {}",
            work.estimate(),
            work.bound(),
            work.credit(),
            replication.options(),
        )
    }
}

/// Groups jobs by their options. Each group is one call of `create_work --stdin`.
pub(super) fn by_options<T>(
    app: &Name,
    replication: &Replication,
    things: impl IntoIterator<Item = T>,
    job: impl Fn(&T) -> &Job,
) -> BTreeMap<String, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for thing in things {
        groups.entry(job(&thing).options(app, replication)).or_default().push(thing);
    }
    groups
}
