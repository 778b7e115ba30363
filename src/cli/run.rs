//! `waterhole run`

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};

use super::backend::BackendFlags;
use super::{Status, output};
use crate::analyser::Analyser;
use crate::engine::{Observer, Progress, Tally};
use crate::error::Result;
use crate::search::Finding;
use crate::signal::Kind;
use crate::workunit::WorkUnit;

/// Analyse a work unit
#[derive(clap::Args)]
pub struct Run {
    /// The work unit
    unit: PathBuf,
    /// The result file [default: NAME.result.sah]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendFlags,
}

impl Run {
    pub(super) fn run(self) -> Result<Status> {
        let start = Instant::now();
        let unit = WorkUnit::open(&self.unit)?;
        let mut analyser = Analyser::new(&self.backend.options())?;
        let job = analyser.prepare(&unit).map_err(|error| error.in_file(&self.unit))?;
        let (mut progress, display) = (Progress::new(Tally::default()), Display::new());
        analyser.run(&job, &mut progress, &display)?;
        display.bar.finish_and_clear();

        let analysis = progress.collector.analysis(&job);
        let name = PathBuf::from(self.unit.file_name().unwrap_or_default());
        let path = self.output.unwrap_or_else(|| name.with_extension("result.sah"));
        analysis.save(&unit, &path)?;
        let counts = Kind::ALL.map(|kind| format!("{} {kind}", analysis.count(kind))).join(", ");
        let overflow = if analysis.overflowed { " (overflow)" } else { "" };
        let seconds = start.elapsed().as_secs_f64();
        output::say(format_args!(
            "{}: {counts}{overflow} in {seconds:.2} s on {analyser}",
            path.display()
        ));
        Ok(Status::Success)
    }
}

/// A bar on a terminal, and a line for each signal.
struct Display {
    bar: ProgressBar,
    shown: AtomicUsize,
}

impl Display {
    const STEPS: u64 = 10_000;

    fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left")
            .expect("the template is valid");
        Self { bar: ProgressBar::new(Self::STEPS).with_style(style), shown: AtomicUsize::new(0) }
    }
}

impl Observer<Tally> for Display {
    fn advanced(&self, progress: &Progress<Tally>, fraction: f64) -> Result<()> {
        let reported = &progress.collector.reported;
        for finding in &reported[self.shown.swap(reported.len(), Ordering::Relaxed)..] {
            self.bar.suspend(|| output::note(describe(finding)));
        }
        self.bar.set_position((fraction * Self::STEPS as f64) as u64);
        Ok(())
    }
}

fn describe(Finding { signal, offset_s, .. }: &Finding) -> String {
    format!(
        "{:<8} power {:>8.3} at {offset_s:>6.2} s, {:.3} Hz, {:>+9.4} Hz/s, FFT length {}",
        signal.kind(),
        signal.peak_power,
        signal.detection_frequency_hz,
        signal.drift_hz_per_s,
        signal.fft_len
    )
}
