//! The flags that the subcommands of `waterhole boinc` share.

use std::path::PathBuf;
use std::time::Duration;

use crate::boinc::Name;
use crate::boinc::project::{Replication, Server};
use crate::cli::quantity;
use crate::error::Result;
use crate::units::SECONDS_PER_DAY;

#[derive(clap::Args)]
pub struct AppFlag {
    /// The project's name for the app
    #[arg(long = "app", id = "app", value_name = "NAME", default_value = "setiathome_v8")]
    pub name: Name,
}

/// A project, and how it hands out jobs.
#[derive(clap::Args)]
pub struct ProjectFlags {
    /// The root of the project on its server
    #[arg(long = "project", value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
    #[command(flatten)]
    pub app: AppFlag,
    /// The project's active accounts. A job fails once they, or 10 of them, have tried it in vain
    /// [default: one more than the quorum]
    #[arg(long, value_name = "N")]
    accounts: Option<u32>,
    /// The results of a job that must agree
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=i64::from(Replication::MOST_COPIES)))]
    quorum: u32,
    /// The time that a volunteer has for a task
    #[arg(long, value_name = "DAYS", default_value_t = 7.0)]
    #[arg(value_parser = |text: &str| quantity::number(text, 0.001..=365.0))]
    deadline_days: f64,
}

impl ProjectFlags {
    pub fn replication(&self) -> Result<Replication> {
        let deadline = Duration::from_secs_f64(self.deadline_days * SECONDS_PER_DAY);
        Replication::new(self.quorum, self.accounts.unwrap_or(self.quorum + 1), deadline)
    }

    pub fn server(&self) -> Result<Server> {
        Server::open(&self.root, &self.app.name, self.replication()?)
    }
}
