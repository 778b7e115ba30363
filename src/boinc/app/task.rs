//! One episode of a task: from the last checkpoint to the result, or to the next stop.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::gauge::NEARLY_DONE;
use super::graphics::{self, UnitView};
use super::summary::Summary;
use super::{Control, Placement, slot};
use crate::error::Result;
use crate::files;
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Checkpoint, Observer, Progress, Tally};
use crate::multibeam::exact::Job;
use crate::sah::result::Analysis;
use crate::sah::workunit::WorkUnit;

/// The slot's unit, ready to search.
pub struct Task {
    /// The unit, planned and smoothed.
    pub job: Job,
    /// The open backend.
    pub analyser: Analyser,
    unit: WorkUnit,
    result: PathBuf,
    checkpoint: Checkpoint,
    resumed: Option<Progress<Tally>>,
}

/// What a task found. Its result is on disk and its backend is closed.
pub struct Finished {
    /// The signals, as the result has them.
    pub analysis: Analysis,
    /// The same with their scores.
    pub tally: Tally,
    /// The stock app's count of operations for the pairs that were needed.
    pub flops: f64,
    /// The unit and the counts, for the log.
    pub summary: Summary,
}

impl Task {
    /// Reads the unit and the checkpoint, and opens the backend while the unit is smoothed.
    pub fn open(placement: &Placement) -> Result<Self> {
        let unit = WorkUnit::open(slot::input())?;
        let result = slot::resolve(slot::RESULT);
        files::make_way(&result)?;

        let (pool, mut job) = (placement.options.pool()?, None);
        let analyser = pool.in_place_scope(|scope| {
            scope.spawn(|_| job = Some(Job::new(&unit)));
            placement.open(|options| Analyser::with_pool(options, &pool))
        });
        let job = job.expect("the scope has waited for it")?;
        let analyser = analyser?;
        let checkpoint = Checkpoint::new(slot::STATE, &unit);
        let resumed = checkpoint.load();
        Ok(Self { job, analyser, unit, result, checkpoint, resumed })
    }

    /// The share of the work that the checkpoint holds, if there is one.
    pub fn resumed_at(&self) -> Option<f64> {
        self.resumed.as_ref().map(|progress| progress.fraction(&self.job))
    }

    /// Searches to the end and writes the result. Any other ending leaves a checkpoint.
    pub fn run(mut self, control: &Arc<Control>, checkpoint_period: Duration) -> Result<Finished> {
        control.set_fraction(self.resumed_at().unwrap_or(0.0));
        let mut progress = self.resumed.unwrap_or_else(|| Progress::new(Tally::default()));
        let loaded = progress.clone();
        let view = Arc::new(UnitView::new(slot::input(), self.unit.header()));
        view.update(&progress.collector);
        graphics::show(control, view.clone(), self.analyser.to_string());
        let keeper = Keeper {
            control,
            view: &view,
            checkpoint: &self.checkpoint,
            period: checkpoint_period,
            last: Mutex::new(Instant::now()),
        };
        let searched = self.analyser.run(&self.job, &mut progress, &keeper);
        drop(self.analyser);

        let analysis = progress.collector.analysis(&self.job);
        let written = searched.and_then(|_| {
            let _whole = control.hold();
            analysis.save(&self.unit, &self.result)
        });
        // A client whose quit crosses the finish starts the task again, so it needs this one too.
        let may_restart = written.is_err() || control.has_client();
        if !may_restart {
            files::remove(slot::STATE.as_ref())?;
        } else if progress.has_moved_from(&loaded) {
            _ = keeper.save(&progress).inspect_err(|cause| tracing::warn!("{cause}"));
        }
        written?;
        control.set_fraction(1.0);

        let (plan, tally) = (&self.job.plan, progress.collector);
        let overflow = tally.reported.last().filter(|_| analysis.overflowed);
        let needed = overflow.map_or(usize::MAX, |last| last.site.pair as usize + 1);
        let flops = plan.stock_flops(needed.min(plan.pairs.len()));
        Ok(Finished { flops, summary: view.counts(&tally), analysis, tally })
    }
}

/// Passes on the client's orders and the search's progress, and writes checkpoints when due.
struct Keeper<'a> {
    control: &'a Control,
    view: &'a UnitView,
    checkpoint: &'a Checkpoint,
    period: Duration,
    last: Mutex<Instant>,
}

impl Keeper<'_> {
    fn save(&self, progress: &Progress<Tally>) -> Result<()> {
        let _whole = self.control.hold();
        self.checkpoint.save(progress)?;
        self.control.note_checkpoint();
        Ok(())
    }
}

impl Observer<Tally> for Keeper<'_> {
    fn proceed(&self) -> bool {
        self.control.proceed()
    }

    fn advanced(&self, progress: &Progress<Tally>, fraction: f64) -> Result<()> {
        self.control.set_fraction(fraction.min(NEARLY_DONE));
        self.view.update(&progress.collector);
        let mut last = self.last.lock().expect("no holder of the lock panics");
        if last.elapsed() >= self.period {
            self.save(progress)?;
            *last = Instant::now();
        }
        Ok(())
    }
}
