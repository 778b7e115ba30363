//! The three steps of one task: load, search and conclude.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{Batch, Content, Outcome, Standing, Summary, Task};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Checkpoint, Observer, Progress, Tally};
use crate::multibeam::exact::Job;
use crate::sah::result::ResultFile;
use crate::sah::signal::PerKind;
use crate::sah::validate::Comparison;
use crate::sah::workunit::WorkUnit;

pub enum Loaded {
    Ready(Box<Ready>),
    Done(Finished),
}

/// A unit that waits for a device.
pub struct Ready {
    unit: WorkUnit,
    job: Job,
    checkpoint: Option<Checkpoint>,
    force: bool,
}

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
    pub fn new(task: &Task, redo: bool, force: bool) -> Result<Self> {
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
        let is_ours = |_: &Path, earlier: &[u8]| {
            is_own_result(earlier, &unit)
                || (force && Content::announced_by(earlier) == Some(Content::Result))
        };
        if task.result.exists() {
            files::reserve([&task.result], is_ours)?;
        }
        let job = Job::new(&unit).map_err(|error| error.in_file(&task.unit))?;
        let checkpoint = task.checkpoint().map(|path| Checkpoint::new(path, &unit));
        Ok(Self::Ready(Box::new(Ready { unit, job, checkpoint, force })))
    }
}

/// Whether a file may be our result of a unit, or of the same samples under other settings.
fn is_own_result(file: &[u8], unit: &WorkUnit) -> bool {
    // We print the unit's header in our own way, and a full disk may have cut that short.
    let opening = format!("<result>\n{}", unit.echo());
    let has_other_settings = |result: ResultFile| {
        !result.is_finished_for(unit)
            && result.header().is_ok_and(|echo| unit.header().has_samples_of(&echo))
    };
    file.starts_with(opening.as_bytes())
        || opening.as_bytes().starts_with(file)
        || ResultFile::parse(file).is_ok_and(has_other_settings)
}

impl Ready {
    /// Searches from the checkpoint, if there is one. A search that is stopped or loses its device
    /// leaves one.
    pub fn search(&self, analyser: &mut Analyser, batch: &Batch, task: usize) -> Result<Finished> {
        let (start, Self { unit, job, checkpoint, force }) = (Instant::now(), self);
        let checkpoint = checkpoint.as_ref();
        let mut progress =
            checkpoint.and_then(Checkpoint::load).unwrap_or(Progress::new(Tally::default()));
        let (loaded, resumed_at) = (progress.clone(), progress.fraction(job));
        if loaded.next_pair > 0 {
            tracing::info!("resuming {:?} at {:.1}%", batch.tasks[task].name, 100.0 * resumed_at);
        }
        let relay = Relay { batch, task, checkpoint, last_saved: Mutex::new(start), resumed_at };
        if let Err(error) = analyser.run(job, &mut progress, &relay) {
            let can_go_on = matches!(
                error.kind(),
                ErrorKind::Stopped | ErrorKind::DeviceLost | ErrorKind::Unavailable
            );
            if can_go_on && progress.has_moved_from(&loaded) {
                relay.save(&progress)?;
            }
            return Err(error);
        }
        let result_text = progress.collector.analysis(job).to_result(unit);
        // Our result has the same bytes every time, so a finished one that differs is another app's.
        let path = &batch.tasks[task].result;
        if !force && path.is_file() {
            let is_unfinished = |earlier: &[u8]| {
                !ResultFile::parse(earlier).is_ok_and(|result| result.is_finished_for(unit))
            };
            files::reserve([path], |_, earlier| {
                earlier == result_text.as_bytes() || is_unfinished(earlier)
            })?;
        }
        Ok(Finished {
            angle_range_degrees: unit.header().angle_range_degrees,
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
        // Usually there is none, and one that stays does no harm.
        _ = task.checkpoint().map(|path| files::remove(&path));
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

/// Passes a search's progress on to the watcher, and to the checkpoint when that is due.
struct Relay<'a> {
    batch: &'a Batch<'a>,
    task: usize,
    checkpoint: Option<&'a Checkpoint>,
    last_saved: Mutex<Instant>,
    /// The share of the search that an earlier run did.
    resumed_at: f64,
}

impl Relay<'_> {
    fn save(&self, progress: &Progress<Tally>) -> Result<()> {
        self.checkpoint.map_or(Ok(()), |checkpoint| checkpoint.save(progress))
    }
}

impl Observer<Tally> for Relay<'_> {
    fn proceed(&self) -> bool {
        self.batch.watcher.proceed()
    }

    fn advanced(&self, progress: &Progress<Tally>, fraction: f64) -> Result<()> {
        let share_of_rest = (fraction - self.resumed_at) / (1.0 - self.resumed_at);
        self.batch.watcher.advanced(self.task, &progress.collector.reported, share_of_rest);
        let mut last_saved = self.last_saved.lock().expect("no holder of the lock panics");
        if fraction < 1.0 && last_saved.elapsed() >= self.batch.checkpoint_period {
            self.save(progress)?;
            *last_saved = Instant::now();
        }
        Ok(())
    }
}
