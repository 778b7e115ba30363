//! What the nights of a known pulsar show together.

use std::sync::Arc;

use serde::Serialize;

use super::timing::{Target, Timing};
use super::vet::{Doubt, is_undispersed, keeps_time};
use crate::dispersed::Plan;
use crate::dispersed::known::{
    BINS, Clocks, Night, Part, Profile, SUBBAND_BINS, Solution, Template, Trials,
};
use crate::math::{Span, wrap};
use crate::recording::Observation;
use crate::report::words::CONVINCING;
use crate::text::general;

/// A stricter assumption about the clocks holds if it keeps this share of the pulsar's squared S/N.
const HOLDING_SHARE: f64 = 0.8;
/// The rows of the picture of phase against time.
const ROWS: usize = 32;

/// `known_pulsar` in `candidates.json`.
#[derive(Serialize)]
pub struct KnownPulsar {
    pub name: String,
    /// The S/N of all the nights together. If they had to be aligned, it is less what aligning makes from noise.
    pub snr: f64,
    pub significance: f64,
    /// Why its peak is no detection, however strong.
    pub doubt: Option<Doubt>,
    /// Whether each night was turned to its own peak.
    #[serde(skip)]
    pub is_aligned: bool,
    /// What holds of the recorder. `None` if the pulsar was not detected, and so nothing shows.
    pub clocks: Option<Clocks>,
    /// The significance under each assumption that was tried.
    pub assumptions: Vec<Assumption>,
    /// The ephemeris's period, at the barycentre.
    pub period_s: f64,
    /// The full width at half height of the Gaussian that fits best.
    pub width_s: f64,
    /// The time that was folded.
    pub length_s: f64,
    /// The further time that a detection needs, if the best peak is the pulsar's.
    pub needed_s: Option<f64>,
    /// The step between the errors of the crystal that were tried.
    pub crystal_step_ppm: f64,
    /// One turn in deviations of the noise, with the pulse in the middle.
    pub profile: Vec<f32>,
    pub recordings: Vec<Share>,
    #[serde(skip)]
    pub pictures: Pictures,
    /// A clause for each thing that the reader should know.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Assumption {
    pub clocks: Clocks,
    pub significance: f64,
}

/// One recording's part in the profile.
#[derive(Serialize)]
pub struct Share {
    pub recording: String,
    pub snr: f64,
    pub length_s: f64,
    /// The topocentric period, in the middle of the recording.
    pub period_s: f64,
    /// By how much its samples came too fast. Like the next, it is known only if `clocks` is.
    pub crystal_ppm: Option<f64>,
    /// By how much its clock is ahead of the first recording's, less whole turns.
    pub clock_offset_s: Option<f64>,
}

/// What the page draws.
pub struct Pictures {
    /// Phase against the time that was folded, from the first.
    pub by_time: Vec<Vec<f32>>,
    /// Phase against frequency, for the recordings that have the first one's band.
    pub by_frequency: Vec<Vec<f32>>,
    pub band_hz: Span,
    /// The time that had been folded, and the S/N by then.
    pub growth: Vec<[f64; 2]>,
}

/// What one recording gave.
pub struct Folded<'a> {
    observation: &'a Observation,
    timing: Timing<'a>,
    plan: Plan,
    parts: Vec<Arc<Part>>,
}

impl<'a> Folded<'a> {
    pub fn new(
        observation: &'a Observation,
        timing: Timing<'a>,
        plan: &Plan,
        parts: Vec<Arc<Part>>,
    ) -> Self {
        Self { observation, timing, plan: plan.clone(), parts }
    }

    /// The recording as a night. `late(time_s)` gives the turns by which the pulse is known to come late.
    fn night(&self, late: impl Fn(f64) -> f64) -> Night<'_> {
        Night {
            parts: self.parts.iter().map(|part| (&**part, late(part.time_s))).collect(),
            bin_s: self
                .plan
                .folds
                .octaves
                .first()
                .map_or(self.plan.band.sample_s, |octave| octave.bin_s),
        }
    }
}

impl KnownPulsar {
    /// `None` if nothing has been folded yet.
    pub fn new(target: &Target, mut all: Vec<Folded>) -> Option<Self> {
        all.retain(|folded| !folded.parts.is_empty());
        all.sort_by_key(|folded| folded.observation.start_time.value);
        let first = all.first()?;
        let period_s = target.pulsar.period_s();
        let nights = Vec::from_iter(all.iter().map(|folded| folded.night(|_| 0.0)));
        let trials = Trials::new(&nights, period_s);
        let solutions = trials.solve();
        let significance = most_significant(&solutions);
        let is_real = significance >= CONVINCING;
        let held = if is_real { held(&trials, &solutions) } else { &solutions[0] };

        let profiles = profiles(&trials, held, is_real);
        let whole = sum(&profiles);
        // A bright pulsar's own pulses were clipped while its width was sought.
        let template = if is_real { trials.refit(&whole) } else { trials.template(held) };
        let snr = (template.snr(&whole).max(0.0).powi(2) - trials.bias(held)).max(0.0).sqrt();
        let share = |(folded, profile): (&Folded, &Profile)| Share {
            recording: folded.observation.name.clone(),
            snr: template.snr(profile),
            length_s: folded.parts.iter().map(|part| part.live_s).sum(),
            period_s: folded.timing.period_s(),
            crystal_ppm: None,
            clock_offset_s: None,
        };
        let mut recordings = Vec::from_iter(all.iter().zip(&profiles).map(share));
        let length_s = recordings.iter().map(|share| share.length_s).sum();

        // About two bins of the profile lie across the pulse.
        let width = 1 << ((0.5 * template.width() * BINS as f64) as usize).clamp(1, 8).ilog2();
        let aligned = |night| trials.aligned(held, night, is_real);
        let pictures = Pictures::new(&all, aligned, template, width);
        let convincing_snr = trials.snr_for(held, CONVINCING);
        // Fitting a phase, a width and a crystal adds about 3 to the squared S/N, which grows with time.
        let needed_s =
            length_s * (convincing_snr.powi(2) / (snr * snr - 3.0).max(1.0) - 1.0).max(0.1);
        let is_known = |&known_s: &f64| {
            recordings.iter().all(|share| keeps_time(known_s, share.period_s, share.length_s))
        };
        let doubt = match is_real {
            false => (snr > convincing_snr + 1.0).then_some(Doubt::Interference),
            true if is_undispersed(&pictures.by_frequency, &first.plan, period_s) => {
                Some(Doubt::Undispersed)
            }
            true => first
                .plan
                .settings
                .known_periods_s
                .iter()
                .any(is_known)
                .then_some(Doubt::KnownPeriod),
        };
        let is_detected = is_real && doubt.is_none();
        for (share, &(error, bin)) in
            recordings.iter_mut().zip(&held.nights).filter(|_| is_detected)
        {
            let turns = wrap((bin as f64 - held.nights[0].1 as f64) / BINS as f64, 1.0);
            (share.crystal_ppm, share.clock_offset_s) =
                (Some(1e6 * error), Some(turns * period_s + 0.0));
        }
        Some(Self {
            name: target.pulsar.name.clone(),
            snr,
            significance,
            doubt,
            clocks: is_detected.then_some(held.clocks),
            is_aligned: held.clocks != Clocks::Good,
            assumptions: solutions
                .iter()
                .map(|&Solution { clocks, significance, .. }| Assumption { clocks, significance })
                .collect(),
            period_s,
            width_s: template.width() * period_s,
            length_s,
            needed_s: (!is_real && doubt.is_none()).then_some(needed_s),
            crystal_step_ppm: 1e6 * trials.error_step,
            profile: whole.deviations(width),
            recordings,
            pictures,
            notes: notes(target, &all, &trials, &solutions),
        })
    }
}

impl Pictures {
    /// `aligned` gives the parts of a night, turned to the common phase. A bin is `width` of the profile's.
    fn new<Parts: Iterator<Item = Part>>(
        all: &[Folded],
        aligned: impl Fn(usize) -> Parts,
        template: &Template,
        width: usize,
    ) -> Self {
        let first = &all[0];
        let length_s: f64 =
            all.iter().flat_map(|folded| &folded.parts).map(|part| part.live_s).sum();
        let mut rows =
            vec![Profile::empty(); ROWS.min(all.iter().map(|folded| folded.parts.len()).sum())];
        let mut subbands = vec![[0.0; SUBBAND_BINS]; first.parts[0].subbands.len()];
        let (mut growth, mut so_far, mut done_s) = (vec![[0.0; 2]], Profile::empty(), 0.0);
        let (mut weight, count) = (0.0, rows.len());
        for (night, folded) in all.iter().enumerate() {
            for part in aligned(night) {
                let row = ((done_s + 0.5 * part.live_s) / length_s * count as f64) as usize;
                rows[row.min(count - 1)].add(&part.profile, 0);
                so_far.add(&part.profile, 0);
                done_s += part.live_s;
                growth.push([done_s, template.snr(&so_far)]);
                if folded.plan.band.centres_hz == first.plan.band.centres_hz {
                    let pairs = subbands.iter_mut().flatten().zip(part.subbands.iter().flatten());
                    pairs.for_each(|(sum, value)| *sum += value);
                    weight += part.profile.weight() / (SUBBAND_BINS * part.subbands.len()) as f64;
                }
            }
        }
        let in_deviations = |sums: &[f32; SUBBAND_BINS]| {
            let mean = crate::math::mean(sums);
            sums.iter().map(|sum| (sum - mean) / weight.sqrt() as f32).collect()
        };
        Self {
            by_time: rows.iter().map(|row| row.deviations(width.max(4))).collect(),
            by_frequency: subbands.iter().map(in_deviations).collect(),
            band_hz: Span { low: first.plan.band.bottom_hz(), high: first.plan.band.top_hz() },
            growth,
        }
    }
}

fn most_significant(solutions: &[Solution]) -> f64 {
    solutions.iter().map(|solution| solution.significance).fold(0.0, f64::max)
}

/// The profile of each night.
fn profiles(trials: &Trials, solution: &Solution, is_real: bool) -> Vec<Profile> {
    let of_night = |night| {
        let mut profile = Profile::empty();
        trials.aligned(solution, night, is_real).for_each(|part| profile.add(&part.profile, 0));
        profile
    };
    (0..trials.nights.len()).map(of_night).collect()
}

fn sum(profiles: &[Profile]) -> Profile {
    let mut sum = Profile::empty();
    profiles.iter().for_each(|profile| sum.add(profile, 0));
    sum
}

/// The strictest of the convincing solutions that loses little of the pulsar. The significance alone
/// cannot tell: when scintillation makes the nights unequal, it favours judging each by itself.
fn held<'a>(trials: &Trials, solutions: &'a [Solution]) -> &'a Solution {
    let power = |solution: &'a Solution| {
        let snrs = profiles(trials, solution, false)
            .into_iter()
            .map(|night| trials.template(solution).snr(&night));
        (
            solution,
            (snrs.map(|snr| snr.max(0.0).powi(2)).sum::<f64>() - trials.bias(solution)).max(0.0),
        )
    };
    let powers = Vec::from_iter(
        solutions.iter().filter(|solution| solution.significance >= CONVINCING).map(power),
    );
    let most = powers.iter().map(|&(_, power)| power).fold(0.0, f64::max);
    powers
        .iter()
        .find(|(_, power)| *power >= HOLDING_SHARE * most)
        .map_or(&solutions[0], |held| held.0)
}

fn notes(target: &Target, all: &[Folded], trials: &Trials, solutions: &[Solution]) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(error) = trials.narrowed_to() {
        notes.push(format!(
            "so long a fold tries errors of the crystal only up to {} ppm: divide it into shorter recordings for more",
            general(1e6 * error, 2)
        ));
    }
    for Folded { observation, timing, .. } in
        all.iter().filter(|folded| folded.timing.share_set() > 0.0)
    {
        notes.push(format!(
            "the pulsar is under the horizon for {:.0}% of {}: check --site and the start time, or leave that \
             out with --time-span",
            100.0 * timing.share_set(),
            observation.name
        ));
    }
    // A wrong site looks like poor clocks, since it shifts each night by up to 40 ms.
    if target.site.is_some() {
        let truths =
            Vec::from_iter(all.iter().map(|folded| folded.timing.with_longitude_reversed()));
        let is_better = || {
            let nights = all.iter().zip(&truths).map(|(folded, truth)| {
                folded.night(|time_s| {
                    folded.timing.turns(time_s, f64::INFINITY) - truth.turns(time_s, f64::INFINITY)
                })
            });
            let nights = Vec::from_iter(nights);
            let reversed = Trials::new(&nights, target.pulsar.period_s()).solve()[0].significance;
            reversed > solutions[0].significance / HOLDING_SHARE + CONVINCING
                && reversed > HOLDING_SHARE * most_significant(solutions)
        };
        if truths.iter().all(|truth| truth.share_set() < 0.5) && is_better() {
            notes.push("the nights keep better time if the longitude has the other sign: west is negative in --site".into());
        }
    }
    notes
}
