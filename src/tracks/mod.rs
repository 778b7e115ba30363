//! The track search: faint tones, summed along their drift through a whole scan.
//!
//! ```text
//! piece -> flatten the noise -> for each rung: screen -> seeds -> follow up -> blank -> link
//! ```
//!
//! A screen sums power along every line of a rung, and gives those well under the threshold as
//! seeds. The exact routine refits each with longer spectra, and only its numbers are reported.
//! `docs/tracks.md` has the method and its figures.

mod chance;
mod fit;
mod follow;
mod glance;
mod harvest;
mod link;
mod path;
mod plan;
mod powers;
mod probe;
mod scan;
mod scenario;
mod screen;
#[cfg(test)]
mod tests;
mod trace;
mod voltages;

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::line::Line;
use crate::math::{Span, wrap};
use crate::recording::{Data, Powers, Voltages};
use chance::Odds;
use glance::Glance;
use harvest::Harvest;
use plan::{Ladder, Rung};
use powers::Waterfall;
use scan::{Extent, Grain, Scan};
use screen::{Cells, Screen};
use voltages::Prepared;

pub use scenario::{Scenario, check};

/// The version of the method. It changes whenever a result would.
pub const METHOD: u32 = 1;

/// How to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The fastest drift to either side.
    pub max_drift_hz_per_s: f64,
    /// The longest spectrum that is screened, at every drift. By default it is 2 to 4 s, and
    /// shorter beyond 4 Hz/s. A filterbank has no use for it.
    pub coherence_s: Option<f64>,
    /// How many times as many chance tracks as usual are let through.
    pub leniency: f64,
}

/// What a piece holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// Best first.
    pub tracks: Vec<Track>,
    /// How many of them noise alone would give.
    pub expected_by_chance: f64,
    /// The strength of a clean tone that is found half of the time, or 0 if nothing was searched.
    pub faintest_strength: f64,
    /// Whether it holds so many signals that the faintest were left.
    pub crowded: bool,
    /// The frequencies that could not be searched.
    pub blanked_hz: Vec<Span>,
}

/// One signal, however bright, broad, bent or brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// The middle of the time in which it is present.
    pub time_s: f64,
    /// The length of that time.
    pub span_s: f64,
    /// From the middle of the band, at `time_s`.
    pub offset_hz: f64,
    /// At `time_s`.
    pub drift_hz_per_s: f64,
    /// The change of the drift, or 0 if a straight line does as well.
    pub bend_hz_per_s2: f64,
    /// At half its height, with any wandering. For a clean tone it is the finest that can be told.
    pub width_hz: f64,
    /// The band in which its power was summed.
    pub bin_hz: f64,
    /// About one standard deviation.
    pub drift_error_hz_per_s: f64,
    /// The mean power in that band, over that of the noise.
    pub power: f64,
    /// By how many standard deviations the power lies above the noise.
    pub snr: f64,
    /// Its own power, over that of the noise in 1 Hz.
    pub strength: f64,
    /// Noise gives `expected_by_chance`·exp(-excess) tracks as good.
    pub excess: f64,
    /// Its strength in 16 equal parts of the whole scan.
    pub profile: Vec<f32>,
}

/// Where a signal should lie, in the piece's own times and offsets.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub line: Line,
    /// How far from the line it may lie in the middle of the scan.
    pub frequency_error_hz: f64,
    /// How far its drift may differ.
    pub drift_error_hz_per_s: f64,
    pub width_hz: f64,
}

/// Finds the tracks in raw data whose frequency at their own middle lies in `own_hz`. Data that
/// is handed over is cleaned in place, which saves a copy.
///
/// Call it from outside the pool. A thread of the pool that waits for its own work takes up any other,
/// and should not get a whole piece to do, with all its waits for a GPU.
pub fn search(
    data: Cow<Data>,
    own_hz: Span,
    settings: &Settings,
    compute: &Compute,
) -> Result<Found> {
    let band_hz = match &*data {
        Data::Voltages(voltages) => voltages.rate_hz,
        Data::Powers(powers) => powers.channels as f64 * powers.channel_hz,
    };
    let own_hz = own_hz.within(Span::around(0.0, band_hz / 2.0));
    let tier = match compute.device {
        Device::Cpu(tier) => tier,
        _ => Tier::chosen()?,
    };
    let searched = match data {
        Cow::Owned(Data::Voltages(voltages)) => {
            search_voltages(Cow::Owned(voltages), settings, compute, tier)?
        }
        Cow::Borrowed(Data::Voltages(voltages)) => {
            search_voltages(Cow::Borrowed(voltages), settings, compute, tier)?
        }
        Cow::Owned(Data::Powers(ref powers)) | Cow::Borrowed(&Data::Powers(ref powers)) => {
            compute.pool.install(|| search_powers(powers, settings, compute, tier))?
        }
    };
    let Some(mut found) = searched else {
        return Ok(Found {
            tracks: Vec::new(),
            expected_by_chance: 0.0,
            faintest_strength: 0.0,
            crowded: false,
            blanked_hz: vec![own_hz],
        });
    };
    found.tracks.retain(|track| (own_hz.low..own_hz.high).contains(&track.offset_hz));
    found.blanked_hz.iter_mut().for_each(|blanked| *blanked = blanked.within(own_hz));
    found.blanked_hz.retain(|blanked| blanked.width() > 0.0);
    found.expected_by_chance = chance::expected_per_hz(settings) * own_hz.width().max(0.0);
    Ok(found)
}

/// For each prediction, the best track within its errors, however faint, and the -ln of the chance
/// that noise gives as good a one there.
pub fn probe(data: &Data, predictions: &[Prediction]) -> Vec<(Track, f64)> {
    let tier = Tier::available()[0];
    let on = |scan: &dyn Scan, carriers: &[trace::Trace]| {
        predictions.iter().map(|prediction| probe::probe(scan, carriers, prediction)).collect()
    };
    let probed = match data {
        Data::Voltages(voltages) => {
            let drifts = predictions.iter().map(|prediction| prediction.line.drift_hz_per_s.abs());
            let max_drift_hz_per_s = drifts.fold(0.0, f64::max);
            let settings = Settings { max_drift_hz_per_s, coherence_s: None, leniency: 1.0 };
            prepare(Cow::Borrowed(voltages), &settings, tier)
                .map(|(_, prepared)| on(&prepared.bands, &prepared.carriers))
        }
        Data::Powers(powers) => Waterfall::new(powers, tier).map(|scan| on(&scan, &[])),
    };
    probed.unwrap_or_else(|| vec![(Track::default(), 0.0); predictions.len()])
}

/// Voltages that are too few, or all silent, give nothing.
fn prepare(voltages: Cow<Voltages>, settings: &Settings, tier: Tier) -> Option<(Ladder, Prepared)> {
    let rate_hz = voltages.rate_hz;
    let mut live: Vec<Cow<[_]>> = match voltages {
        Cow::Borrowed(voltages) => voltages.polarisations.iter().map(Cow::from).collect(),
        Cow::Owned(voltages) => voltages.polarisations.into_iter().map(Cow::from).collect(),
    };
    // A dead receiver would only be replaced by noise.
    live.retain(|samples| samples.iter().any(|z| *z != samples[0]));
    let ladder = Ladder::new(live.first()?.len(), rate_hz, live.len(), settings)?;
    let prepared = voltages::prepare(live, &ladder, tier);
    Some((ladder, prepared))
}

fn search_voltages(
    voltages: Cow<Voltages>,
    settings: &Settings,
    compute: &Compute,
    tier: Tier,
) -> Result<Option<Found>> {
    let pool = &compute.pool;
    let Some((ladder, prepared)) = pool.install(|| prepare(voltages, settings, tier)) else {
        return Ok(None);
    };
    let Prepared { mut bands, carriers, blanked_hz } = prepared;
    let mut harvest = Harvest::new(Odds::new(ladder.extent, settings), carriers, pool);
    let mut screen = Screen::new(compute)?;
    for (index, rung) in ladder.rungs.iter().enumerate() {
        let is_deepest = index + 1 == ladder.rungs.len();
        let sites = if is_deepest { Screen::audited_sites } else { Screen::sites };
        let sites = sites(&mut screen, &bands, harvest.signals, rung)?;
        let glance = Glance::new(&bands, rung, &harvest.odds);
        harvest.confirm(&mut bands, rung, sites, &mut |bands, edition, paths| match &glance {
            Some(glance) => screen.hopeless(bands, edition, glance, paths),
            None => Ok(BTreeSet::new()),
        })?;
    }
    let mut found = pool.install(|| conclude(harvest, &ladder.extent, &ladder.rungs, blanked_hz));
    // The band is a circle.
    for track in &mut found.tracks {
        track.offset_hz = wrap(track.offset_hz, ladder.extent.band_hz);
    }
    Ok(Some(found))
}

fn search_powers(
    powers: &Powers,
    settings: &Settings,
    compute: &Compute,
    tier: Tier,
) -> Result<Option<Found>> {
    let Some(mut waterfall) = Waterfall::new(powers, tier) else { return Ok(None) };
    let extent = *waterfall.extent();
    let rungs = Rung::of_channels(&extent, waterfall.channels, settings);
    let mut harvest = Harvest::new(Odds::new(extent, settings), Vec::new(), &compute.pool);
    let mut cells = Cells::default();
    for rung in &rungs {
        waterfall.fill(rung, &mut cells);
        let sites = screen::sites_of_cells(&cells, rung, &compute.device, tier);
        harvest.confirm(&mut waterfall, rung, sites, &mut |_, _, _| Ok(BTreeSet::new()))?;
    }
    Ok(Some(conclude(harvest, &extent, &rungs, waterfall.blanked_hz)))
}

fn conclude(harvest: Harvest, extent: &Extent, rungs: &[Rung], blanked_hz: Vec<Span>) -> Found {
    let all = extent.all();
    // A tone must become a seed, and then pass in the narrowest box that a first look tries.
    let faintest = |rung: &Rung| {
        let bin_hz = extent.bin_hz(&all);
        let bins = (rung.bin_hz / 8.0).max(extent.widths_hz(&all, 0.0).low) / bin_hz;
        let width_hz = bins.round() * bin_hz;
        let threshold = harvest.odds.threshold(&all, width_hz, 0.0);
        let mean = chance::mean_of_rarity(extent.terms(&all, bins.round() as usize), threshold);
        // The shares of a tone's power that a rung's line and a box catch, as measured.
        let (on_line, in_box) = match extent.grain {
            Grain::Voltages { .. } => (0.75, 1.0),
            Grain::Powers { .. } => (0.8, 0.8),
        };
        ((rung.level_mean - 1.0) * rung.bin_hz / on_line).max((mean - 1.0) * width_hz / in_box)
    };
    Found {
        faintest_strength: rungs.iter().map(faintest).fold(f64::INFINITY, f64::min),
        tracks: link::link(harvest.traces, extent.span_s(&all)),
        expected_by_chance: 0.0,
        crowded: harvest.crowded,
        blanked_hz,
    }
}
