//! What the captures' counts and times say of the samples between them.

use jiff::{SignedDuration, Timestamp};

use super::metadata::Capture;
use crate::error::Result;
use crate::recording::formats::timeline;

/// Times may always be off by so much.
const LEAST_JITTER_S: f64 = 1e-3;
/// A greater step back is a clock being set, and says nothing of its jitter.
const MOST_JITTER_S: f64 = 0.25;
/// How far the rates of the host's clock and the receiver's may differ.
const CLOCK_DRIFT: f64 = 2e-4;

pub struct Clock {
    /// The time of the first sample.
    pub start: Option<Timestamp>,
    /// The samples that are missing before each capture. It is negative where time goes back.
    pub jumps: Vec<f64>,
    /// The fields that show those jumps.
    pub evidence: &'static str,
}

/// A capture that has a time.
struct Stamp {
    capture: usize,
    time: Timestamp,
    /// Since the first capture, by the count of samples.
    counted_s: f64,
}

impl Clock {
    pub fn read(
        captures: &[Capture],
        rate_hz: Option<f64>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        // A missing `core:global_index` equals `core:sample_start`.
        let sent = |capture: &Capture| i128::from(capture.global_index.unwrap_or(capture.index));
        let lost = |capture: &Capture| sent(capture) - i128::from(capture.index);
        let steps =
            captures.array_windows().map(|[before, next]| (lost(next) - lost(before)) as f64);
        let jumps = Vec::from_iter([0.0].into_iter().chain(steps));
        let mut clock = Self { start: None, jumps, evidence: "core:global_index" };

        let mut stamps = Vec::new();
        for (index, capture) in captures.iter().enumerate() {
            let samples = (sent(capture) - sent(&captures[0])) as f64;
            let counted_s = rate_hz.map_or(0.0, |rate_hz| samples / rate_hz);
            stamps.extend(capture.time()?.map(|time| Stamp { capture: index, time, counted_s }));
        }
        clock.start = stamps.first().and_then(|first| {
            first.time.checked_sub(SignedDuration::try_from_secs_f64(first.counted_s).ok()?).ok()
        });
        if let (Some(rate_hz), [_, _, ..]) = (rate_hz, &stamps[..]) {
            let are_rounded = !captures.iter().any(Capture::has_fine_time);
            clock.follow(&stamps, are_rounded, rate_hz, warnings);
        }
        Ok(clock)
    }

    /// Adds the jumps that only the times show.
    fn follow(
        &mut self,
        stamps: &[Stamp],
        are_rounded: bool,
        rate_hz: f64,
        warnings: &mut Vec<String>,
    ) {
        let late_s = |stamp: &Stamp| {
            stamp.time.duration_since(stamps[0].time).as_secs_f64() - stamp.counted_s
        };
        let lateness_s = Vec::from_iter(stamps.iter().map(late_s));
        let slack_s = slack_s(&lateness_s, are_rounded, warnings);
        let tolerance_s = |index: usize| {
            let interval_s = stamps[index].counted_s - stamps[index.saturating_sub(1)].counted_s;
            slack_s + CLOCK_DRIFT * interval_s.abs()
        };
        let is_counted = self.jumps.iter().any(|&jump| jump != 0.0);
        for (stamp, jump_s) in stamps.iter().zip(timeline::jumps(&lateness_s, tolerance_s)) {
            if jump_s != 0.0 {
                self.jumps[stamp.capture] += jump_s * rate_hz;
                self.evidence = if is_counted {
                    "core:global_index and core:datetime"
                } else {
                    "core:datetime"
                };
            }
        }
    }
}

/// How far a time may be off with no sample lost. Lost samples only ever make the times later, so
/// steps both ways measure the jitter of a host's clock. Times in whole seconds have been rounded.
fn slack_s(lateness_s: &[f64], are_rounded: bool, warnings: &mut Vec<String>) -> f64 {
    let steps_s = || lateness_s.array_windows().map(|[before, next]| next - before);
    let jitter_s =
        steps_s().map(|step| -step).filter(|&back| back < MOST_JITTER_S).fold(0.0, f64::max);
    let (slack_s, cause) = if are_rounded && steps_s().any(|step| step.abs() > LEAST_JITTER_S) {
        (0.99, "is in whole seconds")
    } else if jitter_s > LEAST_JITTER_S && steps_s().any(|step| step > LEAST_JITTER_S) {
        (3.0 * jitter_s, "jitters, as a host's clock does")
    } else {
        return LEAST_JITTER_S;
    };
    warnings
        .push(format!("core:datetime {cause}, so it cannot show a gap of under {slack_s:.3} s"));
    slack_s
}
