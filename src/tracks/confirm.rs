//! Confirming the triggers of one stage after another.
//!
//! The best signal is taken out first, along with the triggers that it explains, as in CLEAN. So a
//! bright signal is confirmed once, and hides nothing that crosses it.

use std::collections::{BTreeSet, VecDeque};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::chance::Odds;
use super::fit::Fit;
use super::follow::Follower;
use super::path::Path;
use super::plan::{Site, Stage, WindowedPath};
use super::scan::{Extent, Scan, TimeBins};
use super::trace::{self, Trace};
use crate::compute::stop;
use crate::error::Result;
use crate::math::Span;

/// The triggers in a batch. They are all fitted in the same data, before any of their signals is taken out.
const TRIGGERS_AT_ONCE: usize = 64;
/// While nothing is taken out, up to this many triggers of later batches are fitted in advance, so that the
/// threads wait for each other less often. Those fits are dropped when a signal is taken out.
const MOST_TRIGGERS_AHEAD: usize = 32 * TRIGGERS_AT_ONCE;
/// After this many signals a piece is crowded, and no more are taken from it. That bounds the piece's time.
const MOST_SIGNALS: usize = 4000;
/// A piece is also crowded if one stage has so many triggers that no signal explains.
const MOST_TRIGGERS: usize = 50_000;

/// What has been found in a scan so far.
pub struct Confirmed<'a> {
    pub odds: Odds,
    pub traces: Vec<Trace>,
    /// How many tracks and bursts have been taken out. The count also serves as the revision of the scan's
    /// data, by which a GPU knows that its copy is stale.
    pub signals: usize,
    pub crowded: bool,
    pool: &'a ThreadPool,
}

/// A prefilter. Given a scan, the count of signals taken out of it and some triggers, it gives
/// the indices of triggers that the follow-up would give up. It need not name them all.
pub type Rejecter<'a, S> = dyn FnMut(&S, usize, &[WindowedPath]) -> Result<BTreeSet<usize>> + 'a;

#[derive(Clone)]
struct Trigger {
    path: Path,
    time_bins: TimeBins,
    /// By how much the strength along its line exceeds that of its stage's level.
    spare_strength: f64,
}

/// The signals that were taken out after their stage was screened.
#[derive(Default)]
struct Removed {
    /// Each with its band, in order of their lower edges.
    signals: Vec<(Fit, Span)>,
    widest_hz: f64,
}

impl Removed {
    fn add(&mut self, fit: Fit, band_hz: Span) {
        let place = self.signals.partition_point(|(_, other)| other.low <= band_hz.low);
        self.signals.insert(place, (fit, band_hz));
        self.widest_hz = self.widest_hz.max(band_hz.width());
    }

    /// The signals whose bands overlap `band_hz`.
    fn meeting(&self, band_hz: Span) -> impl Iterator<Item = &Fit> {
        let first =
            self.signals.partition_point(|(_, other)| other.low < band_hz.low - self.widest_hz);
        let near =
            self.signals[first..].iter().take_while(move |(_, other)| other.low <= band_hz.high);
        near.filter(move |(_, other)| other.high >= band_hz.low).map(|(fit, _)| fit)
    }
}

impl<'a> Confirmed<'a> {
    pub fn new(odds: Odds, traces: Vec<Trace>, pool: &'a ThreadPool) -> Self {
        Self { odds, traces, signals: 0, crowded: false, pool }
    }

    pub fn confirm<S: Scan + Send>(
        &mut self,
        scan: &mut S,
        stage: &Stage,
        mut sites: Vec<Site>,
        rejected: &mut Rejecter<S>,
    ) -> Result<()> {
        let extent = *scan.extent();
        sites.sort_by_key(|site| std::cmp::Reverse(site.sum));
        let mut triggers = sites.iter().map(|&site| Trigger {
            path: stage.path(site, &extent),
            time_bins: stage.time_bins(site.window, &extent),
            spare_strength: stage.spare_strength(site.sum),
        });
        let mut removed = Removed::default();
        let mut fits = VecDeque::new();
        let mut ahead = 0;
        for _ in 0..MOST_TRIGGERS / TRIGGERS_AT_ONCE {
            let is_open = |trigger: &Trigger| !trigger.is_explained(&removed, stage, &extent);
            let batch = Vec::from_iter(triggers.by_ref().filter(is_open).take(TRIGGERS_AT_ONCE));
            if batch.is_empty() {
                return Ok(());
            }
            if fits.is_empty() {
                let later = triggers.clone().filter(is_open).take(ahead);
                let all = Vec::from_iter(batch.iter().cloned().chain(later));
                let paths = Vec::from_iter(all.iter().map(|one| (one.path, one.time_bins.clone())));
                // `ahead` is 0 at the start, and just after a signal was taken out. In the second case the
                // prefilter is skipped: this batch is likely to hold a signal too, and a GPU would need a
                // fresh copy of the scan for each such batch.
                let skipped = match ahead == 0 && !removed.signals.is_empty() {
                    true => BTreeSet::new(),
                    false => rejected(scan, self.signals, &paths)?,
                };
                fits = self.fits(scan, stage, &all, &skipped);
                ahead = (8 * (ahead + TRIGGERS_AT_ONCE)).min(MOST_TRIGGERS_AHEAD);
            }
            let in_turn = batch.iter().zip(fits.drain(..batch.len()));
            let passing =
                Vec::from_iter(in_turn.filter_map(|(trigger, fitted)| Some((trigger, fitted?))));
            if passing.is_empty() {
                continue;
            }
            if !self.pool.install(|| self.take_all(scan, stage, passing, &mut removed)) {
                break;
            }
            fits.clear();
            ahead = 0;
        }
        self.crowded = true;
        Ok(())
    }

    /// For each trigger that is not skipped, a fit that passes, if there is one.
    fn fits(
        &self,
        scan: &dyn Scan,
        stage: &Stage,
        triggers: &[Trigger],
        skipped: &BTreeSet<usize>,
    ) -> VecDeque<Option<Fit>> {
        let follower = Follower { scan, odds: &self.odds };
        let fit_of = |(number, trigger): (usize, &Trigger)| match skipped.contains(&number)
            || stop::is_requested()
        {
            true => None,
            false => follower.passing(trigger.path, &trigger.time_bins, stage.bin_hz),
        };
        self.pool.install(|| triggers.par_iter().enumerate().with_max_len(4).map(fit_of).collect())
    }

    /// Takes out the signal of the first trigger, and those of the others that still pass without it. Returns
    /// `false` if the piece has reached its limit of signals.
    fn take_all(
        &mut self,
        scan: &mut dyn Scan,
        stage: &Stage,
        passing: Vec<(&Trigger, Fit)>,
        removed: &mut Removed,
    ) -> bool {
        let extent = *scan.extent();
        for (turn, (trigger, first_fit)) in passing.into_iter().enumerate() {
            let follower = Follower { scan, odds: &self.odds };
            let fitted = match turn {
                0 => Some(first_fit),
                _ if trigger.is_explained(removed, stage, &extent) => None,
                _ => follower.passing(trigger.path, &trigger.time_bins, stage.bin_hz),
            };
            let Some(fit) = fitted.map(|fit| follower.climb(fit)) else { continue };
            if self.signals == MOST_SIGNALS {
                return false;
            }
            let fit = self.take(scan, fit);
            let band_hz = band_hz(fit.path, &fit.time_bins, fit.width_hz, &extent);
            removed.add(fit, band_hz);
        }
        true
    }

    /// Blanks a signal in the scan, and records it unless it is a burst. Returns the fit that was blanked.
    fn take(&mut self, scan: &mut dyn Scan, fit: Fit) -> Fit {
        let present = Follower { scan, odds: &self.odds }.trimmed(&fit);
        let is_track = !trace::is_burst(scan, &fit)
            && (present.time_bins == fit.time_bins
                || !trace::is_brief(scan.extent(), &present.time_bins));
        tracing::debug!("took {} {present:?}", if is_track { "the track" } else { "the burst" });
        let track = is_track.then(|| trace::describe(scan, &present));
        // A track is blanked only over the time that is reported for it. If its signal wanders on, other
        // triggers find the rest.
        let fit = if is_track { present } else { fit };
        let reach_hz = scan.blank(fit.path, &fit.time_bins, trace::reach_hz(scan, &fit));
        self.traces.extend(track.map(|track| Trace::new(track, reach_hz)));
        self.signals += 1;
        fit
    }
}

/// About the frequencies that a boxcar covers.
fn band_hz(path: Path, time_bins: &TimeBins, width_hz: f64, extent: &Extent) -> Span {
    let times_s = extent.times_s(time_bins);
    let around = |time_s: f64| Span::around(path.at(time_s), width_hz);
    around(times_s.low).join(around(times_s.high)).join(around(extent.middle_s(time_bins)))
}

impl Trigger {
    /// Whether the trigger would have missed the level without the signals that its line crosses.
    fn is_explained(&self, removed: &Removed, stage: &Stage, extent: &Extent) -> bool {
        let own_hz = band_hz(self.path, &self.time_bins, stage.bin_hz, extent);
        let mut borrowed = 0.0;
        for fit in removed.meeting(own_hz) {
            let common = self.time_bins.start.max(fit.time_bins.start)
                ..self.time_bins.end.min(fit.time_bins.end);
            let step = (stage.len / 2).max(1);
            let meets = |&time_bin: &usize| {
                let time_s = extent.time_s(time_bin as f64);
                (self.path.at(time_s) - fit.path.at(time_s)).abs()
                    <= (fit.width_hz + stage.bin_hz) * 0.6
            };
            let shared_time_bins = common.step_by(step).filter(meets).count() * step;
            borrowed += fit.strength() * shared_time_bins as f64 / self.time_bins.len() as f64;
        }
        borrowed > self.spare_strength
    }
}
