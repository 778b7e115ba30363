//! The three steps of one task: load, search and conclude.

use std::time::{Duration, Instant};

use super::{Outcome, Standing, Summary, Task, Watcher};
use crate::analyser::Analyser;
use crate::engine::{Observer, Progress, Tally};
use crate::error::Result;
use crate::files;
use crate::result::ResultFile;
use crate::search::Job;
use crate::signal::PerKind;
use crate::validate::Comparison;
use crate::workunit::WorkUnit;

pub enum Loaded {
    Ready(Ready),
    Done(Finished),
}

/// A unit that waits for a device.
pub struct Ready(Box<(WorkUnit, Job)>);

/// A unit with its result.
pub struct Finished {
    angle_range_degrees: f64,
    result: ResultFile,
    /// `None` if the result was there already.
    search: Option<Search>,
}

struct Search {
    backend: String,
    time: Duration,
    result_text: String,
}

impl Loaded {
    pub fn new(task: &Task, redo: bool) -> Result<Self> {
        let unit = WorkUnit::open(&task.unit)?;
        if !redo && task.result.exists() {
            match ResultFile::open(&task.result) {
                Ok(result) if result.is_finished_for(&unit) => {
                    let angle_range_degrees = unit.header().angle_range_degrees;
                    return Ok(Self::Done(Finished { angle_range_degrees, result, search: None }));
                }
                _ => tracing::info!("redoing {:?}: not a finished result of its unit", task.result),
            }
        }
        let job = Job::new(&unit).map_err(|error| error.in_file(&task.unit))?;
        Ok(Self::Ready(Ready(Box::new((unit, job)))))
    }
}

impl Ready {
    pub fn search(
        self,
        analyser: &mut Analyser,
        task: usize,
        watcher: &dyn Watcher,
    ) -> Result<Finished> {
        let (start, (unit, job)) = (Instant::now(), &*self.0);
        let mut progress = Progress::new(Tally::default());
        analyser.run(job, &mut progress, &Relay { task, watcher })?;
        let result_text = progress.collector.analysis(job).to_result(unit);
        Ok(Finished {
            angle_range_degrees: job.header.angle_range_degrees,
            result: ResultFile::parse(result_text.as_bytes())?,
            search: Some(Search {
                backend: analyser.to_string(),
                time: start.elapsed(),
                result_text,
            }),
        })
    }
}

impl Finished {
    /// Writes a new result, and compares it with the reference.
    pub fn conclude(self, task: &Task) -> Outcome {
        let Self { angle_range_degrees, result, search } = self;
        if let Some(search) = &search {
            files::write(&task.result, search.result_text.as_bytes())?;
        }
        let compare =
            |path| Ok(Standing::from(&Comparison::new(&result, &ResultFile::open(path)?)));
        Ok(Summary {
            angle_range_degrees,
            counts: PerKind::from_fn(|kind| result.count(kind)),
            overflowed: result.overflowed(),
            search: search.map(|search| (search.backend, search.time)),
            standing: task.reference.as_ref().map(compare),
        })
    }
}

struct Relay<'a> {
    task: usize,
    watcher: &'a dyn Watcher,
}

impl Observer<Tally> for Relay<'_> {
    fn advanced(&self, progress: &Progress<Tally>, fraction: f64) -> Result<()> {
        self.watcher.advanced(self.task, &progress.collector.reported, fraction);
        Ok(())
    }
}
