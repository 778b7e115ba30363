//! The outcome of a survey: ranked candidates, and what is known of the search behind them.

use serde::Serialize;

use super::cadence::{Cadence, Event};
use super::candidate::{Candidate, Flag};
use super::emitter::{Emitter, emitters};
use super::gather::{CutShort, Gathered, Missing, ScanHits};
use super::interference::{gather_modulated, is_image};
use super::off::ByFrequency;
use super::{Store, Timeline};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Observation, Origin, Subbands};
use crate::survey::hits::Reason;
use crate::survey::plan::{Pass, Plan, Scan};
use crate::survey::search::{Planted, Recovery};
use crate::text::{counted, general};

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
    pub cut_short: Vec<CutShort>,
    pub blanked: Vec<Blanked<'a>>,
    pub injection: Option<Vec<Recovery>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<Vec<Event>>,
    pub candidates: Vec<Candidate>,
    #[serde(skip)]
    pub plan: &'a Plan,
    /// Those of each scan, off scans too.
    #[serde(skip)]
    pub emitters: Vec<Vec<Emitter>>,
    /// The passes that a cadence's events call for, whether or not they have been searched.
    #[serde(skip)]
    pub probes: Vec<Pass>,
    /// What is wrong with the folders that it was made from.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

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
    pub fn new(plan: &'a Plan, store: &Store) -> Result<Self> {
        let Gathered { mut scans, cut_short, missing, older_pieces, warnings } =
            Gathered::new(plan, store);
        if let Some(silent) =
            scans.iter().position(ScanHits::is_silent).filter(|_| missing.is_empty())
        {
            let cause = "it holds no noise to search: every sample is zero, or the same";
            return Err(ErrorKind::Input
                .because(cause)
                .about(&plan.scans[silent].observation.name));
        }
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
            max_drift_hz_per_s: plan.max_drift_hz_per_s,
            searches,
            recordings: observations(false),
            off_recordings: observations(true),
            units: on().map(|hits| hits.units).sum(),
            pieces: on().map(|hits| hits.pieces).sum(),
            older_pieces,
            missing,
            expected_by_chance: on().map(|hits| hits.expected_by_chance).sum(),
            faintest_strength: on().filter_map(ScanHits::faintest_strength).reduce(f64::max),
            cut_short,
            blanked: blanked.filter(|scan| !scan.frequencies_hz.is_empty()).collect(),
            injection: None,
            events: None,
            candidates: Vec::new(),
            plan,
            emitters,
            probes: Vec::new(),
            warnings,
        };
        catalogue.judge(store);
        Ok(catalogue)
    }

    /// The natural logarithm of the number of chance candidates.
    pub fn log_chance(&self) -> f64 {
        libm::log(self.expected_by_chance.max(f64::MIN_POSITIVE))
    }

    /// Lists, flags and ranks the target's emitters.
    fn judge(&mut self, store: &Store) {
        let (plan, log_chance) = (self.plan, self.log_chance());
        let by_frequency = Vec::from_iter(self.emitters.iter().map(|scan| ByFrequency::new(scan)));
        let mut planted = Vec::new();
        for (index, scan) in plan.scans.iter().enumerate().filter(|(_, scan)| !scan.is_off) {
            let first = planted.len();
            planted.extend(scan.planted.iter().map(|&signal| (signal, false)));
            for (number, emitter) in self.emitters[index].iter().enumerate() {
                let mut candidate = Candidate::new(emitter, &scan.observation, log_chance);
                (candidate.scan, candidate.emitter) = (index, number);
                candidate.off_twin = off_twin(emitter, scan, plan, &by_frequency);
                let is_mirrored = |center_hz| {
                    is_image(emitter, center_hz, &self.emitters[index], &by_frequency[index])
                };
                let signs = [
                    (Flag::Modulated, emitter.is_modulated),
                    (Flag::Image, tuning_hz(emitter, plan).is_some_and(is_mirrored)),
                    (Flag::ZeroDrift, emitter.is_steady()),
                    (Flag::Dc, is_dc(emitter, plan)),
                    (Flag::Masked, is_masked(emitter, plan)),
                    (Flag::SeenOff, candidate.off_twin.is_some()),
                    (Flag::Injected, mark_planted(emitter, plan, &mut planted[first..])),
                ];
                candidate.flags.extend(signs.into_iter().filter(|sign| sign.1).map(|sign| sign.0));
                self.candidates.push(candidate);
            }
        }
        self.injection = plan.injection.as_ref().map(|injection| injection.tally(&planted));
        self.candidates.sort_by(|a, b| b.significance.total_cmp(&a.significance));
        self.candidates.iter_mut().zip(1..).for_each(|(candidate, rank)| candidate.rank = rank);

        if plan.is_cadence {
            let cadence = Cadence::new(plan, &self.emitters, &by_frequency);
            let (mut events, probes) = cadence.events(store, log_chance, &mut self.warnings);
            cross_refer(&mut events, &mut self.candidates);
            self.events = Some(events);
            self.probes = probes;
        }
    }

    /// The count of candidates beside that of chance.
    pub fn headline(&self) -> String {
        let strong = self.candidates.iter().filter(|candidate| candidate.significance >= 3.0);
        let unflagged = strong.clone().filter(|candidate| candidate.flags.is_empty()).count();
        let standing = match strong.count() {
            0 => String::new(),
            1 => format!(
                " One has a significance of 3 or more, and {} flag.",
                ["a", "no"][unflagged]
            ),
            many => format!(
                " {many} have a significance of 3 or more, {unflagged} of them with no flag."
            ),
        };
        let chance = match self.expected_by_chance {
            few @ ..10.0 => general(few, 2),
            many => format!("{many:.0}"),
        };
        format!(
            "{} in {}; noise alone would give about {chance}.{standing}",
            counted(self.candidates.len(), "candidate"),
            counted(self.pieces, "piece"),
        )
    }

    /// How faint a signal would have shown.
    pub fn sensitivity(&self) -> Option<String> {
        Some(format!(
            "The faintest steady tone that would have been found has {} times the power of the \
             noise in 1 Hz.",
            general(self.faintest_strength?, 2)
        ))
    }

    /// A sentence for each way in which the search is not whole.
    pub fn caveats(&self) -> Vec<String> {
        let short = |reason| self.cut_short.iter().filter(|piece| piece.reason == reason).count();
        let unprobed = self.events.iter().flatten().take(1).filter(|event| !event.probed).count();
        let counts = [
            (self.missing.iter().map(|run| run.pieces).sum(), "piece", "not searched yet"),
            (
                short(Reason::Crowded),
                "piece",
                "had more detections than are kept, so weaker signals may be missing",
            ),
            (short(Reason::NoNoise), "piece", "held no noise, and could not be searched"),
            (
                self.older_pieces,
                "unit",
                "came from the older method of a version 1 folder, which skips the middle of each \
                 sub-band and cannot show that the recording is unchanged: use a new folder to search again",
            ),
        ];
        let counts = counts.into_iter().filter(|&(count, ..)| count > 0);
        let mut caveats = Vec::from_iter(
            counts.map(|(count, noun, words)| format!("{} {words}", counted(count, noun))),
        );
        if unprobed > 0 {
            caveats.push(
                "the scans have not been probed under the threshold, so an event may be faint in an \
                 off scan: copy the shards' hits/ into one folder, and run the search there without --shard".into(),
            );
        }
        if self.plan.is_cadence && !Timeline::of(&self.plan.scans).is_known {
            caveats.push("the scans' start times are not known, so each is taken to follow the last directly".into());
        }
        caveats
    }

    /// The recovery of planted signals: headings, then a row for each width and strength.
    pub fn recovery_table(&self) -> Option<(Vec<String>, Vec<Vec<String>>)> {
        let alike =
            |a: &Recovery, b: &Recovery| (a.strength, a.width_hz) == (b.strength, b.width_hz);
        let rows = Vec::from_iter(self.injection.as_ref()?.chunk_by(alike));
        let drifts = rows.first()?.iter().map(|cell| format!("{} Hz/s", cell.drift_hz_per_s));
        let row = |cells: &&[Recovery]| {
            let counts = cells.iter().map(|cell| format!("{}/{}", cell.recovered, cell.planted));
            let labels = [cells[0].width_hz, cells[0].strength].map(|value| value.to_string());
            labels.into_iter().chain(counts).collect()
        };
        let headings = ["Width (Hz)", "Strength"].map(String::from).into_iter().chain(drifts);
        Some((headings.collect(), rows.iter().map(row).collect()))
    }
}

/// The middle of the channel that it was found in. A filterbank's is not known.
fn tuning_hz(emitter: &Emitter, plan: &Plan) -> Option<f64> {
    match plan.passes[emitter.fit.lead.piece.pass].slot.subbands {
        Subbands::Voltages { center_hz, .. } => Some(center_hz),
        Subbands::Powers { .. } | Subbands::Whole { .. } => None,
    }
}

/// Whether it stays where the receiver's own offset lies.
fn is_dc(emitter: &Emitter, plan: &Plan) -> bool {
    let lead = &emitter.fit.lead;
    let Some(center_hz) = tuning_hz(emitter, plan) else { return false };
    let reach_hz = 2.0 * lead.bin_hz.max(emitter.lead().bin_hz);
    emitter.is_tone() && emitter.is_steady() && (lead.frequency_hz - center_hz).abs() <= reach_hz
}

fn is_masked(emitter: &Emitter, plan: &Plan) -> bool {
    plan.masks.iter().any(|mask| mask.gap_to(emitter.fit.frequencies_hz()) == 0.0)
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
    let lead = &emitter.fit.lead;
    let slot = &plan.passes[lead.piece.pass].slot;
    let ours =
        planted.iter_mut().filter(|(signal, _)| signal.is_in(slot) && signal.came_back_as(lead));
    ours.map(|(_, came_back)| *came_back = true).count() > 0
}

/// Gives each event the ranks of its candidates, and each candidate that of its event.
fn cross_refer(events: &mut [Event], candidates: &mut [Candidate]) {
    let places = candidates.iter().enumerate().map(|(index, c)| ((c.scan, c.emitter), index));
    let places = std::collections::BTreeMap::from_iter(places);
    for event in events {
        for (scan, visit) in event.scans.iter_mut().enumerate() {
            let Some(&index) = visit.emitter.and_then(|number| places.get(&(scan, number))) else {
                continue;
            };
            let candidate = &mut candidates[index];
            visit.candidate = Some(candidate.rank);
            candidate.event = Some(event.rank);
            candidate.flags.extend((event.off_scans > 0).then_some(Flag::SeenOff));
        }
    }
}
