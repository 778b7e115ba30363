//! Analysing many units, with every device kept busy.
//!
//! ```text
//! readers -> one worker a device -> the calling thread
//! read, plan, smooth      search      write, compare
//! ```
//!
//! The channels between hold nothing, so a few units are in memory however many there are.

mod folder;
mod outcome;
mod steps;
mod tasks;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rayon::ThreadPool;

pub use folder::{Content, name_of, results_in};
pub use outcome::{Outcome, Standing, Summary};
pub use tasks::{Paths, Task};

use crate::error::{Error, ErrorKind, Result};
use crate::multibeam::analyser::{Analyser, BackendKind, Options};
use crate::multibeam::exact::Finding;
use steps::{Finished, Loaded, Ready};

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
    /// The time between checkpoints.
    pub checkpoint_period: Duration,
    /// Who follows the work.
    pub watcher: &'a dyn Watcher,
}

type Numbered<T> = (usize, T);

impl Batch<'_> {
    /// The outcome of each task, in order. Only a stop, or a backend that cannot be opened, fails
    /// the whole.
    pub fn run(&self) -> Result<Vec<Outcome>> {
        let pool = &self.workers[0].pool()?;
        let (next_task, working) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        thread::scope(|scope| {
            let (send_ready, ready) = mpsc::sync_channel(0);
            let (send_finished, finished) = mpsc::sync_channel(0);
            // The first units are read while the driver starts.
            for (ready, finished) in vec![(send_ready, send_finished.clone()); self.workers.len()] {
                scope.spawn(move || self.read(next_task, pool, &ready, &finished));
            }
            let opening = scope.spawn(move || {
                let (analysers, ready) = (self.open(pool)?, Arc::new(Mutex::new(ready)));
                working.store(analysers.len(), Ordering::Relaxed);
                for analyser in analysers {
                    let (ready, finished) = (Arc::clone(&ready), send_finished.clone());
                    scope.spawn(move || self.work(analyser, &ready, &finished, working));
                }
                Ok::<_, Error>(())
            });

            let conclude = |(index, finished): Numbered<Result<Finished>>| {
                let outcome = finished.and_then(|finished| finished.conclude(&self.tasks[index]));
                self.watcher.finished(index, &outcome);
                (index, outcome)
            };
            let mut outcomes: Vec<_> = finished.into_iter().map(conclude).collect();
            opening.join().expect("opening does not panic")?;
            if outcomes.len() < self.tasks.len() {
                return Err(Error::stopped());
            }
            outcomes.sort_by_key(|&(index, _)| index);
            Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
        })
    }

    /// Opens the devices side by side. `auto` does without the GPUs that fail, and takes the CPU
    /// only if all do: beside a GPU it would hold up the last unit for minutes.
    fn open(&self, pool: &Arc<ThreadPool>) -> Result<Vec<Analyser>> {
        let on = |backend, options: &Options| {
            Analyser::with_pool(&Options { backend, ..options.clone() }, pool)
        };
        let first = &self.workers[0];
        if self.workers.len() == 1 {
            return Ok(vec![on(first.backend, first)?]);
        }
        let auto = first.backend == BackendKind::Auto;
        let backend = if auto { BackendKind::Cuda } else { first.backend };
        let gpus: Vec<_> = thread::scope(|scope| {
            let open = |options| scope.spawn(move || on(backend, options));
            let opening: Vec<_> = self.workers.iter().map(open).collect();
            opening.into_iter().map(|gpu| gpu.join().expect("opening does not panic")).collect()
        });
        let mut analysers = Vec::new();
        for (gpu, Options { device, .. }) in gpus.into_iter().zip(self.workers) {
            match gpu {
                Err(cause) if auto && cause.kind() != ErrorKind::Input => {
                    tracing::info!("not using GPU {device}: {cause}");
                }
                gpu => analysers.push(gpu?),
            }
        }
        if analysers.is_empty() {
            analysers.push(on(BackendKind::Cpu, first)?);
        }
        Ok(analysers)
    }

    /// Takes tasks until there are none, or nobody is left to hand them to.
    fn read(
        &self,
        next_task: &AtomicUsize,
        pool: &ThreadPool,
        ready: &SyncSender<Numbered<Box<Ready>>>,
        finished: &SyncSender<Numbered<Result<Finished>>>,
    ) {
        while self.watcher.proceed() {
            let index = next_task.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(index) else { return };
            let taken = match pool.install(|| Loaded::new(task, self.redo)) {
                Ok(Loaded::Ready(unit)) => ready.send((index, unit)).is_ok(),
                Ok(Loaded::Done(unit)) => finished.send((index, Ok(unit))).is_ok(),
                Err(error) => finished.send((index, Err(error))).is_ok(),
            };
            if !taken {
                return;
            }
        }
    }

    /// Searches units until there are none. A faulty device leaves the rest to the others, if any.
    fn work(
        &self,
        mut analyser: Analyser,
        ready: &Mutex<Receiver<Numbered<Box<Ready>>>>,
        finished: &SyncSender<Numbered<Result<Finished>>>,
        working: &AtomicUsize,
    ) {
        let next = || ready.lock().ok()?.recv().ok();
        let leave = || {
            let all_but_one = |count| (count > 1).then(|| count - 1);
            working.fetch_update(Ordering::Relaxed, Ordering::Relaxed, all_but_one).is_ok()
        };
        while let Some((index, unit)) = next() {
            let searched = unit.search(&mut analyser, self, index);
            let failure = searched.as_ref().err().map(Error::kind);
            if failure == Some(ErrorKind::Stopped) {
                return;
            }
            let searched = searched.map_err(|error| error.in_file(&self.tasks[index].unit));
            let faulty = failure == Some(ErrorKind::Fault);
            if finished.send((index, searched)).is_err() || (faulty && leave()) {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// Holds up the first two units until both are being searched.
    struct Meeting {
        arrived: Mutex<Vec<usize>>,
        both: Barrier,
    }

    impl Watcher for Meeting {
        fn proceed(&self) -> bool {
            true
        }

        fn advanced(&self, task: usize, _: &[Finding], _: f64) {
            let mut arrived = self.arrived.lock().unwrap();
            if arrived.len() < 2 && !arrived.contains(&task) {
                arrived.push(task);
                drop(arrived);
                self.both.wait();
            }
        }

        fn finished(&self, _: usize, _: &Outcome) {}
    }

    #[test]
    fn two_workers_search_at_once_and_outcomes_keep_their_order() {
        let folder = tempfile::tempdir().unwrap();
        let unit = crate::fuzzing::small_unit();
        for (name, contents) in [("a", &*unit), ("b", b""), ("c", &unit), ("d", &unit), ("e", b"")]
        {
            std::fs::write(folder.path().join(name).with_extension("wu"), contents).unwrap();
        }
        let inputs = &[folder.path().to_owned()];
        let tasks =
            &Paths { inputs, output: Some(folder.path()), reference: None }.tasks().unwrap();
        let workers = &vec![Options { backend: BackendKind::Reference, ..Options::default() }; 2];
        let watcher = &Meeting { arrived: Mutex::default(), both: Barrier::new(2) };
        let batch =
            Batch { tasks, workers, redo: false, checkpoint_period: Duration::MAX, watcher };
        let succeeded = Vec::from_iter(batch.run().unwrap().iter().map(Result::is_ok));
        assert_eq!(succeeded, [true, false, true, true, false]);
    }
}
