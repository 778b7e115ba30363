//! `waterhole campaign`

use std::path::PathBuf;

use super::outcome::{Bar, show_table};
use super::share::MachineFlags;
use super::survey::SettingFlags;
use super::{Status, output, quantity, recording};
use crate::campaign::{self, Distances, Group, Known, LeftOut, Output, Summary};
use crate::error::{ErrorKind, Result};
use crate::narrowband::{Narrowband, Settings};
use crate::sky::Site;
use crate::survey::{Machine, Request, Shard, Survey};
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
    /// Recordings, and folders that hold them at any depth
    #[arg(value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// The folder for campaign.json, report.html, the tables, and a search folder for each cadence
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Show how the files would be grouped, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// A table with the columns name and distance_pc, for limits on a transmitter's power
    #[arg(long, value_name = "CSV", requires = "sefd")]
    targets: Option<PathBuf>,
    /// Where the telescope stands, in degrees north and east, or its name [default: as the header says]
    #[arg(long, value_name = "LAT,LON[,HEIGHT]", allow_hyphen_values = true)]
    site: Option<Site>,
    /// Search one share of the cadences, counted from 0, such as 3/8, and do not sum up
    #[arg(long, value_name = "I/N", value_parser = quantity::shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

impl Campaign {
    pub(super) fn run(self) -> Result<Status> {
        let usual = self.settings.request(Vec::new(), self.output.clone())?;
        let distances =
            self.targets.as_deref().map(Distances::read).transpose()?.unwrap_or_default();
        let (groups, mut left_out) = campaign::sort(&self.inputs, &self.output, &usual.hints)?;
        if self.dry_run {
            for Group { name, target, scans } in &groups {
                output::say(printable(&format!(
                    "{name}: {target}, in {}",
                    counted(scans.len(), "scan")
                )));
                for scan in scans {
                    output::say(printable(&format!(
                        "  {}  {}",
                        scan.path.display(),
                        scan.observation.target
                    )));
                }
            }
            warn(&left_out);
            return Ok(Status::Success);
        }

        let folder = Output::reserve(&self.output)?;
        let mut machine = self.machine.machine::<Narrowband>()?;
        let Shard { index, count } = self.shard.unwrap_or(Shard::WHOLE);
        let ours = Vec::from_iter(groups.iter().skip(index).step_by(count));
        let mut had_voltages = false;
        for (group, number) in ours.iter().zip(1..) {
            // The devices were made ready for the searches that the last cadence needed.
            let has_voltages = group.scans[0].observation.shape.resolution.is_none();
            if std::mem::replace(&mut had_voltages, has_voltages) != has_voltages {
                machine.searchers.clear();
            }
            match search(group, folder.folder_of(group), &usual, &mut machine) {
                Ok(news) => output::say(printable(&format!(
                    "{number} of {}, {}: {news}",
                    ours.len(),
                    group.name
                ))),
                Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Read) => {
                    left_out
                        .extend(group.scans.iter().map(|scan| LeftOut::new(&scan.path, &error)));
                }
                Err(error) => return Err(error),
            }
        }
        if self.shard.is_some() {
            warn(&left_out);
            output::say(format_args!(
                "Shard {index} of {count} is done: the same command without --shard sums up."
            ));
            return Ok(Status::Success);
        }

        let known = Known { site: self.site, sefd_jy: usual.settings.scope.sefd_jy, distances };
        let summary =
            machine.pool.install(|| Summary::new(&self.output, &groups, &known, left_out))?;
        let files = machine.pool.install(|| folder.write(&summary))?;
        warn(&summary.left_out);
        let mut events = summary.table_of_events();
        events.rows.truncate(SHOWN);
        if !events.rows.is_empty() {
            show_table(&events);
        }
        output::say(format_args!("\n{}\n{}\n", summary.verdict, summary.reach().join("\n")));
        output::say(printable(&format!(
            "Wrote {} to {}.",
            files.join(", "),
            self.output.display()
        )));
        Ok(Status::Success)
    }
}

/// Searches what remains of one cadence, and says what it has.
fn search(
    group: &Group,
    folder: PathBuf,
    usual: &Request<Settings>,
    machine: &mut Machine<Narrowband>,
) -> Result<String> {
    let mut settings = usual.settings.clone();
    settings.scope.is_cadence = group.scans.len() > 1;
    let paths = group.scans.iter().map(|scan| scan.path.clone()).collect();
    let request = Request {
        hints: usual.hints.clone(),
        choices: usual.choices.clone(),
        ..Request::new(paths, settings, folder)
    };
    let mut survey = Survey::open(&request, &machine.pool)?;
    let searched = counted(survey.remaining.len(), "piece");
    machine.search(&mut survey, &Bar::default())?;
    Ok(format!(
        "searched {searched}. {}",
        machine.conclude(&mut survey, &Bar::default())?.verdict.count
    ))
}

fn warn(left_out: &[LeftOut]) {
    recording::warn(&Vec::from_iter(
        left_out.iter().map(|LeftOut { file, why }| format!("left out {file}: {why}")),
    ));
}
