//! From the hits of a survey for dispersed pulses to ranked candidates.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::candidate::{Flag, PulseCandidate, PulseKind};
use super::excision::{Excision, Extent};
use super::inject::{self, Recovery};
use super::known::{Folded, KnownPulsar};
use super::reduce::{Memo, Reduced, SegmentHits};
use super::search::Plan;
use super::segment::{self, Segment, dedispersed_at};
use crate::dispersed::{self, Dispersion, Fold, Known, Losses, Planted, Pulse, Settings};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Observation, Origin};
use crate::survey::{Coverage, Missing, Progress, Search, Store};
use crate::units::{SECONDS_PER_DAY, mjd_and_seconds};

const FORMAT_VERSION: u32 = 1;

/// The fields are those of `candidates.json`.
#[derive(Serialize)]
pub struct PulseCatalogue<'a> {
    format_version: u32,
    waterhole_version: &'static str,
    searches: [&'static str; 1],
    pub settings: &'a Settings,
    recordings: Vec<&'a Observation>,
    pub pieces: usize,
    /// The times that have not been searched yet.
    pub missing: Vec<Missing>,
    /// The times that had more pulses than are kept.
    pub cut_short: Vec<Part<'a>>,
    /// The times that had more folds than are kept.
    pub folds_cut_short: Vec<Part<'a>>,
    #[serde(flatten)]
    pub losses: Losses,
    /// The times of which more than a twentieth was blanked.
    pub much_blanked: Vec<Part<'a>>,
    pub excision: Excision,
    pub injection: Option<Vec<Recovery>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_pulsar: Option<KnownPulsar>,
    /// By significance, but each fold is followed by its own single pulses.
    pub candidates: Vec<PulseCandidate>,
    #[serde(skip)]
    pub plan: &'a Plan,
    #[serde(skip)]
    pub coverage: Coverage,
    /// Each segment of the plan, and how it was searched.
    #[serde(skip)]
    pub segments: Vec<(Segment<'a>, dispersed::Plan)>,
}

/// Neighbouring pieces of one recording.
#[derive(Serialize)]
pub struct Part<'a> {
    pub recording: &'a str,
    pub times_s: Span,
    pub pieces: usize,
}

/// A candidate, and the single pulses that are listed under it.
type Family = (PulseCandidate, Vec<PulseCandidate>);

impl<'a> PulseCatalogue<'a> {
    /// Merges what `store` holds of a plan, and folds it, on the current thread pool.
    pub fn new(
        plan: &'a Plan,
        store: &Store,
        memo: &mut Memo,
        progress: &dyn Progress,
    ) -> Result<Self> {
        segment::check(plan)?;
        let mut catalogue = Self {
            format_version: FORMAT_VERSION,
            waterhole_version: env!("CARGO_PKG_VERSION"),
            searches: ["pulses"],
            settings: &plan.passes[0].search.pulses().settings,
            recordings: plan.scans.iter().map(|scan| &scan.observation).collect(),
            pieces: 0,
            missing: Vec::new(),
            cut_short: Vec::new(),
            folds_cut_short: Vec::new(),
            excision: Excision::default(),
            losses: Losses::default(),
            much_blanked: Vec::new(),
            injection: None,
            known_pulsar: None,
            candidates: Vec::new(),
            plan,
            coverage: Coverage::default(),
            segments: Vec::new(),
        };
        let mut families = Vec::new();
        let mut planted = Vec::new();
        let mut nights = Vec::new();
        let target = plan.scope.known_pulsar.as_ref();
        let mut searched_s = 0.0;
        let segments = Vec::from_iter(Segment::all_of(plan));
        let whole_s: f64 = segments.iter().map(|segment| segment.length_s()).sum();
        for segments in segments.chunk_by(|a, b| a.scan() == b.scan()) {
            let mut mergers = Vec::new();
            let observation = &plan.scans[segments[0].scan()].observation;
            let timing =
                target.map(|target| target.timing(observation, Segment::times_of(segments)));
            let timing = timing.transpose().map_err(|error| error.about(&observation.name))?;
            for &segment in segments {
                let search = segment.plan()?;
                let reduced = Reduced::of(
                    SegmentHits { plan, store, segment, progress },
                    &search,
                    timing.as_ref(),
                    &mut catalogue.coverage,
                    memo,
                )?;
                catalogue.account(segment, &reduced, &mut searched_s);
                mergers.push(Merger {
                    segment,
                    number: catalogue.segments.len() + mergers.len(),
                    observation,
                    plan: search,
                    share: segment.length_s() / whole_s,
                    reduced,
                });
            }
            let parts = mergers.iter().flat_map(|merger| merger.reduced.parts.iter().cloned());
            nights.extend(
                timing.map(|timing| {
                    Folded::new(observation, timing, &mergers[0].plan, parts.collect())
                }),
            );
            let pulses = single_pulses(&mut mergers);
            for (merger, pulses) in mergers.into_iter().zip(pulses) {
                families.extend(merger.families(pulses, &mut planted));
                catalogue.segments.push((merger.segment, merger.plan));
            }
        }
        catalogue.missing.clone_from(&catalogue.coverage.missing);
        let Losses { blanked_share, dead_share } = &mut catalogue.losses;
        for share in [blanked_share, dead_share] {
            *share /= searched_s.max(f64::MIN_POSITIVE);
        }
        if catalogue.losses.blanked_share.max(catalogue.losses.dead_share) > 0.9999
            && catalogue.missing.is_empty()
        {
            let cause = "it holds no noise to search: every sample is zero, or the same, or masked";
            return Err(ErrorKind::Input.because(cause).about(&plan.scans[0].observation.name));
        }
        catalogue.known_pulsar = target.and_then(|target| KnownPulsar::new(target, nights));
        catalogue.injection = (!planted.is_empty()).then(|| inject::tally(planted));

        families.sort_by(|(a, _), (b, _)| b.significance.total_cmp(&a.significance));
        for (head, pulses) in families {
            let rank = catalogue.candidates.len() + 1;
            catalogue.candidates.push(PulseCandidate { rank, ..head });
            let member = |(own, pulse)| PulseCandidate { rank: own, fold: Some(rank), ..pulse };
            catalogue.candidates.extend((rank + 1..).zip(pulses).map(member));
        }
        Ok(catalogue)
    }

    /// Notes what the pieces of a segment lost. The losses are summed here, weighted by time.
    fn account(&mut self, segment: Segment<'a>, reduced: &Reduced, searched_s: &mut f64) {
        reduced.folds.unlisted.iter().for_each(|&known| self.excision.add_known(known));
        for (pass, found) in segment.passes.iter().zip(&reduced.found) {
            let Some(found) = found else { continue };
            let recording = &*self.plan.scans[pass.scan].observation.name;
            let times_s = pass.search.own_times_s(&pass.slot);
            let note = |parts: &mut Vec<Part<'a>>| match parts.last_mut() {
                Some(last) if last.recording == recording && last.times_s.high == times_s.low => {
                    last.times_s.high = times_s.high;
                    last.pieces += 1;
                }
                _ => parts.push(Part { recording, times_s, pieces: 1 }),
            };
            if found.is_cut_short() {
                note(&mut self.cut_short);
            }
            if reduced.folds.is_cut_short {
                note(&mut self.folds_cut_short);
            }
            let extent = Extent { scan: pass.scan, times_s, band_hz: pass.slot.band_hz };
            self.excision.add(extent, found.losses, &found.excised);
            if found.losses.blanked_share > 0.05 {
                note(&mut self.much_blanked);
            }
            self.pieces += 1;
            self.losses.blanked_share += found.losses.blanked_share * times_s.width();
            self.losses.dead_share += found.losses.dead_share * times_s.width();
            *searched_s += times_s.width();
        }
    }
}

/// For each segment of a scan, the single pulses that pass the whole survey's threshold, and that no
/// other piece's explain.
///
/// A piece sees only a part of a pulse that its neighbour owns, and finds that at a wrong DM. The
/// segments of a stream overlap, so its pieces have neighbours in other segments too.
fn single_pulses(mergers: &mut [Merger]) -> Vec<Vec<Pulse>> {
    let mut pulses = Vec::new();
    // For each piece, the index of its merger.
    let mut owners = Vec::new();
    for (owner, Merger { segment, share, reduced, plan, .. }) in mergers.iter_mut().enumerate() {
        let least = -libm::log10(plan.settings.false_alarms);
        for ((pass, search), found) in segment.pieces().zip(&mut reduced.found) {
            let share = *share * search.own_len() as f64 / segment.samples() as f64;
            for mut pulse in found.take().into_iter().flat_map(|found| found.pulses) {
                pulse.track.time_s += search.start_s(&pass.slot);
                pulse.significance += libm::log10(share);
                pulses.extend((pulse.significance >= least).then_some((owners.len(), pulse)));
            }
            owners.push(owner);
        }
    }
    pulses.sort_by(|(_, a), (_, b)| b.track.raw_snr.total_cmp(&a.track.raw_snr));

    let mut accepted = vec![Vec::<Pulse>::new(); owners.len()];
    for (piece, pulse) in pulses {
        let Merger { segment, plan, .. } = &mergers[owners[piece]];
        // A pulse reaches no further than two overlaps, and no piece is under a quarter of the usual.
        let usual = segment.samples() / segment.passes.len() as u64;
        let reach = 2 + (2 * plan.overlaps().iter().sum::<u64>() / usual) as usize;
        let near = (piece.saturating_sub(reach)..(piece + reach + 1).min(accepted.len()))
            .filter(|&other| other != piece);
        let others = near.flat_map(|other| &accepted[other]);
        let explained =
            others.map(|other| other.track.explains(other.snr, &pulse.track, plan.band.sweep_s()));
        if explained.sum::<f64>() <= pulse.spare {
            accepted[piece].push(pulse);
        }
    }
    let mut by_segment = vec![Vec::new(); mergers.len()];
    owners.into_iter().zip(accepted).for_each(|(owner, pulses)| by_segment[owner].extend(pulses));
    by_segment
}

/// Makes the candidates of one segment.
struct Merger<'a> {
    segment: Segment<'a>,
    number: usize,
    observation: &'a Observation,
    plan: dispersed::Plan,
    /// The segment's share of the survey's false alarms.
    share: f64,
    reduced: Reduced,
}

impl Merger<'_> {
    fn families(&self, pulses: Vec<Pulse>, all_planted: &mut Vec<(Planted, bool)>) -> Vec<Family> {
        let folds = self.folds();
        let mut families =
            Vec::from_iter(folds.iter().map(|fold| (self.of_fold(fold), Vec::new())));
        let planted = self.segment.pieces().flat_map(|(_, search)| &search.planted);
        let mut planted = BTreeMap::from_iter(planted.map(|&pulse| (pulse.seed, (pulse, false))));
        let sweep_s = self.plan.band.sweep_s();
        for pulse in pulses {
            let mut is_planted = false;
            for (_, came_back) in planted
                .values_mut()
                .filter(|(planted, _)| inject::came_back_as(planted, &pulse.track, sweep_s))
            {
                *came_back = true;
                is_planted = true;
            }
            let owner = folds.iter().position(|fold| !is_planted && self.is_in_step(&pulse, fold));
            let mut candidate = self.of_pulse(pulse);
            candidate.flags.extend(is_planted.then_some(Flag::Injected));
            if let Some(fold) = owner {
                // The fold is the better evidence of where its pulses come from.
                candidate.flags.clone_from(&families[fold].0.flags);
            }
            if candidate.flags.is_empty() && dedispersed_at(self.observation).is_none() {
                // The outer trials lie up to a step beyond the range.
                let Span { low, high } = self.plan.settings.dm;
                candidate.dm = candidate.dm.clamp(low, high);
            }
            match owner {
                Some(fold) => families[fold].1.push(candidate),
                None => families.push((candidate, Vec::new())),
            }
        }
        for (fold, pulses) in &mut families[..folds.len()] {
            pulses.sort_by(|a, b| b.significance.total_cmp(&a.significance));
            fold.pulses = Some(pulses.len());
        }
        all_planted.extend(planted.into_values());
        families
    }

    /// The folds that pass the whole survey's threshold, on the recording's axis of time.
    fn folds(&self) -> Vec<Fold> {
        let (pass, search) = self.segment.first();
        let mut folds = self.reduced.folds.all.clone();
        for fold in &mut folds {
            fold.time_s += search.start_s(&pass.slot);
            fold.significance += libm::log10(self.share);
        }
        folds.retain(|fold| fold.significance >= -libm::log10(self.plan.settings.false_alarms));
        folds
    }

    fn is_in_step(&self, pulse: &Pulse, fold: &Fold) -> bool {
        let (pass, search) = self.segment.first();
        let time_s = pulse.track.time_s - search.start_s(&pass.slot);
        fold.has_pulse(&dispersed::Track { time_s, ..pulse.track }, self.plan.band.sweep_s())
    }

    fn candidate(&self, time_s: f64, dm: f64, width_s: f64) -> PulseCandidate {
        let start = self.observation.start_time;
        let mjd = (start.origin != Origin::Assumed).then(|| {
            let [first_day, of_day_s] = mjd_and_seconds(start.value);
            let days = (of_day_s + time_s) / SECONDS_PER_DAY;
            ((first_day + days.floor()) as i64, days - days.floor())
        });
        PulseCandidate {
            rank: 0,
            recording: self.observation.name.clone(),
            kind: PulseKind::DispersedPulse,
            time_s,
            mjd_day: mjd.map(|(day, _)| day),
            mjd_fraction: mjd.map(|(_, fraction)| fraction),
            frequency_hz: self.plan.band.top_hz(),
            dm: dedispersed_at(self.observation).unwrap_or(dm),
            width_s,
            snr: 0.0,
            period_s: None,
            significance: 0.0,
            flags: BTreeSet::new(),
            members: None,
            band_hz: None,
            fold: None,
            pulses: None,
            period_error_s: None,
            dm_error: None,
            dispersion: None,
            best_period_s: None,
            best_dm: None,
            harmonics_s: Vec::new(),
            by_frequency: Vec::new(),
            diagnostics: None,
            bin_s: 0.0,
            segment: self.number,
        }
    }

    fn of_pulse(&self, pulse: Pulse) -> PulseCandidate {
        let is_undispersed = pulse.is_undispersed(self.plan.band.sweep_s());
        let Pulse { track, snr, significance, members, diagnostics, .. } = pulse;
        let mut candidate = self.candidate(track.time_s, track.dm, track.width_s);
        candidate.flags.extend(match track.dm {
            _ if dedispersed_at(self.observation).is_some() => None,
            _ if is_undispersed => Some(Flag::Undispersed),
            ..0.0 => Some(Flag::Negative),
            _ => None,
        });
        candidate.flags.extend(pulse.is_narrowband.then_some(Flag::Narrowband));
        PulseCandidate {
            snr,
            significance,
            members: Some(members),
            band_hz: track.band_hz,
            diagnostics,
            bin_s: track.bin_s,
            ..candidate
        }
    }

    fn of_fold(&self, fold: &Fold) -> PulseCandidate {
        let flags = [
            (fold.dispersion == Dispersion::Absent, Flag::Undispersed),
            (fold.dispersion == Dispersion::Negative, Flag::Negative),
            (fold.is_narrowband, Flag::Narrowband),
            (fold.is_brief, Flag::Brief),
            (matches!(fold.known, Some(Known::Mains { .. })), Flag::Mains),
            (matches!(fold.known, Some(Known::Listed { .. })), Flag::KnownPeriod),
        ];
        PulseCandidate {
            kind: PulseKind::Fold,
            period_s: Some(fold.period_s),
            snr: fold.snr,
            significance: fold.significance,
            flags: flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect(),
            period_error_s: Some(fold.period_error_s),
            dm_error: fold.dm_error,
            dispersion: dedispersed_at(self.observation).is_none().then_some(fold.dispersion),
            best_period_s: fold.best_period_s,
            best_dm: fold.best_dm,
            harmonics_s: fold.harmonics_s.clone(),
            by_frequency: fold.by_frequency.clone(),
            diagnostics: Some(fold.diagnostics.clone()),
            bin_s: fold.bin_s,
            ..self.candidate(fold.time_s, fold.dm, fold.width_s)
        }
    }
}
