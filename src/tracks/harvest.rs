//! Confirming the sites of one rung after another. The best is taken first, and what it explains
//! is removed, so a bright signal is confirmed once and hides nothing that crosses it.

use std::collections::{BTreeSet, VecDeque};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::chance::Odds;
use super::fit::Fit;
use super::follow::Follower;
use super::path::Path;
use super::plan::{Rung, Site};
use super::scan::{Extent, Scan, Ticks};
use super::trace::{self, Trace};
use crate::error::Result;
use crate::math::Span;

/// The seeds that are all looked at in the same scan, before any of their signals is taken out.
const SEEDS_AT_ONCE: usize = 64;
/// While nothing is taken out, the threads look at up to so many more, and meet less often.
const MOST_SEEDS_AHEAD: usize = 32 * SEEDS_AT_ONCE;
/// A piece is crowded, and the rest of it is left, after so many signals. They bound its time.
const MOST_SIGNALS: usize = 4000;
/// The same, for the seeds of one rung that no signal explains.
const MOST_SEEDS: usize = 50_000;

/// What has been found in a scan so far.
pub struct Harvest<'a> {
    pub odds: Odds,
    pub traces: Vec<Trace>,
    /// The tracks and the bursts that have been taken out.
    pub signals: usize,
    pub crowded: bool,
    pool: &'a ThreadPool,
}

/// Given a scan, the count of signals taken out of it and the paths of some seeds, gives the numbers
/// of seeds that a look would give up. It need not name them all.
pub type Hopeless<'a, S> = dyn FnMut(&S, usize, &[Path]) -> Result<BTreeSet<usize>> + 'a;

#[derive(Clone)]
struct Seed {
    path: Path,
    ticks: Ticks,
    /// By how much it passed its rung's level.
    spare_strength: f64,
}

/// A signal that was taken out after its rung was screened.
struct Removed {
    fit: Fit,
    band_hz: Span,
}

impl<'a> Harvest<'a> {
    pub fn new(odds: Odds, traces: Vec<Trace>, pool: &'a ThreadPool) -> Self {
        Self { odds, traces, signals: 0, crowded: false, pool }
    }

    pub fn confirm<S: Scan + Send>(
        &mut self,
        scan: &mut S,
        rung: &Rung,
        mut sites: Vec<Site>,
        hopeless: &mut Hopeless<S>,
    ) -> Result<()> {
        let extent = *scan.extent();
        sites.sort_by_key(|site| std::cmp::Reverse(site.sum));
        let mut seeds = sites.iter().map(|&site| Seed {
            path: rung.path(site, &extent),
            ticks: rung.ticks(site.window, &extent),
            spare_strength: rung.spare_strength(site.sum),
        });
        let mut removed = Vec::new();
        let mut looks = VecDeque::new();
        let mut ahead = 0;
        for _ in 0..MOST_SEEDS / SEEDS_AT_ONCE {
            let is_open = |seed: &Seed| !seed.is_explained(&removed, rung, &extent);
            let batch = Vec::from_iter(seeds.by_ref().filter(is_open).take(SEEDS_AT_ONCE));
            if batch.is_empty() {
                return Ok(());
            }
            if looks.is_empty() {
                let later = seeds.clone().filter(is_open).take(ahead);
                let all = Vec::from_iter(batch.iter().cloned().chain(later));
                let paths = Vec::from_iter(all.iter().map(|seed| seed.path));
                // None are ahead at the start, or just after a signal was taken. This batch is then
                // likely to hold a signal too, which would void a verdict on the rest.
                let skipped = match ahead {
                    0 => BTreeSet::new(),
                    _ => hopeless(scan, self.signals, &paths)?,
                };
                looks = self.looks(scan, rung, &all, &skipped);
                ahead = (8 * (ahead + SEEDS_AT_ONCE)).min(MOST_SEEDS_AHEAD);
            }
            let in_turn = batch.iter().zip(looks.drain(..batch.len()));
            let passing = Vec::from_iter(in_turn.filter_map(|(seed, look)| Some((seed, look?))));
            if passing.is_empty() {
                continue;
            }
            if !self.pool.install(|| self.take_all(scan, rung, passing, &mut removed)) {
                break;
            }
            looks.clear();
            ahead = 0;
        }
        self.crowded = true;
        Ok(())
    }

    /// For each seed that is not skipped, a fit that passes, if there is one.
    fn looks(
        &self,
        scan: &dyn Scan,
        rung: &Rung,
        seeds: &[Seed],
        skipped: &BTreeSet<usize>,
    ) -> VecDeque<Option<Fit>> {
        let follower = Follower { scan, odds: &self.odds };
        let look = |(number, seed): (usize, &Seed)| match skipped.contains(&number) {
            true => None,
            false => follower.passing(seed.path, &seed.ticks, rung.bin_hz),
        };
        self.pool.install(|| seeds.par_iter().enumerate().with_max_len(4).map(look).collect())
    }

    /// Takes out the signal of the first seed, and those of the others that still pass without it.
    /// Gives `false` if there are too many.
    fn take_all(
        &mut self,
        scan: &mut dyn Scan,
        rung: &Rung,
        passing: Vec<(&Seed, Fit)>,
        removed: &mut Vec<Removed>,
    ) -> bool {
        let extent = *scan.extent();
        for (turn, (seed, first_look)) in passing.into_iter().enumerate() {
            let follower = Follower { scan, odds: &self.odds };
            let look = match turn {
                0 => Some(first_look),
                _ if seed.is_explained(removed, rung, &extent) => None,
                _ => follower.passing(seed.path, &seed.ticks, rung.bin_hz),
            };
            let Some(fit) = look.map(|fit| follower.climb(fit)) else { continue };
            if self.signals == MOST_SIGNALS {
                return false;
            }
            let fit = self.take(scan, fit);
            let band_hz = band_hz(fit.path, &fit.ticks, fit.width_hz, &extent);
            removed.push(Removed { fit, band_hz });
        }
        true
    }

    /// Takes a signal out of the scan, and gives the box that went.
    fn take(&mut self, scan: &mut dyn Scan, fit: Fit) -> Fit {
        let present = Follower { scan, odds: &self.odds }.trimmed(&fit);
        let is_track = !trace::is_burst(scan, &fit)
            && (present.ticks == fit.ticks || !trace::is_brief(scan.extent(), &present.ticks));
        tracing::debug!("took {} {present:?}", if is_track { "the track" } else { "the burst" });
        let track = is_track.then(|| trace::describe(scan, &present));
        // No more goes than the track tells of. If its signal wanders on, other seeds find the rest.
        let fit = if is_track { present } else { fit };
        let reach_hz = scan.blank(fit.path, &fit.ticks, trace::reach_hz(scan, &fit));
        self.traces.extend(track.map(|track| Trace::new(track, reach_hz)));
        self.signals += 1;
        fit
    }
}

/// About the frequencies that a box covers.
fn band_hz(path: Path, ticks: &Ticks, width_hz: f64, extent: &Extent) -> Span {
    let times_s = extent.times_s(ticks);
    let around = |time_s: f64| Span::around(path.at(time_s), width_hz);
    around(times_s.low).join(around(times_s.high)).join(around(extent.middle_s(ticks)))
}

impl Seed {
    /// Whether it would have missed the level without the signals that it meets.
    fn is_explained(&self, removed: &[Removed], rung: &Rung, extent: &Extent) -> bool {
        let own_hz = band_hz(self.path, &self.ticks, rung.bin_hz, extent);
        let mut borrowed = 0.0;
        for Removed { fit, .. } in
            removed.iter().filter(|other| other.band_hz.gap_to(own_hz) == 0.0)
        {
            let common = self.ticks.start.max(fit.ticks.start)..self.ticks.end.min(fit.ticks.end);
            let step = (rung.len / 2).max(1);
            let meets = |&tick: &usize| {
                let time_s = extent.time_s(tick as f64);
                (self.path.at(time_s) - fit.path.at(time_s)).abs()
                    <= (fit.width_hz + rung.bin_hz) * 0.6
            };
            let shared_ticks = common.step_by(step).filter(meets).count() * step;
            borrowed += fit.strength() * shared_ticks as f64 / self.ticks.len() as f64;
        }
        borrowed > self.spare_strength
    }
}
