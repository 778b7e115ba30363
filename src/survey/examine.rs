//! The search of one unit: from its samples to the few detections that stand for its signals.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Scan;
use super::detection::Detection;
use super::merge::{Group, merge};
use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::math::Span;
use crate::multibeam::analyser::Analyser;
use crate::multibeam::chance;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::multibeam::exact::Job;
use crate::recording::{Layout, Unit};
use crate::rfi::{self, Bandpass, Course};
use crate::sah::signal::Kind;

/// The most searches of one unit. Each further one goes without the tones that filled the last.
const MOST_PASSES: usize = 4;
/// How far outside its own band a unit still answers, so that no signal falls between two.
const SEAM_HZ: f64 = 1.0;

/// What a unit gave. Search folders hold these, so a change needs a new format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub unit: Unit,
    /// False if it holds no noise.
    pub searched: bool,
    /// The candidates that noise alone would give.
    pub expected_by_chance: f64,
    /// The kinds of which it had more than could be kept.
    pub cut_short: BTreeSet<Kind>,
    pub detections: Vec<Detection>,
}

/// A unit that waits for a device.
pub struct Prepared {
    unit: Unit,
    /// The job, and the tones that were taken out of it. `None` if the unit holds no noise.
    ready: Option<(Job, Vec<Detection>)>,
}

impl Prepared {
    /// Plants, cleans, plans and smooths. The samples are never quantised.
    pub fn new(scan: &Scan, unit: Unit, samples: Option<Vec<Complex32>>) -> Result<Self> {
        let Some(mut samples) = samples else { return Ok(Self { unit, ready: None }) };
        let (layout, scene) = (&scan.layout, scan.layout.scene(unit));
        let bandpass = Bandpass::of(&samples);
        scan.plant(unit, &bandpass, &mut samples);
        // In a drift scan, what lasts no longer than a transit may be one.
        let transit = (3.0 * layout.crossing_s() * scene.sample_rate_hz) as usize;
        let seeks_transits = layout.crossing_s() < layout.times_s(unit).width();
        let least = if seeks_transits { transit.min(samples.len() * 7 / 8) } else { 0 };
        let least = least.max(samples.len() / 8);
        let ridges = rfi::clean(&mut samples, bandpass, least);
        let ready = match Job::of_scene(&scene, &samples) {
            Err(error) if error.kind() == ErrorKind::Payload => None,
            job => Some(job?),
        };
        let with_tones = |job: Job| {
            let tones =
                ridges.iter().flat_map(|ridge| Detection::of_ridge(ridge, &job, layout, unit));
            let tones = tones.collect();
            (job, tones)
        };
        Ok(Self { unit, ready: ready.map(with_tones) })
    }

    pub fn job(&self) -> Option<&Job> {
        self.ready.as_ref().map(|(job, _)| job)
    }

    /// Runs the searches. `observer` follows the first pass.
    pub fn examine(
        self,
        layout: &Layout,
        analyser: &mut Analyser,
        mut observer: &dyn Observer<Shortlist>,
    ) -> Result<Outcome> {
        let (unit, searched) = (self.unit, self.ready.is_some());
        let (cut_short, detections) = Default::default();
        let mut outcome =
            Outcome { unit, searched, expected_by_chance: 0.0, cut_short, detections };
        let Some((mut job, mut found)) = self.ready else { return Ok(outcome) };
        let own_hz = layout.own_band_hz(unit);
        outcome.expected_by_chance = chance::expected(&job.plan, &job.setup.settings)
            * (own_hz.width() / job.setup.sample_rate_hz);

        for pass in 1..=MOST_PASSES {
            let mut progress = Progress::new(Shortlist::default());
            analyser.run(&job, &mut progress, std::mem::replace(&mut observer, &()))?;
            let shortlist = progress.collector;
            let fresh =
                shortlist.sites().flat_map(|site| Detection::of_site(site, &job, layout, unit));
            let fresh = Vec::from_iter(fresh);
            outcome.cut_short = shortlist.full_cells(&job).map(|(kind, _)| kind).collect();
            let fastest = shortlist.full_cells(&job).map(|(_, drift)| drift).reduce(f64::max);
            let again = fastest.filter(|_| pass < MOST_PASSES).and_then(|fastest| {
                analyser
                    .pool()
                    .install(|| without_tones(&job, &merge(fresh.clone()), layout, unit, fastest))
            });
            found.extend(fresh);
            let Some(again) = again else { break };
            job = again?;
        }

        drop_repeats(&mut found);
        let is_own = |mark: &Detection| {
            let near = Span::around(mark.frequency_hz, 0.5 * mark.bin_hz + SEAM_HZ);
            mark.kind == Kind::Autocorr || near.gap_to(own_hz) == 0.0
        };
        let marks = merge(found).into_iter().flat_map(|group| group.marks);
        Ok(Outcome { detections: marks.filter(is_own).collect(), ..outcome })
    }
}

/// The unit with those tones notched out that can fill a cell, to be searched up to `fastest`.
/// `None` if there are no such tones.
fn without_tones(
    job: &Job,
    groups: &[Group],
    layout: &Layout,
    unit: Unit,
    fastest_hz_per_s: f64,
) -> Option<Result<Job>> {
    let [fine, coarse] = rfi::frame_lens(job.samples.len());
    let bin_hz = |frame_len: usize| job.setup.sample_rate_hz / frame_len as f64;
    let tones = Vec::from_iter(groups.iter().filter(|group| {
        group.lead.kind == Kind::Spike
            && group.lead.fft_len >= fine
            && group.merged().detections >= Shortlist::SPIKE_SITES / 2
    }));
    if tones.is_empty() {
        return None;
    }
    let mut samples = job.samples.clone();
    let (bandpass, start_s) = (Bandpass::of(&samples), layout.times_s(unit).low);
    let is_slow = |tone: &&Group| tone.line().drift_hz_per_s.abs() <= 2.0 * bin_hz(fine).powi(2);
    let (slow, fast): (Vec<_>, Vec<_>) = tones.into_iter().partition(is_slow);
    for (frame_len, tones) in [(fine, slow), (coarse, fast)] {
        let bin_hz = bin_hz(frame_len);
        let track = |tone: &&Group| {
            // As far from where it was seen as its line stays within a bin.
            let (line, seen_s) = (tone.line(), tone.times_s());
            let reach_s = bin_hz / tone.drift_error_hz_per_s();
            let [first_frame, last] = [seen_s.low - reach_s, seen_s.high + reach_s].map(|time_s| {
                (2.0 * bin_hz * (time_s - start_s).min(job.setup.duration_s())) as usize
            });
            let hz = |frame| line.at(start_s + frame as f64 * 0.5 / bin_hz) - layout.base_hz(unit);
            Course { first_frame, bins: (first_frame..=last + 1).map(|f| hz(f) / bin_hz).collect() }
        };
        rfi::notch(&mut samples, &bandpass, frame_len, &Vec::from_iter(tones.iter().map(track)));
    }
    Some(job.again(&samples, fastest_hz_per_s))
}

/// A later pass finds much of what an earlier one did.
fn drop_repeats(detections: &mut Vec<Detection>) {
    let mut seen = BTreeSet::new();
    detections.retain(|found| {
        let place = [found.time_s, found.frequency_hz, found.drift_hz_per_s].map(f64::to_bits);
        seen.insert((found.kind, found.fft_len, place))
    });
}
