//! The outcome of a survey: ranked candidates, and what is known of the search behind them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;

use super::barycentre::Frame;
use super::cadence::{self, Cadence, Event, known_tracks};
use super::candidate::{Candidate, Flag};
use super::comb::combs;
use super::emitter::{Emitter, emitters};
use super::gather::{CutShort, Gathered, ScanHits};
use super::interference::{gather_modulated, is_image};
use super::off::ByFrequency;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::narrowband::algorithm::{Pass, Plan};
use crate::narrowband::findings::Findings;
use crate::narrowband::inject::{Planted, Recovery, each_once};
use crate::narrowband::settings::flux_w_per_m2;
use crate::recording::{Observation, Origin, Subbands};
use crate::survey::{Coverage, Missing, Scan, Search, Store};
use crate::tracks::Known;

const FORMAT_VERSION: u32 = 1;

/// The fields are those of `candidates.json`.
#[derive(Serialize)]
pub struct Catalogue<'a> {
    format_version: u32,
    waterhole_version: &'static str,
    max_drift_hz_per_s: f64,
    searches: Vec<&'static str>,
    recordings: Vec<&'a Observation>,
    off_recordings: Vec<&'a Observation>,
    pub units: usize,
    pub pieces: usize,
    pub older_pieces: usize,
    pub missing: Vec<Missing>,
    pub expected_by_chance: f64,
    pub faintest_strength: Option<f64>,
    pub faintest_fast_strength: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faintest_flux_w_per_m2: Option<f64>,
    pub cut_short: Vec<CutShort>,
    pub blanked: Vec<Blanked<'a>>,
    pub injection: Option<Vec<Recovery>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<Vec<Event>>,
    /// The planted lines of a cadence that came back as clean events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_injection: Option<Vec<Recovery>>,
    pub candidates: Vec<Candidate>,
    #[serde(skip)]
    pub plan: &'a Plan,
    /// The emitters of each scan, off scans too.
    #[serde(skip)]
    pub emitters: Vec<Vec<Emitter>>,
    /// The passes that a cadence's events call for, whether or not they have been searched.
    #[serde(skip)]
    pub probes: Vec<Pass>,
    #[serde(skip)]
    pub coverage: Coverage,
    /// The hits that it was made from, which hold its pictures.
    #[serde(skip)]
    store: &'a Store,
    /// The pictures of the pieces whose hits have been read again for them, under each piece's name.
    #[serde(skip)]
    pictures: Mutex<BTreeMap<String, Arc<Pictures>>>,
}

/// The pictures of one piece, which the first thread to want them reads.
type Pictures = OnceLock<Arc<Findings>>;

/// The bands of one recording that were taken out, at some time, before a search.
#[derive(Serialize)]
pub struct Blanked<'a> {
    pub recording: &'a str,
    pub frequencies_hz: Vec<Span>,
    /// The times that were searched.
    pub times_s: Span,
}

impl<'a> Catalogue<'a> {
    /// Merges what `store` holds of a plan, on the current thread pool.
    pub fn new(plan: &'a Plan, store: &'a Store) -> Result<Self> {
        let mut coverage = Coverage::default();
        let Gathered { mut scans, cut_short, older_pieces } =
            Gathered::new(plan, store, &mut coverage);
        let missing = coverage.missing.clone();
        // A dead off scan only leaves events undecided.
        let is_dead_target = |(hits, scan): (&ScanHits, &Scan)| hits.is_silent() && !scan.is_off;
        if let Some(silent) =
            scans.iter().zip(&plan.scans).position(is_dead_target).filter(|_| missing.is_empty())
        {
            let cause =
                "it holds no noise to search: nearly every sample is zero, or the same, or masked";
            return Err(ErrorKind::Input
                .because(cause)
                .about(&plan.scans[silent].observation.name));
        }
        let in_cadence = scans.iter().filter(|_| plan.scope.is_cadence);
        let known = Vec::from_iter(in_cadence.map(|scan| known_tracks(&scan.detections)));
        let emitters = scans.iter_mut().map(|scan| {
            let found = emitters(std::mem::take(&mut scan.detections));
            gather_modulated(found, std::mem::take(&mut scan.transmitters))
        });
        let emitters = emitters.collect();

        let on =
            || plan.scans.iter().zip(&scans).filter(|(scan, _)| !scan.is_off).map(|(_, hits)| hits);
        let observations = |is_off| {
            plan.scans
                .iter()
                .filter(|scan| scan.is_off == is_off)
                .map(|scan| &scan.observation)
                .collect()
        };
        let blanked = |(scan, hits): (&'a Scan, &ScanHits)| Blanked {
            recording: &scan.observation.name,
            times_s: hits.times_s.unwrap_or(Span::around(0.0, 0.0)),
            frequencies_hz: Span::unite(hits.blanked_hz.iter().copied()),
        };
        let blanked = plan.scans.iter().zip(&scans).map(blanked);
        let mut searches = Vec::from_iter(plan.passes.iter().map(|pass| pass.search.name()));
        searches.dedup();
        let mut catalogue = Self {
            format_version: FORMAT_VERSION,
            waterhole_version: env!("CARGO_PKG_VERSION"),
            max_drift_hz_per_s: plan.scope.max_drift_hz_per_s,
            searches,
            recordings: observations(false),
            off_recordings: observations(true),
            units: on().map(|hits| hits.units).sum(),
            pieces: on().map(|hits| hits.pieces).sum(),
            older_pieces,
            missing,
            expected_by_chance: on().map(|hits| hits.expected_by_chance).sum(),
            faintest_strength: on().filter_map(ScanHits::faintest_strength).reduce(f64::max),
            faintest_fast_strength: on()
                .filter_map(ScanHits::faintest_fast_strength)
                .reduce(f64::max),
            faintest_flux_w_per_m2: None,
            cut_short,
            blanked: blanked.filter(|scan| !scan.frequencies_hz.is_empty()).collect(),
            injection: None,
            events: None,
            event_injection: None,
            pictures: Mutex::default(),
            candidates: Vec::new(),
            plan,
            emitters,
            probes: Vec::new(),
            coverage,
            store,
        };
        let limit = catalogue.faintest_strength.zip(plan.scope.sefd_jy);
        catalogue.faintest_flux_w_per_m2 =
            limit.map(|(strength, sefd_jy)| flux_w_per_m2(strength, sefd_jy));
        catalogue.judge(&known);
        Ok(catalogue)
    }

    /// The pictures that the hits of a piece hold, and nothing else of them.
    pub fn pictures(&self, pass: &Pass, subband: isize) -> Arc<Findings> {
        let load = || {
            let hits = self.store.load(pass, subband, &mut Vec::new());
            let Findings { cutouts, whole, .. } =
                hits.map(|hits| hits.findings).unwrap_or_default();
            Arc::new(Findings { cutouts, whole, ..Findings::default() })
        };
        let mut read = self.pictures.lock().expect("no holder of the lock panics");
        let pictures = Arc::clone(read.entry(pass.piece_name(subband)).or_default());
        drop(read);
        Arc::clone(pictures.get_or_init(load))
    }

    /// The natural logarithm of the number of chance candidates.
    pub fn log_chance(&self) -> f64 {
        libm::log(self.expected_by_chance.max(f64::MIN_POSITIVE))
    }

    /// Lists, flags and ranks the target's emitters.
    fn judge(&mut self, known: &[Vec<Known>]) {
        let (plan, log_chance) = (self.plan, self.log_chance());
        let by_frequency = Vec::from_iter(self.emitters.iter().map(|scan| ByFrequency::new(scan)));
        let mut planted = Vec::new();
        for (index, scan) in plan.scans.iter().enumerate().filter(|(_, scan)| !scan.is_off) {
            let first = planted.len();
            let passes = plan.passes.iter().filter(|pass| pass.scan == index);
            let signals = each_once(passes.flat_map(|pass| &pass.search.planted).copied());
            planted.extend(signals.into_iter().map(|signal| (signal, false)));
            let observation = &scan.observation;
            let length_s = observation.shape.length_s.unwrap_or(0.0);
            let frame = Frame::of(observation, observation, length_s, plan.scope.site);
            for (number, emitter) in self.emitters[index].iter().enumerate() {
                let mut candidate = Candidate::new(emitter, observation, &frame, log_chance);
                (candidate.scan, candidate.emitter) = (index, number);
                candidate.off_twin = off_twin(emitter, scan, plan, &by_frequency);
                let is_mirrored = |center_hz| {
                    is_image(emitter, center_hz, &self.emitters[index], &by_frequency[index])
                };
                let signs = [
                    (Flag::Modulated, emitter.is_modulated),
                    (Flag::Image, tuning_hz(emitter, plan).is_some_and(is_mirrored)),
                    (Flag::ZeroDrift, emitter.is_steady() && emitter.is_drift_measured()),
                    (Flag::Slow, is_slow(emitter, plan)),
                    (Flag::BeyondRange, is_beyond_range(emitter, plan)),
                    (Flag::Dc, is_dc(emitter, plan)),
                    (Flag::Masked, is_masked(emitter, plan)),
                    (Flag::SeenOff, candidate.off_twin.is_some()),
                    (Flag::Injected, mark_planted(emitter, plan, &mut planted[first..])),
                ];
                candidate.flags.extend(signs.into_iter().filter(|sign| sign.1).map(|sign| sign.0));
                self.candidates.push(candidate);
            }
        }
        self.injection = plan.scope.injection.as_ref().map(|injection| injection.tally(&planted));
        self.candidates.sort_by(|a, b| b.significance.total_cmp(&a.significance));
        self.candidates.iter_mut().zip(1..).for_each(|(candidate, rank)| candidate.rank = rank);
        mark_combs(&mut self.candidates, &self.emitters);

        if plan.scope.is_cadence {
            let cadence =
                Cadence { plan, emitters: &self.emitters, by_frequency: &by_frequency, known };
            let (mut events, probes) = cadence.events(
                &mut self.candidates,
                self.store,
                log_chance,
                &mut self.coverage.warnings,
            );
            to_barycentre(&mut events, plan);
            self.event_injection = cadence::recovery(plan, &events);
            self.events = Some(events);
            self.probes = probes;
        }
    }
}

/// Gives each event its line at the barycentre. An event's drift is the mean over the whole cadence.
fn to_barycentre(events: &mut [Event], plan: &Plan) {
    let [first, target, last] =
        [0, plan.first_on(), plan.scans.len() - 1].map(|n| &plan.scans[n].observation);
    let length_s = last.start_unix_s() - first.start_unix_s() + last.shape.length_s.unwrap_or(0.0);
    let frame = Frame::of(first, target, length_s, plan.scope.site);
    let times_s = Span { low: 0.0, high: length_s.max(1.0) };
    for event in events {
        event.barycentric =
            frame.correct(event.frequency_hz, event.drift_hz_per_s, times_s, target.position.value);
    }
}

/// The tuning frequency: the middle of the channel that an emitter was found in. A filterbank's is not known.
fn tuning_hz(emitter: &Emitter, plan: &Plan) -> Option<f64> {
    match plan.passes[emitter.cluster.lead.piece.pass].slot.subbands {
        Subbands::Voltages { center_hz, .. } => Some(center_hz),
        Subbands::Powers { .. } | Subbands::Whole { .. } => None,
    }
}

/// Whether an emitter is a steady tone at the tuning frequency, where the receiver's DC offset lies.
fn is_dc(emitter: &Emitter, plan: &Plan) -> bool {
    let lead = &emitter.cluster.lead;
    let Some(center_hz) = tuning_hz(emitter, plan) else { return false };
    let reach_hz = 2.0 * lead.bin_hz.max(emitter.lead().bin_hz);
    emitter.is_tone() && emitter.is_steady() && (lead.frequency_hz - center_hz).abs() <= reach_hz
}

/// Whether its drift is known to lie under the least that was asked for.
fn is_slow(emitter: &Emitter, plan: &Plan) -> bool {
    plan.scope.min_drift_hz_per_s.is_some_and(|least| {
        emitter.tangent().drift_hz_per_s.abs() < least
            && (emitter.is_drift_measured() || emitter.drift_error_hz_per_s() < least)
    })
}

/// Whether its drift lies beyond the range by more than its errors allow.
fn is_beyond_range(emitter: &Emitter, plan: &Plan) -> bool {
    let least = emitter.tangent().drift_hz_per_s.abs() - 3.0 * emitter.drift_error_hz_per_s();
    least > plan.scope.max_drift_hz_per_s && !emitter.is_steady()
}

/// Lists the teeth of each comb under its strongest. The candidates are in order of rank.
fn mark_combs(candidates: &mut [Candidate], emitters: &[Vec<Emitter>]) {
    let places = candidates.iter().enumerate().map(|(index, c)| ((c.scan, c.emitter), index));
    let places = std::collections::BTreeMap::from_iter(places);
    for (scan, comb) in
        emitters.iter().enumerate().flat_map(|(n, all)| combs(all).into_iter().map(move |c| (n, c)))
    {
        let teeth = comb.teeth.iter().filter_map(|&emitter| places.get(&(scan, emitter)).copied());
        let strongest = teeth.clone().min();
        for index in teeth {
            let candidate = &mut candidates[index];
            candidate.comb = strongest.map(|index| index + 1);
            candidate.comb_spacing_hz = Some(comb.spacing_hz);
            candidate.flags.extend((Some(index) != strongest).then_some(Flag::Comb));
        }
    }
}

fn is_masked(emitter: &Emitter, plan: &Plan) -> bool {
    plan.scope.masks.iter().any(|mask| mask.gap_to(emitter.cluster.frequencies_hz()) == 0.0)
}

/// The first off scan that has a like signal, and that signal.
fn off_twin(
    emitter: &Emitter,
    scan: &Scan,
    plan: &Plan,
    by_frequency: &[ByFrequency],
) -> Option<(usize, usize)> {
    let start_s = |scan: &Scan| {
        let observation = &scan.observation;
        (observation.start_time.origin != Origin::Assumed).then(|| observation.start_unix_s())
    };
    let mut off = plan.scans.iter().enumerate().filter(|(_, other)| other.is_off);
    off.find_map(|(index, other)| {
        let delay_s = start_s(other).zip(start_s(scan)).map(|(theirs, ours)| theirs - ours);
        Some((index, by_frequency[index].recurrence_of(emitter, delay_s)?))
    })
}

/// Marks the planted signals that an emitter is, and says whether there were any.
fn mark_planted(emitter: &Emitter, plan: &Plan, planted: &mut [(Planted, bool)]) -> bool {
    let lead = &emitter.cluster.lead;
    let slot = &plan.passes[lead.piece.pass].slot;
    let ours =
        planted.iter_mut().filter(|(signal, _)| signal.is_in(slot) && signal.came_back_as(lead));
    ours.map(|(_, came_back)| *came_back = true).count() > 0
}
