//! `waterhole boinc survey` and `waterhole boinc pulses`

use std::collections::BTreeSet;
use std::time::Duration;

use super::flags::ProjectFlags;
use crate::boinc::Name;
use crate::boinc::project::{Ended, Feeder, Load, Queue, pieces_of_an_older_method};
use crate::cli::outcome::{self, Bar, introduce};
use crate::cli::pulses::PulseFlags;
use crate::cli::survey::SurveyFlags;
use crate::cli::{Status, output, quantity};
use crate::compute::device::Options;
use crate::error::Result;
use crate::narrowband::Narrowband;
use crate::survey::{self, Machine, Request, Science};
use crate::text::counted;

const POLL: Duration = Duration::from_secs(1);

/// For a project: have volunteers search recordings, and list the candidates that `search` would
#[derive(clap::Args)]
#[command(after_help = "\
Example, in the project's root:
  bin/waterhole boinc survey ~/scan.0000.raw -o ~/found --max-drift 10

It runs until the last hits are in. Stop it at any time, and run the same command to go on.")]
pub struct Survey {
    #[command(flatten)]
    feeding: FeedingFlags,
    #[command(flatten)]
    survey: SurveyFlags,
}

impl Survey {
    pub(super) fn run(self) -> Result<Status> {
        self.feeding.run::<Narrowband>(&self.survey.request()?)
    }
}

/// For a project: the same for dispersed pulses, with the flags of `pulses`
#[derive(clap::Args)]
pub struct Pulses {
    #[command(flatten)]
    feeding: FeedingFlags,
    #[command(flatten)]
    pulses: PulseFlags,
}

impl Pulses {
    pub(super) fn run(self) -> Result<Status> {
        self.feeding.run::<crate::pulses::Pulses>(&self.pulses.request()?)
    }
}

#[derive(clap::Args)]
struct FeedingFlags {
    #[command(flatten)]
    project: ProjectFlags,
    /// The time that a job should take on one core
    #[arg(long, value_name = "MINUTES", default_value_t = 10.0)]
    #[arg(value_parser = |text: &str| quantity::number(text, 0.0..=10_000.0))]
    job_minutes: f64,
    /// The disk space for the jobs that are out at one time
    #[arg(long, value_name = "GB", default_value_t = 20.0)]
    #[arg(value_parser = |text: &str| quantity::number(text, 0.0..=1e6))]
    queue_gb: f64,
    /// Collect what has come, fill the queue and end, as for cron
    #[arg(long)]
    once: bool,
}

impl FeedingFlags {
    /// Feeds the server until the last hits are in, and merges them.
    fn run<S: Science>(self, request: &Request<S::Settings>) -> Result<Status> {
        let server = self.project.server()?;
        let mut machine = Machine::<S>::new(vec![Options::default()])?;
        let outdated = pieces_of_an_older_method::<S>(&request.folder);
        let mut survey = survey::Survey::open(request, &machine.pool)?;
        let mut queue = Queue::open(server, &survey)?;
        introduce(&survey.plan);
        explain_changes(outdated, queue.ended.obsolete);

        let unsent = queue.unsent(&survey);
        let mut feeder = Feeder::new(&survey, &unsent, 60.0 * self.job_minutes, &machine.pool)?;
        output::say(format_args!(
            "Of {}, {} are done and {} are out.",
            counted(survey.piece_count, "piece"),
            survey.piece_count - survey.remaining.len(),
            survey.remaining.len() - unsent.len()
        ));
        if !unsent.is_empty() {
            announce(feeder.jobs_left(), Load::of(&survey, &unsent));
        }

        let mut standing = Standing::default();
        loop {
            queue.collect()?;
            let jobs_before = feeder.jobs_left();
            let sent = feeder.feed(&mut queue, 1e9 * self.queue_gb)?;
            if feeder.jobs_left() < jobs_before {
                let jobs = counted(jobs_before - feeder.jobs_left(), "job");
                output::say(format_args!("Sent {jobs}: {}.", describe(sent)));
                continue;
            }
            standing.update(&queue, feeder.jobs_left());
            if queue.jobs_out() == 0 {
                break;
            } else if self.once {
                output::say("Run this again to go on.");
                return Ok(Status::of_check(queue.ended.failed == 0));
            }
            std::thread::sleep(POLL);
        }
        drop(feeder);

        outcome::show(&machine.conclude(&mut survey, &Bar::default())?, &survey.folder);
        if queue.ended.failed > 0 {
            output::error(format_args!(
                "{} ended without hits; run this again to send the pieces once more, or run \
                 `search` or `pulses` with the same flags to search them here",
                counted(queue.ended.failed, "job")
            ));
        }
        Ok(Status::of_check(queue.ended.failed == 0))
    }
}

/// Says why finished pieces go out again, and why jobs were cancelled.
fn explain_changes(outdated_pieces: usize, obsolete_jobs: usize) {
    if outdated_pieces > 0 {
        output::say(format_args!(
            "This version of waterhole searches by a newer method, and one list never mixes two. So \
             the work of {} that the older method finished goes out again.",
            counted(outdated_pieces, "piece")
        ));
    }
    if obsolete_jobs > 0 {
        output::say(format_args!(
            "Cancelled {} of an older method or of other settings.",
            counted(obsolete_jobs, "job")
        ));
    }
}

/// Says what is about to be sent.
fn announce(jobs: usize, load: Load) {
    output::say(format_args!("The rest make {}: about {}.", counted(jobs, "job"), describe(load)));
    if load.costs_more_to_send() {
        output::note(
            "warning: this search moves more bytes than it is worth: many volunteers will take \
             longer to download a job than to search it. Run `search` or `pulses` here instead, or \
             send a deeper search",
        );
    }
}

fn describe(load: Load) -> String {
    format!(
        "{:.1} core-minutes in {:.1} MB, or {:.1} MB a core-minute",
        load.cost_s / 60.0,
        load.bytes / 1e6,
        load.megabytes_a_minute()
    )
}

/// What the operator has been told of the jobs, so that only a change is printed.
#[derive(Default)]
struct Standing {
    line: String,
    overdue: BTreeSet<Name>,
    disputed: BTreeSet<Name>,
}

impl Standing {
    fn update<S: Science>(&mut self, queue: &Queue<S>, to_send: usize) {
        let overdue = BTreeSet::from_iter(queue.overdue().cloned());
        let disputed = BTreeSet::from_iter(queue.disputed().cloned());
        let Ended { done, failed, superseded, .. } = queue.ended;
        let cancelled = match superseded {
            0 => String::new(),
            jobs => format!(" Cancelled {} whose pieces were searched here.", counted(jobs, "job")),
        };
        let line = format!(
            "Jobs: {done} done, {} out, {failed} failed, {} overdue, {to_send} to send.{cancelled}",
            queue.jobs_out(),
            overdue.len(),
        );
        if line != self.line {
            output::say(&line);
        }
        warn_of(
            disputed.difference(&self.disputed),
            "a result was refused, or two differ. The next copy needs another account, which has \
             had none of this job",
        );
        warn_of(
            overdue.difference(&self.overdue),
            "the deadline has passed. If volunteers are asking for work, the next copy needs \
             another account, since none gets two copies of a job. Add one, or end the job with \
             `bin/cancel_jobs --name JOB`",
        );
        *self = Self { line, overdue, disputed };
    }
}

fn warn_of<'a>(mut jobs: impl Iterator<Item = &'a Name>, trouble: &str) {
    if let Some(first) = jobs.next() {
        let others = Some(jobs.count()).filter(|&others| others > 0);
        let others = others.map_or(String::new(), |others| format!(" and {others} more"));
        output::note(format_args!("warning: job {first}{others}: {trouble}"));
    }
}
