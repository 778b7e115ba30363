//! What `run` shows while it works: a bar on a terminal, and a line for each signal and error.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use indicatif::ProgressBar;

use crate::batch::{Outcome, Summary, Task, Watcher};
use crate::cli::{interrupt, output};
use crate::multibeam::exact::Finding;
use crate::text::printable;

const STEPS_PER_UNIT: u64 = 10_000;

pub struct Progress<'a> {
    tasks: &'a [Task],
    quiet: bool,
    bar: ProgressBar,
    /// For each task in hand, the signals and the steps that have been shown.
    shown: Mutex<HashMap<usize, (usize, u64)>>,
}

impl<'a> Progress<'a> {
    pub fn new(tasks: &'a [Task], quiet: bool) -> Self {
        let bar = output::progress_bar(tasks.len() as u64 * STEPS_PER_UNIT);
        Self { tasks, quiet, bar, shown: Mutex::default() }
    }

    fn shown(&self) -> MutexGuard<'_, HashMap<usize, (usize, u64)>> {
        self.shown.lock().expect("no holder of the lock panics")
    }
}

impl Watcher for Progress<'_> {
    fn proceed(&self) -> bool {
        !interrupt::requested()
    }

    fn advanced(&self, task: usize, reported: &[Finding], fraction: f64) {
        let steps = (fraction * STEPS_PER_UNIT as f64) as u64;
        // A search that starts over passes what has been shown of it again.
        let (signals_shown, steps_shown) = {
            let mut all = self.shown();
            let shown = all.entry(task).or_default();
            std::mem::replace(shown, (shown.0.max(reported.len()), shown.1.max(steps)))
        };
        let name = printable(&self.tasks[task].name.to_string_lossy());
        for finding in reported.iter().skip(signals_shown).filter(|_| !self.quiet) {
            output::note(format_args!("{name}: {}", describe(finding)));
        }
        if self.tasks.len() > 1 {
            self.bar.set_message(format!("unit {} of {}", task + 1, self.tasks.len()));
        }
        self.bar.inc(steps.saturating_sub(steps_shown));
    }

    fn finished(&self, task: usize, outcome: &Outcome) {
        // Work that was not done must not count towards the pace.
        let (_, steps_shown) = self.shown().remove(&task).unwrap_or_default();
        self.bar.dec_length(STEPS_PER_UNIT.saturating_sub(steps_shown));
        if let Err(error) | Ok(Summary { standing: Some(Err(error)), .. }) = outcome {
            output::error(error);
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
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
