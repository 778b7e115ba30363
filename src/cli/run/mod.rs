//! `waterhole run`

mod progress;
mod summary;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::backend::WorkerFlags;
use super::{Status, interrupt, output};
use crate::batch::{Batch, Outcome, Paths, Task};
use crate::error::Result;
use crate::files;
use crate::sah::result::{ResultFile, SignalTable, is_table_of};
use progress::Progress;
use summary::Summary;

/// Analyse work units, or folders of them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole run drift-scan.wu
  waterhole run units/ -o results/ --reference stock/
  waterhole run units/ -o results/ --device 0,1 --csv signals.csv --json")]
pub struct Run {
    /// Work units, plain or gzipped, and folders of them
    #[arg(required = true, value_name = "WU")]
    inputs: Vec<PathBuf>,
    /// The result file for one unit, else a folder for NAME.result.sah [default: this folder]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Compare each result with the one of its NAME in this folder
    #[arg(long, value_name = "DIR")]
    reference: Option<PathBuf>,
    /// Redo the units whose results are there already, and replace any result of another unit or app
    #[arg(long)]
    force: bool,
    /// Write every unit's signals to one CSV file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Print the closing table as JSON
    #[arg(long)]
    json: bool,
    /// Do not list signals as they are found
    #[arg(short, long)]
    quiet: bool,
    /// The time between checkpoints, from which a run that was killed carries on
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    checkpoint_period: Duration,
    #[command(flatten)]
    backend: WorkerFlags,
}

impl Run {
    pub(super) fn run(self) -> Result<Status> {
        let start = Instant::now();
        let (output, reference) = (self.output.as_deref(), self.reference.as_deref());
        let paths = Paths { inputs: &self.inputs, output, reference };
        let tasks = &paths.tasks()?;
        if let Some(csv) = &self.csv {
            let inputs = tasks
                .iter()
                .flat_map(|task| task.reference.iter().chain([&task.unit, &task.result]));
            files::keep_apart(csv, inputs)?;
            let names = Vec::from_iter(tasks.iter().map(|task| task.name.to_string_lossy()));
            files::reserve([csv], |_, earlier| is_table_of(earlier, &names))?;
        }

        interrupt::catch();
        let outcomes = Batch {
            tasks,
            workers: &self.backend.workers(),
            redo: self.force || paths.is_lone_unit(),
            force: self.force,
            checkpoint_period: self.checkpoint_period,
            watcher: &Progress::new(tasks, self.quiet),
        }
        .run();
        interrupt::obey();
        let outcomes = &outcomes?;

        let summary = Summary::new(tasks, outcomes, reference.is_some(), start.elapsed());
        if self.json {
            output::json(&summary);
        } else if tasks.len() > 1 || outcomes.iter().all(Result::is_ok) {
            output::say(&summary);
        }
        if let Some(csv) = self.csv.filter(|_| outcomes.iter().any(Result::is_ok)) {
            export(&csv, tasks, outcomes)?;
        }
        Ok(summary.status())
    }
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let period = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    period.ok_or("not a number of seconds")
}

/// Reads the results back one at a time, so that those of an earlier run are there too.
fn export(csv: &Path, tasks: &[Task], outcomes: &[Outcome]) -> Result<()> {
    files::write_with(csv, |file| {
        let mut table = SignalTable::new(file);
        for (task, _) in tasks.iter().zip(outcomes).filter(|(_, outcome)| outcome.is_ok()) {
            let result = ResultFile::open(&task.result).map_err(io::Error::other)?;
            table.add(&task.name.to_string_lossy(), &result)?;
        }
        Ok(())
    })
}
