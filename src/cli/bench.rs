//! `waterhole bench`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use indicatif::ProgressBar;
use serde::Serialize;

use super::backend::BackendFlags;
use super::table::Table;
use super::{Status, output};
use crate::batch::Paths;
use crate::bench::{self, Case, Check, Measurement};
use crate::error::Result;
use crate::multibeam::engine::{Observer, Progress, Tally};
use crate::multibeam::screen::Stage;

/// Time a backend on whole units, and check its results
#[derive(clap::Args)]
#[command(after_help = "\
The ratio is the time over that of \"rustfft alone\": the plan's forward transforms and nothing else,
on one thread. The CPU time and the time by stage are summed over threads.

Examples:
  waterhole bench
  waterhole bench --backend cpu --threads 1 --size 0.05 --repeat 3
  waterhole bench units/ --reference stock/ --json")]
pub struct Bench {
    /// Work units, and folders of them [default: three generated units]
    #[arg(value_name = "WU")]
    inputs: Vec<PathBuf>,
    /// Compare each result with the one of its NAME in this folder
    #[arg(long, value_name = "DIR", requires = "inputs")]
    reference: Option<PathBuf>,
    /// The generated units' range of drift rates, as a share of a full unit's
    #[arg(long, value_name = "SHARE", default_value_t = 1.0, value_parser = share, conflicts_with = "inputs")]
    size: f64,
    /// Run each unit this many times, and keep the best
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Answer in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: BackendFlags,
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=10.0).contains(share))
        .ok_or("not a number from 0 to 10")
}

#[derive(Serialize)]
struct Answer {
    backend: String,
    processor: String,
    units: Vec<Unit>,
    units_per_hour: f64,
}

#[derive(Serialize)]
struct Unit {
    name: String,
    pairs: usize,
    seconds: f64,
    cpu_seconds: f64,
    rustfft_alone_seconds: f64,
    ratio: f64,
    stage_seconds: BTreeMap<&'static str, f64>,
    confirmed_sites: usize,
    check: Check,
}

impl Bench {
    pub(super) fn run(self) -> Result<Status> {
        let paths =
            Paths { inputs: &self.inputs, output: None, reference: self.reference.as_deref() };
        let files = paths.units()?;
        let references = paths.references(&files)?;
        let given = files
            .iter()
            .zip(&references)
            .map(|(unit, reference)| Case::open(unit, reference.as_deref()));
        let generated = Case::GENERATED.into_iter().filter(|_| files.is_empty());
        let cases = given.chain(generated.map(|kind| Case::generate(kind, self.size)));

        let mut bench = bench::Bench::new(self.backend.options())?;
        let measure = |case: Result<Case>| {
            let case = case?;
            let bar =
                Bar(output::progress_bar(Bar::STEPS)
                    .with_message(crate::text::printable(&case.name)));
            let measurement = bench.measure(&case, self.repeat, &bar);
            bar.0.finish_and_clear();
            Ok(Unit::new(&case.name, &measurement.map_err(|error| error.about(&case.name))?))
        };
        let units: Vec<Unit> = cases.map(measure).collect::<Result<_>>()?;
        let hours = units.iter().map(|unit| unit.seconds).sum::<f64>() / 3600.0;
        let answer = Answer {
            backend: bench.analyser.to_string(),
            processor: bench::processor_name(),
            units_per_hour: units.len() as f64 / hours,
            units,
        };
        if self.json {
            output::json(&answer)
        } else {
            answer.print()
        }
        Ok(Status::of_check(answer.units.iter().all(|unit| unit.check.passed())))
    }
}

impl Unit {
    fn new(name: &str, measurement: &Measurement) -> Self {
        let Measurement { pairs, time, cpu_time, baseline, stages, confirmed, check } =
            *measurement;
        Self {
            name: name.into(),
            pairs,
            seconds: time.as_secs_f64(),
            cpu_seconds: cpu_time.as_secs_f64(),
            rustfft_alone_seconds: baseline.as_secs_f64(),
            ratio: time.div_duration_f64(baseline),
            stage_seconds: Stage::ALL
                .map(|stage| (stage.name(), stages[stage].as_secs_f64()))
                .into(),
            confirmed_sites: confirmed,
            check,
        }
    }
}

impl Answer {
    fn print(&self) {
        let seconds = |seconds: f64| format!("{seconds:.3} s");
        let totals = self.units.iter().map(|unit| {
            let [time, cpu_time, baseline] =
                [unit.seconds, unit.cpu_seconds, unit.rustfft_alone_seconds].map(seconds);
            let ratio = format!("{:.3}", unit.ratio);
            vec![
                unit.name.clone(),
                unit.pairs.to_string(),
                time,
                cpu_time,
                baseline,
                ratio,
                unit.check.to_string(),
            ]
        });
        output::say(Table::new(
            &["Unit", ">Pairs", ">Time", ">CPU time", ">rustfft alone", ">Ratio", "Check"],
            totals,
        ));

        let stages = Stage::ALL.map(|stage| format!(">{}", stage.name()));
        let headings: Vec<_> =
            std::iter::once("By stage").chain(stages.iter().map(String::as_str)).collect();
        let by_stage = self.units.iter().map(|unit| {
            let times = Stage::ALL.map(|stage| seconds(unit.stage_seconds[stage.name()]));
            std::iter::once(unit.name.clone()).chain(times).collect()
        });
        output::say(format_args!("\n{}\n", Table::new(&headings, by_stage)));
        output::say(Table::of_facts([
            ("Backend", self.backend.clone()),
            ("Processor", self.processor.clone()),
            ("Units an hour", format!("{:.1}, of this size", self.units_per_hour)),
        ]));
    }
}

/// The progress of the run in hand.
struct Bar(ProgressBar);

impl Bar {
    const STEPS: u64 = 1000;
}

impl Observer<Tally> for Bar {
    fn advanced(&self, _: &Progress<Tally>, fraction: f64) -> Result<()> {
        self.0.set_position((fraction * Self::STEPS as f64) as u64);
        Ok(())
    }
}
