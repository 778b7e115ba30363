//! `waterhole search`

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::backend::WorkerFlags;
use super::outcome::{self, Strangers};
use super::survey::{SurveyFlags, introduce};
use super::{Status, live, output, quantity};
use crate::compute::device::{BackendKind, Compute, Options};
use crate::error::{ErrorKind, Result};
use crate::survey::{Request, Searcher, Shard, Store, Survey};
use crate::text::counted;

/// The progress bar's steps in a nominal second of one core.
const STEPS_PER_S: f64 = 1e6;

/// Search recordings for signals, and list one candidate for each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole search sky.cu8 -o found/ --sample-rate 2.4M --center-frequency 1420.4M
  waterhole search scan.h5 -o found/
  waterhole search A.h5 B.h5 A2.h5 C.h5 A3.h5 D.h5 --cadence -o found/
  waterhole search on.0000.raw --off off.0000.raw -o found/ --channels 12 --only tracks
  waterhole search sky.sigmf-meta -o check/ --inject
  rtl_sdr -f 1420.4M -s 2.4M - | waterhole search - -o found/ --format cu8 --sample-rate 2.4M \\
      --center-frequency 1420.4M --only tracks --max-drift 0.3

Run the same command again to resume an interrupted search.")]
pub struct Search {
    #[command(flatten)]
    share: ShareFlags,
    #[command(flatten)]
    survey: SurveyFlags,
}

impl Search {
    pub(super) fn run(self) -> Result<Status> {
        self.share.run(|shard| self.survey.request(shard))
    }
}

/// This process's part in a survey, for `search` and `pulses`.
#[derive(clap::Args)]
pub(super) struct ShareFlags {
    /// Search one even share of the pieces, counted from 0, such as 3/8. `merge` joins the shares
    #[arg(long, value_name = "I/N", value_parser = quantity::shard)]
    shard: Option<Shard>,
    /// With - as the recording: the most samples that wait on the disk, before some are skipped
    #[arg(long, value_name = "GB", default_value_t = 16.0)]
    #[arg(value_parser = |text: &str| quantity::number(text, 0.0..=1e6))]
    spool: f64,
    #[command(flatten)]
    workers: WorkerFlags,
}

impl ShareFlags {
    /// Searches the pieces of a request, and merges their hits unless they are one shard's.
    pub fn run(self, request: impl FnOnce(Shard) -> Request) -> Result<Status> {
        let start = Instant::now();
        let mut machine = Machine::new(self.workers.workers())?;
        let request = request(self.shard.unwrap_or(Shard::WHOLE));
        if request.recordings.iter().any(|path| path == "-") {
            return live::run(request, machine, self.spool);
        }
        let mut survey = Survey::open(&request, &machine.pool)?;
        introduce(&survey.plan);

        let (remaining, all) = (survey.remaining.len(), survey.piece_count);
        if remaining < all {
            output::say(format_args!("Resuming: {} of {all} pieces are done.", all - remaining));
        }
        if remaining > 0 {
            machine.open(&survey)?;
            let aim = match survey.plan.is_of_pulses() {
                true => "for pulses".into(),
                false => format!("out to ±{} Hz/s", survey.plan.max_drift_hz_per_s),
            };
            output::say(format_args!(
                "Searching {} {aim} on {}. That will take about {}.",
                counted(remaining, "piece"),
                Vec::from_iter(machine.searchers.iter().map(Searcher::to_string)).join(" and "),
                roughly(survey.forecast(&machine.searchers)?)
            ));
            machine.search(&mut survey)?;
        }

        if let Some(Shard { index, count }) = self.shard {
            output::say(format_args!(
                "Shard {index} of {count} is done: `waterhole merge` joins the shards."
            ));
        } else {
            machine.conclude(&mut survey)?;
        }
        output::say(format_args!("That took {}.", roughly(start.elapsed())));
        Ok(Status::Success)
    }
}

/// The threads and the devices that search. The devices are opened only if there is work for them.
pub(super) struct Machine {
    pub pool: Arc<ThreadPool>,
    workers: Vec<Options>,
    searchers: Vec<Searcher>,
}

impl Machine {
    pub fn new(workers: Vec<Options>) -> Result<Self> {
        crate::os::share_heaps();
        Ok(Self { pool: workers[0].pool()?, workers, searchers: Vec::new() })
    }

    /// Probes a cadence, and merges the hits in the survey's folder.
    pub fn conclude(&mut self, survey: &mut Survey) -> Result<()> {
        if survey.plan.is_cadence {
            survey.plan_probes(&self.pool)?;
            self.search(survey)?;
        }
        let store = Store::open([survey.folder.clone()])?;
        self.pool.install(|| outcome::merge(&store, &survey.folder, Strangers::Ignored))
    }

    fn open(&mut self, survey: &Survey) -> Result<()> {
        if self.searchers.is_empty() {
            let searches =
                survey.remaining.iter().map(|piece| &survey.plan.passes[piece.pass].search);
            let start_up = |compute: &Compute| Searcher::new(compute, searches.clone());
            self.searchers = Compute::choose_several(&self.workers, &self.pool, start_up)?;
        }
        Ok(())
    }

    /// Searches the remaining pieces. Under `auto`, the processor takes over from the last GPU to be lost.
    pub fn search(&mut self, survey: &mut Survey) -> Result<()> {
        while !survey.remaining.is_empty() {
            self.open(survey)?;
            let bar = output::progress_bar((survey.remaining_cost_s() * STEPS_PER_S) as u64);
            let searched = survey.run(&mut self.searchers, &|cost_s| {
                bar.inc((cost_s * STEPS_PER_S) as u64);
                Ok(())
            });
            bar.finish_and_clear();
            match searched {
                Err(lost)
                    if lost.kind() == ErrorKind::DeviceLost
                        && self.workers[0].backend == BackendKind::Auto =>
                {
                    output::note(format_args!("going on with the CPU: {lost}"));
                    self.workers.truncate(1);
                    self.workers[0].backend = BackendKind::Cpu;
                }
                searched => searched?,
            }
        }
        Ok(())
    }
}

fn roughly(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..100.0 => format!("{} s", seconds.ceil()),
        seconds @ ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        seconds => format!("{:.1} hours", seconds / 3600.0),
    }
}
