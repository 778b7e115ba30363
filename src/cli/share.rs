//! Searching this process's share of a survey, as `search` and `pulses` both do.

use std::time::{Duration, Instant};

use super::backend::WorkerFlags;
use super::machine::Machine;
use super::survey::introduce;
use super::{Status, live, output, quantity};
use crate::error::Result;
use crate::survey::{Request, Searcher, Shard, Survey};
use crate::text::counted;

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

fn roughly(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..100.0 => format!("{} s", seconds.ceil()),
        seconds @ ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        seconds => format!("{:.1} hours", seconds / 3600.0),
    }
}
