//! The MultiBeam search of a piece: from each polarisation's samples to the few detections that
//! stand for its signals.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use super::analysers::Analysers;
use super::unit::Unit;
use crate::compute::stop::{self, Advanced};
use crate::error::{ErrorKind, Result};
use crate::math::{Complex32, Span};
use crate::multibeam::chance;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::multibeam::exact::Job;
use crate::narrowband::algorithm::Piece;
use crate::narrowband::algorithm::{MultiBeamSettings, faintest_spike};
use crate::narrowband::detection::{Detection, SignalKind};
use crate::narrowband::findings::{Findings, Reason, Shortfall};
use crate::narrowband::merge::{Cluster, cluster};
use crate::recording::Voltages;
use crate::rfi::{self, Bandpass, Course, Lasting};

/// The most searches of one polarisation. Each further one goes without the tones that filled the last.
const MOST_ROUNDS: usize = 4;

pub fn search(
    piece: &Piece,
    voltages: &Voltages,
    settings: &MultiBeamSettings,
    analysers: &Analysers,
    advanced: Advanced,
    hits: &mut Findings,
) -> Result<()> {
    let slot = &piece.pass.slot;
    let scene = settings.scene(slot);
    let count = slot.polarisations.len() as f64;
    let stop = analysers.compute.pool.install(stop::request);
    let mut found = Vec::new();
    for (index, samples) in voltages.polarisations.iter().enumerate() {
        let polarisation = slot.polarisations[index];
        let unit = Unit { rectangle: piece.rectangle(), polarisation, scene };
        let seed = piece.seed(polarisation);
        let prepared = analysers.compute.pool.install(|| prepare(&unit, samples, seed))?;
        let Some((job, notched)) = prepared else {
            hits.shortfalls.push(piece.pass.search.algorithm.silent(polarisation));
            continue;
        };
        let own_share = unit.rectangle.own_hz.width() / unit.rectangle.width_hz;
        hits.expected_by_chance += own_share * chance::expected(&job.plan, &job.setup.settings);
        hits.faintest_strength = Some(faintest_spike(slot));
        // The drift is taken out of the voltages, and so costs nothing until it outruns the longest spectra.
        let chirps = &job.setup.settings.chirps;
        let [slow, fast] = [0, chirps.len() - 1].map(|range| chirps[range].lengths.ilog2());
        hits.faintest_fast_strength = Some(faintest_spike(slot) * f64::from(1 << (slow - fast)));

        let relay =
            Relay { advanced: &|share| advanced((index as f64 + share) / count), stop: &stop };
        let (detections, kinds) = search_in_rounds(&unit, job, analysers, &relay, seed)?;
        found.extend(notched);
        found.extend(detections);
        if !kinds.is_empty() {
            hits.shortfalls.push(Shortfall { polarisation, kinds, reason: Reason::Crowded });
        }
    }

    let marks = cluster(found).into_iter().flat_map(|cluster| cluster.marks);
    hits.detections = marks.filter(|mark| mark.lies_in(piece.answers_for_hz())).collect();
    let notches = hits.detections.iter().filter(|detection| detection.notched);
    hits.blanked_hz =
        Span::unite(notches.map(|tone| tone.frequencies_hz().widened(2.0 * tone.bin_hz)));
    Ok(())
}

/// Cleans, plans and smooths. Gives the job and the tones that were taken out of it, or `None` if
/// the samples hold no noise.
fn prepare(unit: &Unit, samples: &[Complex32], seed: u64) -> Result<Option<(Job, Vec<Detection>)>> {
    if samples.iter().all(|&sample| sample == Complex32::ZERO) {
        return Ok(None);
    }
    // In a drift scan, what lasts no longer than a transit may be one.
    let crossing_s = unit.scene.beam_crossing_s.filter(|&s| s < unit.rectangle.times_s.width());
    let transit = crossing_s.map_or(0, |s| (3.0 * s * unit.scene.sample_rate_hz) as usize);
    let loud = transit.min(samples.len() * 7 / 8);
    let lasting = Lasting { faint: loud.max(samples.len() / 8), loud };

    let mut samples = samples.to_vec();
    let bandpass = Bandpass::of(&samples);
    let ridges = rfi::clean(&mut samples, bandpass, lasting, seed);
    let job = match Job::of_scene(&unit.scene, &samples) {
        Err(error) if error.kind() == ErrorKind::Payload => return Ok(None),
        job => job?,
    };
    let notched = ridges.iter().flat_map(|ridge| unit.along_ridge(ridge, &job)).collect();
    Ok(Some((job, notched)))
}

/// Gives the detections, and the kinds of which there were more than could be kept. `observer`
/// follows the first round.
fn search_in_rounds(
    unit: &Unit,
    mut job: Job,
    analysers: &Analysers,
    mut observer: &dyn Observer<Shortlist>,
    seed: u64,
) -> Result<(Vec<Detection>, BTreeSet<SignalKind>)> {
    let mut found = Vec::new();
    for round in 1.. {
        let mut progress = Progress::new(Shortlist::default());
        analysers.with_one(|analyser| analyser.run(&job, &mut progress, observer))?;
        observer = &();
        let shortlist = progress.collector;
        let fresh = Vec::from_iter(shortlist.sites().flat_map(|site| unit.at_site(site, &job)));
        found.extend(fresh.iter().cloned());

        let fastest = shortlist.full_cells(&job).map(|(_, drift)| drift).reduce(f64::max);
        let again = fastest.filter(|_| round < MOST_ROUNDS).and_then(|fastest| {
            analysers.compute.pool.install(|| {
                let samples = without_tones(unit, &job, &cluster(fresh), seed + round as u64)?;
                Some(job.again(&samples, fastest))
            })
        });
        match again {
            Some(again) => job = again?,
            None => {
                drop_repeats(&mut found);
                return Ok((
                    found,
                    shortlist.full_cells(&job).map(|(kind, _)| kind.into()).collect(),
                ));
            }
        }
    }
    unreachable!("the last round returns")
}

/// The job's samples with those tones notched out that can fill a cell. `None` if there are none.
fn without_tones(
    unit: &Unit,
    job: &Job,
    clusters: &[Cluster],
    seed: u64,
) -> Option<Vec<Complex32>> {
    let [fine, coarse] = rfi::frame_lens(job.samples.len());
    let bin_hz = |frame_len: usize| unit.rectangle.width_hz / frame_len as f64;
    let tones = Vec::from_iter(clusters.iter().filter(|cluster| {
        cluster.lead.kind == SignalKind::Spike
            && cluster.lead.fft_len >= fine
            && cluster.merged().detections >= Shortlist::SPIKE_SITES / 2
    }));
    if tones.is_empty() {
        return None;
    }
    let mut samples = job.samples.clone();
    let bandpass = Bandpass::of(&samples);
    let times_s = unit.rectangle.times_s;
    let is_slow = |tone: &&Cluster| tone.line().drift_hz_per_s.abs() <= 2.0 * bin_hz(fine).powi(2);
    let (slow, fast): (Vec<_>, Vec<_>) = tones.into_iter().partition(is_slow);
    for (frame_len, tones) in [(fine, slow), (coarse, fast)] {
        let bin_hz = bin_hz(frame_len);
        let frame_s = 0.5 / bin_hz;
        let course = |tone: &&Cluster| {
            // As far from where it was seen as its line stays within a bin.
            let Span { low, high } = tone.times_s().widened(bin_hz / tone.drift_error_hz_per_s());
            let [first_frame, last] = [low, high]
                .map(|time_s| ((time_s.min(times_s.high) - times_s.low) / frame_s) as usize);
            let line = tone.line();
            let hz =
                |frame| line.at(times_s.low + frame as f64 * frame_s) - unit.rectangle.middle_hz;
            Course { first_frame, bins: (first_frame..=last + 1).map(|f| hz(f) / bin_hz).collect() }
        };
        let courses = Vec::from_iter(tones.iter().map(course));
        rfi::notch(&mut samples, &bandpass, frame_len, &courses, seed ^ frame_len as u64);
    }
    Some(samples)
}

/// A later round finds much of what an earlier one did.
fn drop_repeats(detections: &mut Vec<Detection>) {
    let mut seen = BTreeSet::new();
    detections.retain(|found| {
        let place = [found.time_s, found.frequency_hz, found.drift_hz_per_s].map(f64::to_bits);
        seen.insert((found.kind, found.fft_len, place))
    });
}

struct Relay<'a> {
    advanced: Advanced<'a>,
    stop: &'a AtomicBool,
}

impl Observer<Shortlist> for Relay<'_> {
    fn proceed(&self) -> bool {
        !self.stop.load(Ordering::Relaxed)
    }

    fn advanced(&self, _: &Progress<Shortlist>, fraction: f64) -> Result<()> {
        (self.advanced)(fraction)
    }
}
