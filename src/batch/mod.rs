//! Analysing many units, with every device kept busy.
//!
//! ```text
//! readers -> one worker a device -> the calling thread
//! read, plan, smooth      search      write, compare
//! ```
//!
//! The channels between hold nothing, so a few units are in memory however many there are.

mod description;
mod device_pool;
mod folder;
mod outcome;
mod steps;
mod tasks;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use rayon::ThreadPool;

pub use description::{Batch, Watcher};
pub use folder::{Content, name_of, results_in};
pub use outcome::{Outcome, Standing, Summary};
pub use tasks::{Paths, Task};

use crate::compute::device::Recovery;
use crate::error::{Error, ErrorKind, Result};
use crate::multibeam::analyser::Analyser;
use description::Numbered;
use device_pool::{DevicePool, Relief};
use steps::{Finished, Loaded, Ready};

impl Batch<'_> {
    /// The outcome of each task, in order. Only a stop, or a backend that cannot be opened, fails
    /// the whole.
    pub fn run(&self) -> Result<Vec<Outcome>> {
        self.run_on(|pool| Analyser::several(self.workers, pool))
    }

    fn run_on(
        &self,
        open: impl FnOnce(&Arc<ThreadPool>) -> Result<Vec<Analyser>> + Send,
    ) -> Result<Vec<Outcome>> {
        let pool = &self.workers[0].pool()?;
        let next_task = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (send_ready, ready) = mpsc::sync_channel(0);
            let (send_finished, finished) = mpsc::sync_channel(0);
            // The first units are read while the driver starts.
            for (ready, finished) in vec![(send_ready, send_finished.clone()); self.workers.len()] {
                scope.spawn(move || self.read(next_task, pool, &ready, &finished));
            }
            let opening = scope.spawn(move || {
                let analysers = open(pool)?;
                let ready = Arc::new(Mutex::new(ready));
                let devices = Arc::new(DevicePool::new(analysers.len()));
                for analyser in analysers {
                    let ready = Arc::clone(&ready);
                    let devices = Arc::clone(&devices);
                    let finished = send_finished.clone();
                    scope.spawn(move || self.work(analyser, &ready, &finished, &devices));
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
            let taken = match pool.install(|| Loaded::new(task, self.redo, self.force)) {
                Ok(Loaded::Ready(unit)) => ready.send((index, unit)).is_ok(),
                Ok(Loaded::Done(unit)) => finished.send((index, Ok(unit))).is_ok(),
                Err(error) => finished.send((index, Err(error))).is_ok(),
            };
            if !taken {
                return;
            }
        }
    }

    /// Searches units until there are none.
    fn work(
        &self,
        mut analyser: Analyser,
        ready: &Mutex<Receiver<Numbered<Box<Ready>>>>,
        finished: &SyncSender<Numbered<Result<Finished>>>,
        devices: &DevicePool,
    ) {
        let next = || devices.stranded().or_else(|| ready.lock().ok()?.recv().ok());
        loop {
            let Some((index, unit)) = next() else {
                let Some(still_needed) = devices.retire(analyser) else { return };
                analyser = still_needed;
                continue;
            };
            let Some(searched) = self.search(index, unit, &mut analyser, devices) else { return };
            if searched.as_ref().is_err_and(|error| error.kind() == ErrorKind::Stopped) {
                return;
            }
            let searched = searched.map_err(|error| error.in_file(&self.tasks[index].unit));
            if finished.send((index, searched)).is_err() {
                return;
            }
        }
    }

    /// Searches a unit. If its device fails, [`crate::compute::device::Compute::recovery`] says who goes on.
    /// `None` means that another worker has taken it over.
    fn search(
        &self,
        index: usize,
        mut unit: Box<Ready>,
        analyser: &mut Analyser,
        devices: &DevicePool,
    ) -> Option<Result<Finished>> {
        let recovery = |analyser: &Analyser, error: &Error, has_others| {
            analyser.compute().recovery(self.workers[0].backend, error, has_others)
        };
        loop {
            let loss = match unit.search(analyser, self, index) {
                Err(loss) if recovery(analyser, &loss, true) == Recovery::Others => loss,
                searched => return Some(searched),
            };
            match devices.relieve(index, unit) {
                Relief::Worker => {
                    tracing::warn!("{loss}; its unit waits for another device");
                    return None;
                }
                Relief::Device(idle, same_unit) => {
                    *analyser = idle;
                    unit = same_unit;
                }
                Relief::None(same_unit) if recovery(analyser, &loss, false) == Recovery::Cpu => {
                    match analyser.on_cpu() {
                        Ok(cpu) => *analyser = cpu,
                        Err(error) => return Some(Err(error)),
                    }
                    unit = same_unit;
                }
                Relief::None(_) => return Some(Err(loss)),
            }
            tracing::warn!("{loss}; going on with {analyser}");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::time::Duration;

    use super::*;
    use crate::compute::device::{BackendKind, Compute, Device};
    use crate::compute::gpu::fake::Fake;
    use crate::multibeam::analyser::Options;
    use crate::multibeam::exact::Finding;
    use crate::multibeam::synth::Recipe;

    fn small_unit() -> Vec<u8> {
        let recipe = Recipe::parse(include_bytes!("../multibeam/synth/small-recipe.json"));
        recipe.unwrap().to_file().unwrap().into_bytes()
    }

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
        let unit = small_unit();
        for (name, contents) in [("a", &*unit), ("b", b""), ("c", &unit), ("d", &unit), ("e", b"")]
        {
            std::fs::write(folder.path().join(name).with_extension("wu"), contents).unwrap();
        }
        let inputs = &[folder.path().to_owned()];
        let tasks =
            &Paths { inputs, output: Some(folder.path()), reference: None }.tasks().unwrap();
        let workers = &vec![Options { backend: BackendKind::Reference, ..Options::default() }; 2];
        let watcher = &Meeting { arrived: Mutex::default(), both: Barrier::new(2) };
        let batch = Batch {
            tasks,
            workers,
            redo: false,
            force: false,
            checkpoint_period: Duration::MAX,
            watcher,
        };
        let succeeded = Vec::from_iter(batch.run().unwrap().iter().map(Result::is_ok));
        assert_eq!(succeeded, [true, false, true, true, false]);
    }

    impl Watcher for () {
        fn proceed(&self) -> bool {
            true
        }

        fn advanced(&self, _: usize, _: &[Finding], _: f64) {}

        fn finished(&self, _: usize, _: &Outcome) {}
    }

    fn doomed_card() -> Device {
        Device::Gpu(Arc::new(Fake::doomed()))
    }

    /// The backend that finished each of three units, or the kind of its error.
    fn backends(
        backend: BackendKind,
        devices: Vec<Device>,
    ) -> Vec<std::result::Result<String, ErrorKind>> {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.wu", "b.wu", "c.wu"] {
            std::fs::write(folder.path().join(name), small_unit()).unwrap();
        }
        let inputs = &[folder.path().to_owned()];
        let tasks =
            &Paths { inputs, output: Some(folder.path()), reference: None }.tasks().unwrap();
        let workers = &vec![Options { backend, ..Options::default() }; devices.len()];
        let batch = Batch {
            tasks,
            workers,
            redo: false,
            force: false,
            checkpoint_period: Duration::MAX,
            watcher: &(),
        };
        let outcomes = batch.run_on(|pool| {
            let open = |device| Analyser::on(&Compute { device, pool: Arc::clone(pool) });
            devices.into_iter().map(open).collect()
        });
        let backend = |outcome: Outcome| Ok(outcome.map_err(|e| e.kind())?.search.unwrap().0);
        outcomes.unwrap().into_iter().map(backend).collect()
    }

    #[test]
    fn the_unit_of_a_lost_device_goes_to_another_or_under_auto_to_the_cpu() {
        let two_lost = vec![doomed_card(), Device::Reference, doomed_card()];
        assert_eq!(backends(BackendKind::Cuda, two_lost), vec![Ok("reference".into()); 3]);
        for backend in backends(BackendKind::Auto, vec![doomed_card(), doomed_card()]) {
            assert!(backend.unwrap().starts_with("cpu"));
        }
        let all_lost = backends(BackendKind::Cuda, vec![doomed_card()]);
        assert_eq!(all_lost, vec![Err(ErrorKind::DeviceLost); 3]);
    }
}
