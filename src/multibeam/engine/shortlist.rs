//! The collector for surveys: the best few sites of each cell, with no limit that ends the run.
//!
//! A cell is one kind, FFT length and band of drift rates, and an eighth of the unit: of its time
//! for spikes and autocorrelations, and of its band for the rest. All that is known from a flag, so
//! a full cell turns weaker flags away unconfirmed. That bounds time and memory, and interference
//! costs only the cells that it fills.
//!
//! A tone is a spike at dozens of neighbouring drift rates. Those sites are *rivals*, of which only
//! the best is kept, so a tone costs a few confirmations in each spectrum and fills no cell.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Collector, Interest};
use crate::multibeam::exact::{Finding, Job, Site};
use crate::multibeam::screen::FlaggedSite;
use crate::sah::signal::Kind;

const PARTS: usize = 8;
/// Band n of drift rates starts at n² times this. No band depends on the widest drift searched.
const FIRST_BAND_HZ_PER_S: f64 = 0.01;
/// The drift rates in a run of rivals. A weaker tone in the same run and spectrum is seen at the
/// best site's rate, where it sweeps under 2.4 bins.
const RIVAL_STEPS: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    kind: Kind,
    length: u8,
    band: i32,
    part: usize,
}

impl Cell {
    fn of(job: &Job, site: Site) -> Self {
        let (pair, kind) = (job.pair(site), site.kind);
        let (length, drift) = (job.plan.length(pair), job.plan.drift_hz_per_s(pair));
        let is_spectrum = matches!(kind, Kind::Spike | Kind::Autocorr);
        let indices = if is_spectrum { length.spectra } else { length.fft_len };
        let band = (drift.abs() / FIRST_BAND_HZ_PER_S).sqrt().copysign(drift) as i32;
        Self { kind, length: pair.length, band, part: site.index as usize * PARTS / indices }
    }

    fn capacity(self) -> usize {
        if self.kind == Kind::Spike { Shortlist::SPIKE_SITES } else { 8 }
    }

    fn fastest_drift_hz_per_s(self) -> f64 {
        FIRST_BAND_HZ_PER_S * f64::from(self.band.abs() + 1).powi(2)
    }
}

/// Whether two sites of one cell are spikes of one spectrum, in one run of drift rates.
fn are_rivals(job: &Job, one: Site, other: Site) -> bool {
    let run = |site: Site| {
        let pair = job.pair(site);
        let steps = (job.plan.drift_hz_per_s(pair) / job.plan.length(pair).step_hz_per_s).round();
        (steps / RIVAL_STEPS + 0.5).floor()
    };
    one.kind == Kind::Spike && one.index == other.index && run(one) == run(other)
}

/// The findings of one site, best first. They are shared, since the engine copies a collector for
/// each batch.
type Entry = Arc<Vec<Finding>>;

/// The reportable findings of each cell's best sites.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shortlist {
    /// Each cell's sites: best first, and the earliest first among equals.
    cells: BTreeMap<Cell, Vec<Entry>>,
}

impl Shortlist {
    /// The sites in a cell of spikes.
    pub const SPIKE_SITES: usize = 32;

    /// The findings of each site that was kept.
    pub fn sites(&self) -> impl Iterator<Item = &[Finding]> {
        self.cells.values().flatten().map(|entry| &entry[..])
    }

    /// The kind and the fastest drift of each cell that may have lost findings: it is full, or one
    /// of its spectra gave as many spikes as any may.
    pub fn full_cells(&self, job: &Job) -> impl Iterator<Item = (Kind, f64)> {
        let most_spikes = job.setup.settings.spikes_per_spectrum;
        let full = self.cells.iter().filter(move |(cell, sites)| {
            sites.len() == cell.capacity() || sites.iter().any(|site| site.len() == most_spikes)
        });
        full.map(|(cell, _)| (cell.kind, cell.fastest_drift_hz_per_s()))
    }
}

impl Collector for Shortlist {
    /// Its limits are the thresholds from the start.
    const LIMITS_START_LOW: bool = false;

    fn floor(&self, job: &Job, kind: Kind) -> f32 {
        job.plan.report_floor[kind]
    }

    fn wants_low_gaussians(&self) -> bool {
        false
    }

    fn interest(&self, job: &Job, &FlaggedSite { site, bound }: &FlaggedSite) -> Interest {
        let cell = Cell::of(job, site);
        let sites = self.cells.get(&cell).map_or(&[][..], Vec::as_slice);
        let rival = sites.iter().find(|entry| are_rivals(job, entry[0].site, site));
        let to_beat = rival.or(sites.get(cell.capacity() - 1));
        let least = to_beat.map_or(self.floor(job, site.kind), |entry| entry[0].score);
        if bound >= least { Interest::HighestFirst } else { Interest::None }
    }

    /// A site's spikes come highest first, and are all kept. Of another kind, only its best is.
    fn offer(&mut self, job: &Job, finding: Finding) {
        if !finding.reportable {
            return;
        }
        let site = finding.site;
        let cell = Cell::of(job, site);
        let sites = self.cells.entry(cell).or_default();
        match sites.iter_mut().find(|entry| entry[0].site == site) {
            None => sites.push(Arc::new(vec![finding])),
            Some(entry) if cell.kind == Kind::Spike => Arc::make_mut(entry).push(finding),
            Some(entry) if finding.score > entry[0].score => *entry = Arc::new(vec![finding]),
            Some(_) => {}
        }
        sites.sort_by(|a, b| b[0].score.total_cmp(&a[0].score).then(a[0].site.cmp(&b[0].site)));
        let mut rivals = (0..sites.len()).filter(|&n| are_rivals(job, sites[n][0].site, site));
        if let Some(loser) = rivals.nth(1) {
            sites.remove(loser);
        }
        sites.truncate(cell.capacity());
    }

    fn is_full(&self, _: &Job) -> bool {
        false
    }
}
