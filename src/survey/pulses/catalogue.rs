//! From the hits of a survey for dispersed pulses to ranked candidates.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::inject::{self, Recovery};
use super::reach::percent;
use super::run::Run;
use crate::compute::device::Device;
use crate::compute::simd::Tier;
use crate::dispersed::{
    self, Fold, Folding, Found, Losses, MOST_PULSES, Planted, Portrait, Pulse, Settings,
};
use crate::error::{ErrorKind, Result};
use crate::math::{self, Span};
use crate::recording::{Observation, Origin};
use crate::survey::Store;
use crate::survey::plan::Plan;
use crate::text::{counted, general, seconds};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, UNIX_EPOCH_JD};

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
    pub missing: Vec<Part<'a>>,
    /// The times that had more pulses than are kept.
    pub cut_short: Vec<Part<'a>>,
    #[serde(flatten)]
    pub losses: Losses,
    /// The times of which more than a twentieth was blanked.
    pub much_blanked: Vec<Part<'a>>,
    pub injection: Option<Vec<Recovery>>,
    /// By significance, but each fold is followed by its own single pulses.
    pub candidates: Vec<PulseCandidate<'a>>,
    #[serde(skip)]
    pub plan: &'a Plan,
    /// What is wrong with the folders that it was made from.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Neighbouring pieces of one recording.
#[derive(Serialize)]
pub struct Part<'a> {
    pub recording: &'a str,
    pub times_s: Span,
    pub pieces: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PulseKind {
    DispersedPulse,
    Fold,
}

impl PulseKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::DispersedPulse => "dispersed_pulse",
            Self::Fold => "fold",
        }
    }
}

/// One single pulse, or one fold.
#[derive(Serialize)]
pub struct PulseCandidate<'a> {
    pub rank: usize,
    pub recording: &'a str,
    pub kind: PulseKind,
    /// When its middle, or that of a fold's first peak, passes `frequency_hz`.
    pub time_s: f64,
    /// The same, in topocentric UTC, if the recording's start is known. One f64 would hold only µs.
    pub mjd_day: Option<i64>,
    pub mjd_fraction: Option<f64>,
    /// The top of the band.
    pub frequency_hz: f64,
    pub dm: f64,
    pub width_s: f64,
    pub snr: f64,
    pub period_s: Option<f64>,
    /// −log₁₀ of the number as good that noise gives in the whole survey.
    pub significance: f64,
    pub flags: Vec<&'static str>,
    /// For a single pulse, the boxes near it that pass.
    pub members: Option<usize>,
    /// For a single pulse of a pulsar, the rank of its fold.
    pub fold: Option<usize>,
    /// For a fold, the number of single pulses that follow it.
    pub pulses: Option<usize>,
    #[serde(skip)]
    pub portrait: Option<Portrait>,
    /// The length of a bin of the portrait.
    #[serde(skip)]
    pub bin_s: f64,
    /// The number of its stretch among those of the survey.
    #[serde(skip)]
    pub run: usize,
}

impl PulseCandidate<'_> {
    pub fn flag_words(&self) -> String {
        self.flags.join(" ")
    }
}

/// A candidate, and the single pulses that are listed under it.
type Family<'a> = (PulseCandidate<'a>, Vec<PulseCandidate<'a>>);

impl<'a> PulseCatalogue<'a> {
    /// Merges what `store` holds of a plan, and folds it, on the current thread pool.
    pub fn new(plan: &'a Plan, store: &Store) -> Result<Self> {
        let runs = Vec::from_iter(Run::all_of(plan));
        let mut catalogue = Self {
            format_version: FORMAT_VERSION,
            waterhole_version: env!("CARGO_PKG_VERSION"),
            searches: ["pulses"],
            settings: &runs[0].first().1.settings,
            recordings: plan.scans.iter().map(|scan| &scan.observation).collect(),
            pieces: 0,
            missing: Vec::new(),
            cut_short: Vec::new(),
            losses: Losses::default(),
            much_blanked: Vec::new(),
            injection: None,
            candidates: Vec::new(),
            plan,
            warnings: Vec::new(),
        };
        let mut families = Vec::new();
        let mut planted = Vec::new();
        let mut searched_s = 0.0;
        for (number, &run) in runs.iter().enumerate() {
            let found = catalogue.gather(run, store, &mut searched_s);
            let observation = &plan.scans[run.0[0].scan].observation;
            let merger =
                Merger { run, number, observation, plan: run.plan()?, share: run.share_of(plan) };
            families.extend(merger.families(found, &mut planted)?);
        }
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

    /// What each piece of a run gave. The losses are summed here, weighted by time.
    fn gather(&mut self, run: Run<'a>, store: &Store, searched_s: &mut f64) -> Vec<Option<Found>> {
        let load = |pass| {
            let mut warnings = Vec::new();
            (store.load(pass, 0, &mut warnings).and_then(|hits| hits.pulses), warnings)
        };
        let (all, warnings): (Vec<_>, Vec<_>) = run.0.par_iter().map(load).unzip();
        self.warnings.extend(warnings.into_iter().flatten());
        for ((pass, search), found) in run.pieces().zip(&all) {
            let recording = &*self.plan.scans[pass.scan].observation.name;
            let times_s =
                crate::recording::Slot { rows: search.own.clone(), ..pass.slot.clone() }.times_s();
            let note = |parts: &mut Vec<Part<'a>>| match parts.last_mut() {
                Some(last) if last.recording == recording && last.times_s.high == times_s.low => {
                    last.times_s.high = times_s.high;
                    last.pieces += 1;
                }
                _ => parts.push(Part { recording, times_s, pieces: 1 }),
            };
            let Some(found) = found else {
                note(&mut self.missing);
                continue;
            };
            if found.pulses.len() >= MOST_PULSES {
                note(&mut self.cut_short);
            }
            if found.losses.blanked_share > 0.05 {
                note(&mut self.much_blanked);
            }
            self.pieces += 1;
            self.losses.blanked_share += found.losses.blanked_share * times_s.width();
            self.losses.dead_share += found.losses.dead_share * times_s.width();
            *searched_s += times_s.width();
        }
        all
    }

    /// The count of candidates beside that of chance, and what was taken out.
    pub fn headline(&self) -> String {
        let count =
            |kind| self.candidates.iter().filter(|candidate| candidate.kind == kind).count();
        let is_folded = self.settings.period_s.is_some();
        let folds = if is_folded {
            format!(" and {}", counted(count(PulseKind::Fold), "fold"))
        } else {
            String::new()
        };
        let theirs =
            match self.candidates.iter().filter(|candidate| candidate.fold.is_some()).count() {
                0 => String::new(),
                theirs => format!(" ({theirs} listed under a fold)"),
            };
        format!(
            "{}{theirs}{folds} in {}; noise alone gives under {}{}. Blanked: {} of the time, and {} of the band.",
            counted(count(PulseKind::DispersedPulse), "single pulse"),
            counted(self.pieces, "piece"),
            general(self.settings.false_alarms, 3),
            if is_folded { " of each" } else { "" },
            percent(self.losses.blanked_share),
            percent(self.losses.dead_share),
        )
    }

    /// A sentence for each way in which the search is not whole.
    pub fn caveats(&self) -> Vec<String> {
        let lists = [
            (&self.missing, "not searched yet"),
            (&self.cut_short, "had more pulses than are kept, so weaker ones may be missing"),
            (&self.much_blanked, "had more than a twentieth of the time blanked"),
        ];
        let sentence = |(parts, words): (&Vec<Part>, &str)| {
            let Part { recording, times_s: Span { low, high }, .. } = parts.first()?;
            let pieces = counted(parts.iter().map(|part| part.pieces).sum(), "piece");
            let rest = if parts.len() > 1 { ", and more that candidates.json lists" } else { "" };
            Some(format!("{pieces} {words}: {recording} from {low:.1} to {high:.1} s{rest}"))
        };
        lists.into_iter().filter_map(sentence).collect()
    }

    /// The recovery of planted pulses: headings, then a row for each width.
    pub fn recovery_table(&self) -> Option<(Vec<String>, Vec<Vec<String>>)> {
        let rows = Vec::from_iter(self.injection.as_ref()?.chunk_by(|a, b| a.width_s == b.width_s));
        let snrs = rows.first()?.iter().map(|cell| format!("S/N {}", cell.snr));
        let row = |cells: &&[Recovery]| {
            let counts = cells.iter().map(|cell| format!("{}/{}", cell.recovered, cell.planted));
            [seconds(cells[0].width_s)].into_iter().chain(counts).collect()
        };
        Some((
            ["Width".to_owned()].into_iter().chain(snrs).collect(),
            rows.iter().map(row).collect(),
        ))
    }
}

/// Makes the candidates of one unbroken stretch.
struct Merger<'a> {
    run: Run<'a>,
    number: usize,
    observation: &'a Observation,
    plan: dispersed::Plan,
    /// Its share of the survey's false alarms.
    share: f64,
}

impl<'a> Merger<'a> {
    fn families(
        &self,
        mut found: Vec<Option<Found>>,
        all_planted: &mut Vec<(Planted, bool)>,
    ) -> Result<Vec<Family<'a>>> {
        let folds = self.folds(&found)?;
        let mut families =
            Vec::from_iter(folds.iter().map(|fold| (self.of_fold(fold), Vec::new())));
        let planted = self.run.pieces().flat_map(|(_, search)| &search.planted);
        let mut planted = BTreeMap::from_iter(planted.map(|&pulse| (pulse.seed, (pulse, false))));
        let sweep_s = self.plan.band.sweep_s();
        for pulse in self.pulses(&mut found) {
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
            candidate.flags.extend(is_planted.then_some("injected"));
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
        Ok(families)
    }

    /// The single pulses that pass the whole survey's threshold, and that no other piece's explain.
    ///
    /// A piece sees only a part of a pulse that its neighbour owns, and finds that at a wrong DM.
    fn pulses(&self, found: &mut [Option<Found>]) -> Vec<Pulse> {
        let mut pulses = Vec::new();
        for (piece, ((pass, search), found)) in self.run.pieces().zip(found).enumerate() {
            let share = self.share * search.own_len() as f64 / self.run.samples() as f64;
            for mut pulse in found.take().into_iter().flat_map(|found| found.pulses) {
                pulse.track.time_s += search.start_s(&pass.slot);
                pulse.significance += libm::log10(share);
                pulses.push((piece, pulse));
            }
        }
        let least = -libm::log10(self.plan.settings.false_alarms);
        pulses.retain(|(_, pulse)| pulse.significance >= least);
        pulses.sort_by(|(_, a), (_, b)| b.track.raw_snr.total_cmp(&a.track.raw_snr));

        let sweep_s = self.plan.band.sweep_s();
        let mut accepted = vec![Vec::<Pulse>::new(); self.run.0.len()];
        // A pulse reaches no further than two overlaps, and no piece is under a quarter of the usual.
        let usual = self.run.samples() / self.run.0.len() as u64;
        let reach = 2 + (2 * self.plan.overlaps().iter().sum::<u64>() / usual) as usize;
        for (piece, pulse) in pulses {
            let near = (piece.saturating_sub(reach)..(piece + reach + 1).min(accepted.len()))
                .filter(|&other| other != piece);
            let others = near.flat_map(|other| &accepted[other]);
            if others.map(|other| other.track.explains(&pulse.track, sweep_s)).sum::<f64>()
                <= pulse.spare
            {
                accepted[piece].push(pulse);
            }
        }
        accepted.into_iter().flatten().collect()
    }

    fn folds(&self, found: &[Option<Found>]) -> Result<Vec<Fold>> {
        let first = self.run.first().1.own.start;
        let pieces = self.run.pieces().zip(found);
        let pieces = pieces.filter_map(|((_, search), found)| {
            Some((search.own.start - first, &found.as_ref()?.series[..]))
        });
        let folding = Folding {
            plan: &self.plan,
            samples: self.run.samples(),
            pieces: pieces.collect(),
            false_alarms: self.plan.settings.false_alarms * self.share,
        };
        let mut folds = folding.search(&Device::Cpu(Tier::chosen()?))?;
        let (pass, search) = self.run.first();
        for fold in &mut folds {
            fold.time_s += search.start_s(&pass.slot);
            fold.significance += libm::log10(self.share);
        }
        Ok(folds)
    }

    /// Whether a single pulse has a fold's DM, and crosses the middle of the band on one of its peaks.
    fn is_in_step(&self, pulse: &Pulse, fold: &Fold) -> bool {
        let sweep_s = self.plan.band.sweep_s();
        let slant_s = (pulse.track.dm - fold.dm) * sweep_s;
        let late_s = math::wrap(pulse.track.time_s - fold.time_s + 0.5 * slant_s, fold.period_s);
        // A fold's bins blur its peak, and its drift may be out by as much again.
        let reach_s = fold.width_s + 0.5 * pulse.track.width_s + 2.0 * fold.bin_s;
        !fold.is_one_pulse && late_s.abs() <= reach_s && slant_s.abs() <= 2.0 * reach_s
    }

    fn candidate(&self, time_s: f64, dm: f64, width_s: f64) -> PulseCandidate<'a> {
        let start = self.observation.start_time;
        let mjd = (start.origin != Origin::Assumed).then(|| {
            let seconds = start.value.as_second();
            let of_day = seconds.rem_euclid(86_400) as f64
                + f64::from(start.value.subsec_nanosecond()) * 1e-9;
            let days = (of_day + time_s) / SECONDS_PER_DAY;
            let first_day = (UNIX_EPOCH_JD - MJD_EPOCH_JD) as i64 + seconds.div_euclid(86_400);
            (first_day + days.floor() as i64, days - days.floor())
        });
        let flag = match dm {
            _ if dm.abs() * self.plan.band.sweep_s() < 2.0 * width_s => Some("undispersed"),
            ..0.0 => Some("negative"),
            _ => None,
        };
        PulseCandidate {
            rank: 0,
            recording: &self.observation.name,
            kind: PulseKind::DispersedPulse,
            time_s,
            mjd_day: mjd.map(|(day, _)| day),
            mjd_fraction: mjd.map(|(_, fraction)| fraction),
            frequency_hz: self.plan.band.top_hz(),
            dm,
            width_s,
            snr: 0.0,
            period_s: None,
            significance: 0.0,
            flags: Vec::from_iter(flag),
            members: None,
            fold: None,
            pulses: None,
            portrait: None,
            bin_s: 0.0,
            run: self.number,
        }
    }

    fn of_pulse(&self, pulse: Pulse) -> PulseCandidate<'a> {
        let Pulse { track, snr, significance, members, portrait, .. } = pulse;
        let mut candidate = self.candidate(track.time_s, track.dm, track.width_s);
        candidate.flags.extend(pulse.is_narrowband.then_some("narrowband"));
        PulseCandidate {
            snr,
            significance,
            members: Some(members),
            portrait,
            bin_s: track.bin_s,
            ..candidate
        }
    }

    fn of_fold(&self, fold: &Fold) -> PulseCandidate<'a> {
        let &Fold { snr, significance, bin_s, .. } = fold;
        let mut candidate = self.candidate(fold.time_s, fold.dm, fold.width_s);
        candidate.flags.extend(fold.is_one_pulse.then_some("one_pulse"));
        let portrait = Some(fold.portrait.clone());
        PulseCandidate {
            kind: PulseKind::Fold,
            period_s: Some(fold.period_s),
            snr,
            significance,
            portrait,
            bin_s,
            ..candidate
        }
    }
}
