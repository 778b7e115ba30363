//! `waterhole search`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::backend::BackendFlags;
use super::recording::{self, PartFlags, RecordingFlags};
use super::table::Table;
use super::{Status, output, quantity};
use crate::error::Result;
use crate::math::Span;
use crate::multibeam::analyser::Analyser;
use crate::recording::Choices;
use crate::survey::{Candidate, Catalogue, Injection, Request, Survey};
use crate::text::{counted, printable};

const STEPS_PER_UNIT: f64 = 1000.0;
const ROWS_SHOWN: usize = 10;

/// Search recordings for signals, and list one candidate for each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole search sky.cu8 -o found/ --sample-rate 2.4M --center-frequency 1420.4M
  waterhole search on.0000.raw --off off.0000.raw -o found/ --channels 12 --max-drift 100
  waterhole search sky.sigmf-meta -o check/ --inject

Run the same command again to resume an interrupted search.")]
pub struct Search {
    /// GUPPI RAW, SigMF, WAV, or bare I/Q samples
    #[arg(required = true, value_name = "RECORDING")]
    inputs: Vec<PathBuf>,
    /// The folder for candidates.json, candidates.csv and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The fastest drift to search, up and down
    #[arg(long, value_name = "HZ_PER_S", default_value_t = 4.0, value_parser = recording::max_drift)]
    max_drift: f64,
    /// Recordings of another part of the sky: what is also in them is flagged
    #[arg(long, value_name = "RECORDING", num_args = 1..)]
    off: Vec<PathBuf>,
    /// Frequencies of known interference, to be flagged, such as 1575M:1576M
    #[arg(long, value_name = "LOW:HIGH", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = quantity::hertz_span)]
    mask: Vec<Span>,
    #[command(flatten)]
    backend: BackendFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    part: PartFlags,
    #[command(flatten)]
    injection: InjectionFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring the sensitivity")]
struct InjectionFlags {
    /// Plant tones in the data, and report which come back
    #[arg(long)]
    inject: bool,
    /// The tones at each strength and drift rate
    #[arg(long, value_name = "N", requires = "inject", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    inject_count: u16,
    /// Their power over that of the noise in 1 Hz
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(default_value = "1,1.5,2,3,5,8", value_parser = |text: &str| quantity::number(text, 1e-3..=1e9))]
    inject_strengths: Vec<f64>,
    /// Their drift rates [default: those of 0,1,10,100 within --max-drift]
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(value_parser = recording::max_drift)]
    inject_drifts: Option<Vec<f64>>,
}

impl InjectionFlags {
    fn injection(self, max_drift: f64) -> Option<Injection> {
        let usual =
            || [0.0, 1.0, 10.0, 100.0].into_iter().filter(|&drift| drift <= max_drift).collect();
        let ascending = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        self.inject.then(|| Injection {
            count: self.inject_count.into(),
            strengths: ascending(self.inject_strengths),
            drifts_hz_per_s: ascending(self.inject_drifts.unwrap_or_else(usual)),
        })
    }
}

impl Search {
    pub(super) fn run(self) -> Result<Status> {
        let start = Instant::now();
        let mut survey = Survey::open(Request {
            on: self.inputs,
            off: self.off,
            hints: self.recording.hints(),
            choices: Choices { short_last_unit: true, ..self.part.choices(self.max_drift) },
            masks: self.mask,
            injection: self.injection.injection(self.max_drift),
            folder: self.output.clone(),
        })?;
        for scan in &survey.scans {
            recording::introduce(&scan.layout);
            output::say("");
        }

        let options = self.backend.options();
        let pool = options.pool()?;
        let (remaining, all) = survey.units();
        if remaining < all {
            output::say(format_args!("Resuming: {} of {all} units are done.", all - remaining));
        }
        if remaining > 0 {
            let mut analyser = Analyser::with_pool(&options, &pool)?;
            let (units, time) = (counted(remaining, "unit"), survey.forecast(&mut analyser)?);
            output::say(format_args!(
                "Searching {units} out to ±{} Hz/s on {analyser}. That will take about {}.",
                self.max_drift,
                roughly(time)
            ));
            let bar = output::progress_bar((remaining as f64 * STEPS_PER_UNIT) as u64);
            let searched =
                survey.run(&mut analyser, &|done| bar.set_position((done * STEPS_PER_UNIT) as u64));
            bar.finish_and_clear();
            searched?;
        }

        summarise(&survey.publish(&pool)?);
        output::say(format_args!(
            "\nWrote {} to {} in {}.",
            Survey::FILES.join(", "),
            printable(&self.output.to_string_lossy()),
            roughly(start.elapsed())
        ));
        Ok(Status::Success)
    }
}

fn summarise(catalogue: &Catalogue) {
    let headings = [">Rank", "Kind", ">Frequency (Hz)", ">Drift (Hz/s)", ">Significance", "Flags"];
    let row = |candidate: &Candidate| {
        vec![
            candidate.rank.to_string(),
            candidate.kind.to_string(),
            format!("{:.2}", candidate.frequency_hz),
            format!("{:+.4}", candidate.drift_hz_per_s),
            format!("{:.1}", candidate.significance),
            candidate.flag_words(),
        ]
    };
    if !catalogue.candidates.is_empty() {
        let rows = catalogue.candidates.iter().take(ROWS_SHOWN).map(row);
        output::say(format_args!("\n{}", Table::new(&headings, rows)));
    }
    output::say(format_args!("\n{}", catalogue.headline()));
    if let Some((headings, rows)) = catalogue.recovery_table() {
        let headings = Vec::from_iter(headings.iter().map(|heading| format!(">{heading}")));
        let table = Table::new(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
        output::say(format_args!("\nPlanted tones that came back:\n{table}"));
    }
    recording::warn(&catalogue.caveats());
}

fn roughly(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..100.0 => format!("{} s", seconds.ceil()),
        seconds @ ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        seconds => format!("{:.1} hours", seconds / 3600.0),
    }
}
