//! `waterhole boinc survey` and `waterhole boinc pulses`

use std::time::Duration;

use super::common::{AppFlag, ProjectFlag};
use crate::boinc::project::{Feeder, Load, Queue, Server};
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
    project: ProjectFlag,
    #[command(flatten)]
    app: AppFlag,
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
        let server = Server::open(&self.project.root, &self.app.name)?;
        let mut machine = Machine::<S>::new(vec![Options::default()])?;
        let mut survey = survey::Survey::open(request, &machine.pool)?;
        let mut queue = Queue::open(server, &survey.folder)?;
        introduce(&survey.plan);

        let unsent = queue.unsent(&survey);
        let mut feeder = Feeder::new(&survey, &unsent, 60.0 * self.job_minutes, &machine.pool)?;
        output::say(format_args!(
            "Of {}, {} are done and {} are out.",
            counted(survey.piece_count, "piece"),
            survey.piece_count - survey.remaining.len(),
            survey.remaining.len() - unsent.len()
        ));
        if !unsent.is_empty() {
            let jobs = counted(feeder.jobs_left(), "job");
            output::say(format_args!(
                "The rest make {jobs}: about {}.",
                describe(Load::of(&survey, &unsent))
            ));
        }

        loop {
            queue.collect()?;
            let jobs_before = feeder.jobs_left();
            let sent = feeder.feed(&mut queue, 1e9 * self.queue_gb)?;
            let standing = format!("{} out, and {} to send", queue.jobs_out(), feeder.jobs_left());
            if feeder.jobs_left() < jobs_before {
                let jobs = counted(jobs_before - feeder.jobs_left(), "job");
                output::say(format_args!("Sent {jobs}: {}; {standing}.", describe(sent)));
            } else if queue.jobs_out() == 0 {
                break;
            } else if self.once {
                output::say(format_args!("Jobs: {standing}. Run this again to go on."));
                return Ok(Status::of_check(queue.failed.is_empty()));
            } else {
                std::thread::sleep(POLL);
            }
        }
        drop(feeder);

        outcome::show(&machine.conclude(&mut survey, &Bar::default())?, &survey.folder);
        if !queue.failed.is_empty() {
            output::error(format_args!(
                "{} ended without hits; run this again to send the pieces once more, or run \
                 `search` or `pulses` with the same flags to search them here",
                counted(queue.failed.len(), "job")
            ));
        }
        Ok(Status::of_check(queue.failed.is_empty()))
    }
}

fn describe(Load { cost_s, bytes }: Load) -> String {
    let minutes = cost_s / 60.0;
    let megabytes = bytes / 1e6;
    format!(
        "{minutes:.1} core-minutes in {megabytes:.1} MB, or {:.1} MB a core-minute",
        megabytes / minutes
    )
}
