//! `waterhole campaign`

use std::path::PathBuf;

use super::outcome::{Bar, show_table};
use super::share::MachineFlags;
use super::survey::SettingFlags;
use super::{Status, output, quantity, recording};
use crate::campaign::{self, Distances, Group, LeftOut, NAMES, Sorted};
use crate::error::Result;
use crate::survey::Shard;
use crate::text::{counted, printable};

/// The events that the terminal shows.
const SHOWN: usize = 10;

/// Sort many scans into cadences, search them for tones, and judge them together
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole campaign scans/ -o found/ --dry-run
  waterhole campaign scans/ -o found/ --sefd 10 --targets stars.csv
  waterhole campaign scans/ -o found/ --shard $SLURM_ARRAY_TASK_ID/20
  waterhole campaign -o found/        sum up what has been searched, with no recordings

Run the same command again to resume, or to take in new files.")]
pub struct Campaign {
    /// Show how the files would be grouped, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Search one share of the cadences, counted from 0, such as 3/8, and do not sum up
    #[arg(long, value_name = "I/N", value_parser = quantity::shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    flags: CampaignFlags,
}

#[derive(clap::Args)]
pub struct CampaignFlags {
    /// Recordings, and folders that hold them at any depth
    #[arg(value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// The folder for campaign.json, report.html, the tables, and a search folder for each cadence
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A table with the columns name and distance_pc, for limits on a transmitter's power
    #[arg(long, value_name = "CSV", requires = "sefd")]
    targets: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    settings: SettingFlags,
}

impl CampaignFlags {
    pub(super) fn campaign(self) -> Result<(campaign::Campaign, MachineFlags)> {
        let usual = self.settings.request(Vec::new(), self.output)?;
        let distances =
            self.targets.as_deref().map(Distances::read).transpose()?.unwrap_or_default();
        Ok((campaign::Campaign { paths: self.inputs, usual, distances }, self.machine))
    }
}

impl Campaign {
    pub(super) fn run(self) -> Result<Status> {
        let (mut campaign, machine) = self.flags.campaign()?;
        if self.dry_run {
            show_groups(&campaign.sort()?);
            return Ok(Status::Success);
        }
        campaign.usual.shard = self.shard.unwrap_or(Shard::WHOLE);
        let mut machine = machine.machine()?;
        let told =
            &mut |done, all, news| output::say(printable(&format!("{done} of {all}, {news}")));
        let sorted = campaign.search(&mut machine, &Bar::default(), told)?;
        if let Some(Shard { index, count }) = self.shard {
            warn(&sorted.left_out);
            output::say(format_args!(
                "Shard {index} of {count} is done: the same command without --shard sums up."
            ));
            return Ok(Status::Success);
        }

        let (summary, _) = campaign.sum_up(sorted, &machine.pool)?;
        warn(&summary.left_out);
        let mut events = summary.table_of_events();
        events.rows.truncate(SHOWN);
        if !events.rows.is_empty() {
            show_table(&events);
        }
        output::say(format_args!("\n{}\n{}\n", summary.verdict, summary.reach().join("\n")));
        let place = campaign.usual.folder.path.display();
        output::say(printable(&format!("Wrote {} to {place}.", NAMES.join(", "))));
        Ok(Status::Success)
    }
}

fn show_groups(Sorted { groups, left_out }: &Sorted) {
    for Group { name, target, scans } in groups {
        output::say(printable(&format!("{name}: {target}, in {}", counted(scans.len(), "scan"))));
        for scan in scans {
            output::say(printable(&format!(
                "  {}  {}",
                scan.path.display(),
                scan.observation.target
            )));
        }
    }
    warn(left_out);
}

fn warn(left_out: &[LeftOut]) {
    recording::warn(&Vec::from_iter(left_out.iter().map(LeftOut::to_string)));
}
