//! What a batch is to do, and who follows it.

use std::time::Duration;

use super::outcome::Outcome;
use super::tasks::Task;
use crate::multibeam::analyser::Options;
use crate::multibeam::exact::Finding;

/// Follows a batch. Tasks go by their index.
pub trait Watcher: Sync {
    /// Asked often, from any thread. `false` stops the batch, with a checkpoint for each unit in hand.
    fn proceed(&self) -> bool;

    /// Told from a worker's thread what a unit has reported so far, and what share of it is done.
    fn advanced(&self, task: usize, reported: &[Finding], fraction: f64);

    /// Told once for each task, unless the batch is stopped first.
    fn finished(&self, task: usize, outcome: &Outcome);
}

/// Units, and how to analyse them.
pub struct Batch<'a> {
    /// The units.
    pub tasks: &'a [Task],
    /// One for each worker. They differ only in their device.
    pub workers: &'a [Options],
    /// Whether a unit is searched again when its finished result is there.
    pub redo: bool,
    /// Whether a result of another unit, or one that another app wrote, may be replaced.
    pub force: bool,
    /// The time between checkpoints.
    pub checkpoint_period: Duration,
    /// Who follows the work.
    pub watcher: &'a dyn Watcher,
}

/// Something of a task, with that task's index.
pub type Numbered<T> = (usize, T);
