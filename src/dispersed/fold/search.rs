//! Finding the periodic signals of one stretch, strongest first.
//!
//! Each is taken out of the series before the next is sought. So a pulsar is one fold, with no harmonics
//! and no copies at other DMs, and a fainter one beside it survives.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::ffa::{Grid, Peak};
use super::stretch::{Stretch, Subbands};
use super::train::Train;
use super::verdict::{Fold, Known};
use super::vet::{Vetted, Vetter};
use crate::compute::simd::Tier;
use crate::compute::stop::{self, Advanced};
use crate::dispersed::plan::Plan;
use crate::error::Result;

/// The most folds that may be from the sky. Interference takes none of these places.
const MOST_FOLDS: usize = 16;
/// The most trains of any kind that are taken out.
const MOST_TRAINS: usize = 96;
/// The bins of all the trials that are in hand at once. Each takes about 24 bytes.
const BINS_IN_HAND: usize = 1 << 25;

/// The search of one unbroken recording.
pub struct Folding<'a> {
    /// What is tried.
    pub plan: &'a Plan,
    /// The samples in the recording.
    pub samples: u64,
    /// The most folds that noise may give, on average.
    pub false_alarms: f64,
}

/// What one recording gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folds {
    /// In the order in which they were found.
    pub all: Vec<Fold>,
    /// The known interference that was taken out, but is not listed, because its own period lies outside
    /// those that were asked for.
    pub unlisted: Vec<Known>,
    /// Whether there were more than are kept.
    pub is_cut_short: bool,
}

/// What the first pass over the trials of one group leaves to be folded again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screened {
    /// The numbers of its octave and its group.
    place: [usize; 2],
    /// For each trial but that at DM 0, the whole periods in bins that have a peak.
    bases: Vec<Vec<usize>>,
}

/// One trial's series, and what is still to be searched in it.
struct Site {
    /// The numbers of its octave and its group.
    place: [usize; 2],
    dm: f64,
    bases: Vec<usize>,
    /// Whether its bursts have mimicked a fold, and are therefore masked, not clipped.
    masks_bursts: bool,
    /// The best peak, and the number of trains that had been taken out when that was found. Taking out
    /// more only lowers a peak, so a site is searched again only when its old peak leads.
    peak: Option<Peak>,
    searched_after: Option<usize>,
}

struct Search<'a> {
    stretch: Stretch<'a>,
    grids: Vec<Grid<'a>>,
    is_screened: bool,
    sites: Vec<Site>,
    trains: Vec<Train>,
    folds: Folds,
}

impl<'a> Folding<'a> {
    fn grids(&self) -> impl Iterator<Item = Grid<'a>> {
        let octaves = self.plan.folds.octaves.iter();
        octaves.map(|octave| Grid::new(self.plan, octave, self.samples, self.false_alarms))
    }

    /// The S/N that a narrow pulse needs at the shortest period.
    pub fn least_snr(&self) -> Option<f64> {
        Some(self.grids().next()?.least_snr())
    }

    /// Folds the series of the recording's pieces, on the current thread pool. In the groups that are
    /// `screened`, only what was left is folded. `advanced` is told each further share of the first pass.
    pub fn search(
        &self,
        archive: &Archive,
        tier: Tier,
        screened: &[Screened],
        advanced: Advanced,
    ) -> Result<Folds> {
        let mut search = self.begin(archive, tier, true)?;
        let left = BTreeMap::from_iter(screened.iter().map(|group| (group.place, &group.bases)));
        let mut fresh =
            Vec::from_iter(search.sites.iter_mut().filter(|site| site.searched_after.is_none()));
        for sites in fresh.chunk_by_mut(|a, b| a.place == b.place) {
            let left = left.get(&sites[0].place).filter(|left| left.len() == sites.len());
            for (site, left) in sites.iter_mut().zip(left.into_iter().copied().flatten()) {
                site.bases.retain(|base| left.contains(base));
            }
        }
        search.finish(advanced)
    }

    /// Makes the first pass over every `count`-th group, from that of `index` on.
    pub fn screen(
        &self,
        archive: &Archive,
        tier: Tier,
        index: usize,
        count: usize,
        advanced: Advanced,
    ) -> Result<Vec<Screened>> {
        let mut search = self.begin(archive, tier, true)?;
        search.sites.retain(|site| site.searched_after.is_none());
        let mut places = Vec::from_iter(search.sites.iter().map(|site| site.place));
        places.dedup();
        search
            .sites
            .retain(|site| places.partition_point(|&place| place < site.place) % count == index);
        search.update(|_| true, advanced)?;
        let of_group = |sites: &[Site]| Screened {
            place: sites[0].place,
            bases: sites.iter().map(|site| site.bases.clone()).collect(),
        };
        Ok(search.sites.chunk_by(|a, b| a.place == b.place).map(of_group).collect())
    }

    /// Folds every base exactly, unless it `is_screened`. That gives the same folds.
    #[cfg(test)]
    pub(in crate::dispersed) fn search_with(
        &self,
        archive: &Archive,
        tier: Tier,
        is_screened: bool,
    ) -> Result<Folds> {
        self.begin(archive, tier, is_screened)?.finish(&|_| Ok(()))
    }

    /// Takes out the local trains. The dispersed trials are then still to be searched.
    fn begin<'b>(
        &'b self,
        archive: &'b Archive,
        tier: Tier,
        is_screened: bool,
    ) -> Result<Search<'b>> {
        let mut sites = Vec::new();
        for (octave, own) in self.plan.folds.octaves.iter().enumerate() {
            for (group, own) in own.groups.iter().enumerate() {
                sites.extend(own.trials.iter().map(|trial| Site {
                    place: [octave, group],
                    dm: trial.dm,
                    bases: trial.bases.clone().collect(),
                    masks_bursts: false,
                    peak: None,
                    searched_after: None,
                }));
            }
        }
        // Local trains are found at DM 0 first, so that no other trial is ever searched with them in it.
        let (undispersed, dispersed): (Vec<_>, Vec<_>) =
            sites.into_iter().partition(|site| site.dm == 0.0);
        let mut search = Search {
            stretch: Stretch { plan: self.plan, samples: self.samples, archive, tier },
            grids: self.grids().collect(),
            is_screened,
            sites: undispersed,
            trains: Vec::new(),
            folds: Folds::default(),
        };
        if !dispersed.is_empty() {
            search.run(true, &|_| Ok(()))?;
            search.sites.extend(dispersed);
            search.sites.sort_by_key(|site| site.place);
        }
        Ok(search)
    }
}

impl Search<'_> {
    fn finish(mut self, advanced: Advanced) -> Result<Folds> {
        self.sites.retain(|site| !site.bases.is_empty());
        self.run(false, advanced).map(|()| self.folds)
    }

    /// Takes out trains until none passes or, if it is `only_local`, until the strongest is not local.
    fn run(&mut self, only_local: bool, advanced: Advanced) -> Result<()> {
        self.update(|site| site.searched_after.is_none(), advanced)?;
        loop {
            self.sites.retain(|site| !site.bases.is_empty());
            let peaks = self
                .sites
                .iter()
                .enumerate()
                .filter_map(|(number, site)| Some((number, site.peak?)));
            let Some((number, peak)) = peaks.min_by(|a, b| b.1.raw_snr.total_cmp(&a.1.raw_snr))
            else {
                return Ok(());
            };
            let Site { place, dm, searched_after, .. } = self.sites[number];
            let now = Some(self.trains.len());
            if searched_after != now {
                self.update(|site| site.place == place && site.searched_after != now, &|_| Ok(()))?;
                continue;
            }
            let from_sky = self.folds.all.iter().filter(|fold| !fold.looks_local()).count();
            if from_sky == MOST_FOLDS || self.trains.len() == MOST_TRAINS {
                self.folds.is_cut_short = true;
                return Ok(());
            }
            let grid = &self.grids[place[0]];
            let vetter =
                Vetter { stretch: &self.stretch, grid, octave: place[0], trains: &self.trains };
            match vetter.vet(grid.ephemeris(&peak, dm))? {
                Vetted::OnlyBursts => {
                    let site = &mut self.sites[number];
                    if std::mem::replace(&mut site.masks_bursts, true) {
                        site.bases.retain(|&base| base != peak.base);
                    }
                    site.searched_after = None;
                }
                Vetted::Periodic(_, fold)
                    if only_local && !fold.as_deref().is_some_and(Fold::looks_local) =>
                {
                    return Ok(());
                }
                Vetted::Periodic(train, fold) => {
                    self.trains.push(train);
                    fold.into_iter().for_each(|fold| self.add(*fold));
                }
            }
        }
    }

    /// Lists a fold, or adds its period to the harmonics of an earlier one.
    fn add(&mut self, fold: Fold) {
        let shortest_s = self.stretch.plan.settings.period_s.map_or(0.0, |periods_s| periods_s.low);
        if let Some(known) = fold.known.filter(|known| 1.1 * known.period_s() < shortest_s) {
            self.folds
                .unlisted
                .extend(Some(known).filter(|known| !self.folds.unlisted.contains(known)));
            return;
        }
        let (length_s, sweep_s) = (self.stretch.length_s(), self.stretch.plan.band.sweep_s());
        match self.folds.all.iter_mut().find(|earlier| earlier.explains(&fold, length_s, sweep_s)) {
            Some(earlier) => earlier.harmonics_s.push(fold.period_s),
            None => self.folds.all.push(fold),
        }
    }

    /// Searches some sites with all the trains taken out, one group at a time. Each keeps the bases that pass.
    fn update(&mut self, is_due: impl Fn(&Site) -> bool, advanced: Advanced) -> Result<()> {
        let Self { stretch, grids, trains, is_screened, .. } = self;
        let search = |subbands: &Subbands, site: &mut Site| {
            let (mut series, bursts) = subbands.dedisperse(site.dm);
            for burst in bursts {
                let gain = if site.masks_bursts { 0.0 } else { burst.clipping() };
                series[burst.extent].iter_mut().for_each(|bin| *bin *= gain);
            }
            let peaks = grids[site.place[0]].peaks(series, &site.bases, *is_screened, stretch.tier);
            site.bases = peaks.iter().map(|peak| peak.base).collect();
            site.peak = peaks.into_iter().min_by(|a, b| b.raw_snr.total_cmp(&a.raw_snr));
            site.searched_after = Some(trains.len());
        };
        let mut due = Vec::from_iter(self.sites.iter_mut().filter(|site| is_due(site)));
        let share = (due.len() as f64).recip();
        for sites in due.chunk_by_mut(|a, b| a.place == b.place) {
            let subbands = stretch.load(sites[0].place, trains)?;
            for sites in sites.chunks_mut((BINS_IN_HAND / subbands.len().max(1)).max(1)) {
                let unless_stopped = |site: &mut &mut Site| {
                    stop::check().map(|()| search(&subbands, site)).and_then(|()| advanced(share))
                };
                sites.par_iter_mut().try_for_each(unless_stopped)?;
            }
        }
        Ok(())
    }
}
