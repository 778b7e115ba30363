//! Searching this process's share of a survey, as `search` and `pulses` both do.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::backend::WorkerFlags;
use super::outcome::{self, Bar, introduce};
use super::{Status, interrupt, output, quantity};
use crate::compute::device::Options;
use crate::error::Result;
use crate::survey::{Live, Machine, Request, Science, Searcher, Shard, Survey};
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
    machine: MachineFlags,
}

#[derive(clap::Args)]
pub(super) struct MachineFlags {
    /// The memory for the pieces in hand [default: 0.2 for each thread, from 0.7 to 3.4]
    #[arg(long, value_name = "GB", value_parser = |text: &str| quantity::number(text, 0.01..=1e6))]
    memory: Option<f64>,
    #[command(flatten)]
    workers: WorkerFlags,
}

impl MachineFlags {
    /// For a process that is all ours.
    pub fn machine<S: Science>(&self) -> Result<Machine<S>> {
        crate::os::keep_heaps_small(self.workers.workers()[0].thread_count());
        self.machine_with(&Arc::default())
    }

    /// One whose threads follow a request to stop.
    pub fn machine_with<S: Science>(&self, stop: &Arc<AtomicBool>) -> Result<Machine<S>> {
        let following = |options| Options { stop: Arc::clone(stop), ..options };
        let mut machine =
            Machine::<S>::new(self.workers.workers().into_iter().map(following).collect())?;
        machine.memory_bytes = self.memory.map_or(machine.memory_bytes, |gb| (gb * 1e9) as usize);
        Ok(machine)
    }
}

impl ShareFlags {
    /// Searches the pieces of a request, and merges their hits unless they are one shard's.
    pub fn run<S: Science>(self, mut request: Request<S::Settings>) -> Result<Status> {
        let start = Instant::now();
        let mut machine = self.machine.machine::<S>()?;
        request.shard = self.shard.unwrap_or(Shard::WHOLE);
        if request.recordings.iter().any(|input| input.path().is_some_and(|path| path == "-")) {
            return search_stream(request, machine, self.spool);
        }
        let mut survey = Survey::open(&request, &machine.pool)?;
        introduce(&survey.plan);

        let (remaining, all) = (survey.remaining.len(), survey.piece_count);
        if remaining < all {
            output::say(format_args!("Resuming: {} of {all} pieces are done.", all - remaining));
        }
        if remaining > 0 {
            machine.open(&survey)?;
            let aim = S::aim(&survey.plan);
            output::say(format_args!(
                "Searching {} {aim} on {}. That will take about {}.",
                counted(remaining, "piece"),
                Vec::from_iter(machine.searchers.iter().map(Searcher::to_string)).join(" and "),
                roughly(machine.forecast(&survey)?)
            ));
            machine.search(&mut survey, &Bar::default())?;
        }

        if let Some(Shard { index, count }) = self.shard {
            output::say(format_args!(
                "Shard {index} of {count} is done: `waterhole merge` joins the shards."
            ));
        } else {
            outcome::show(&machine.conclude(&mut survey, &Bar::default())?, &survey.folder);
        }
        output::say(format_args!("That took {}.", roughly(start.elapsed())));
        Ok(Status::Success)
    }
}

/// Searches standard input for as long as samples come. Ctrl-C and a hang-up end the stream as a closed
/// pipe does, so what has come is still searched.
fn search_stream<S: Science>(
    request: Request<S::Settings>,
    mut machine: Machine<S>,
    spool_gb: f64,
) -> Result<Status> {
    interrupt::catch();
    let mut live = Live::<S>::start(request, std::io::stdin(), spool_gb * 1e9)?;
    output::say("Reading standard input. Each five minutes of samples are searched as they end.");
    let mut survey = live.open(&machine.pool, &interrupt::requested)?;
    introduce(&survey.plan);
    loop {
        if let Some(outcome) = live.search(&mut survey, &mut machine, &Bar::default())? {
            let searched_s = survey.plan.scans[0].observation.shape.length_s.unwrap_or(0.0);
            output::say(format_args!("After {searched_s:.0} s: {}", outcome.verdict.count));
        }
        if !live.advance(&mut survey, &interrupt::requested)? {
            outcome::show(&machine.conclude(&mut survey, &Bar::default())?, &survey.folder);
            return Ok(Status::Success);
        }
    }
}

fn roughly(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..100.0 => format!("{} s", seconds.ceil()),
        seconds @ ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        seconds => format!("{:.1} hours", seconds / 3600.0),
    }
}
