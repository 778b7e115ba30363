//! What decides which findings are kept.

use crate::multibeam::exact::{Finding, Job};
use crate::multibeam::screen::FlaggedSite;
use crate::sah::signal::Kind;

/// Whether and when a flagged site should be confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Its bound rules it out.
    None,
    /// It may change the outcome in a way that depends on the order of work.
    InOrder,
    /// It only competes on score, so the highest bounds go first and may rule it out.
    HighestFirst,
}

/// Takes confirmed findings, and tells the screens their limits.
///
/// What it ends up holding must depend only on the set of findings that exist, not on which vain
/// ones it was offered or, among those taken highest first, in what order. Its demands may only
/// rise as a run goes on.
pub trait Collector: Clone + Default + Send + Sync {
    /// Whether its limits start so low that nearly everything is flagged, and so want a head start.
    const LIMITS_START_LOW: bool = true;

    /// The least score of this kind that may still be kept.
    fn floor(&self, job: &Job, kind: Kind) -> f32;

    /// Whether a Gaussian whose peak is too low to report may still be kept.
    fn wants_low_gaussians(&self) -> bool;

    /// What a flag is worth, given all that has been offered so far.
    fn interest(&self, job: &Job, flag: &FlaggedSite) -> Interest;

    /// Keeps or drops a finding. Those of one site come together, in the stock order.
    fn offer(&mut self, job: &Job, finding: Finding);

    /// Whether the run should end here.
    fn is_full(&self, job: &Job) -> bool;
}
