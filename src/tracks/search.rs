//! The search of one piece, from its raw data to its tracks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::chance::{self, Odds};
use super::confirm::Confirmed;
use super::link;
use super::plan::Stage;
use super::powers::Waterfall;
use super::prefilter::Prefilter;
use super::scan::{DataKind, Extent, Scan};
use super::screen::{self, Cells, Screen};
use super::settings::Settings;
use super::track::Track;
use super::voltages::{Prepared, prepare};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::{Span, wrap};
use crate::recording::{Data, Powers, Voltages};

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

fn search_voltages(
    voltages: Cow<Voltages>,
    settings: &Settings,
    compute: &Compute,
    tier: Tier,
) -> Result<Option<Found>> {
    let pool = &compute.pool;
    let Some((plan, prepared)) = pool.install(|| prepare(voltages, settings, tier)) else {
        return Ok(None);
    };
    let Prepared { mut bands, carriers, blanked_hz } = prepared;
    let mut confirmed = Confirmed::new(Odds::new(plan.extent, settings), carriers, pool);
    let mut screen = Screen::new(compute)?;
    for (index, stage) in plan.stages.iter().enumerate() {
        let is_deepest = index + 1 == plan.stages.len();
        let sites = if is_deepest { Screen::audited_sites } else { Screen::sites };
        let sites = sites(&mut screen, &bands, confirmed.signals, stage)?;
        let prefilter = Prefilter::new(&bands, stage, &confirmed.odds);
        confirmed.confirm(
            &mut bands,
            stage,
            sites,
            &mut |bands, revision, paths| match &prefilter {
                Some(prefilter) => screen.rejected(bands, revision, prefilter, paths),
                None => Ok(BTreeSet::new()),
            },
        )?;
    }
    let mut found = pool.install(|| conclude(confirmed, &plan.extent, &plan.stages, blanked_hz));
    // The band is a circle.
    for track in &mut found.tracks {
        track.offset_hz = wrap(track.offset_hz, plan.extent.band_hz);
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
    let stages = Stage::of_channels(&extent, waterfall.channels, settings);
    let mut confirmed = Confirmed::new(Odds::new(extent, settings), Vec::new(), &compute.pool);
    let mut cells = Cells::default();
    for stage in &stages {
        waterfall.fill(stage, &mut cells);
        let sites = screen::sites_of_cells(&cells, stage, &compute.device, tier);
        confirmed.confirm(&mut waterfall, stage, sites, &mut |_, _, _| Ok(BTreeSet::new()))?;
    }
    Ok(Some(conclude(confirmed, &extent, &stages, waterfall.blanked_hz)))
}

fn conclude(
    confirmed: Confirmed,
    extent: &Extent,
    stages: &[Stage],
    blanked_hz: Vec<Span>,
) -> Found {
    let all = extent.all();
    // A tone must become a trigger, and then pass in the narrowest boxcar that a first look tries.
    let faintest = |stage: &Stage| {
        let bin_hz = extent.bin_hz(&all);
        let bins = (stage.bin_hz / 8.0).max(extent.widths_hz(&all, 0.0).low) / bin_hz;
        let width_hz = bins.round() * bin_hz;
        let threshold = confirmed.odds.threshold(&all, width_hz, 0.0);
        let mean = chance::mean_of_rarity(extent.terms(&all, bins.round() as usize), threshold);
        // The shares of a tone's power that a stage's line and a boxcar catch, as measured.
        let (on_line, in_box) = match extent.kind {
            DataKind::Voltages { .. } => (0.75, 1.0),
            DataKind::Powers { .. } => (0.8, 0.8),
        };
        ((stage.level_mean - 1.0) * stage.bin_hz / on_line).max((mean - 1.0) * width_hz / in_box)
    };
    Found {
        faintest_strength: stages.iter().map(faintest).fold(f64::INFINITY, f64::min),
        tracks: link::link(confirmed.traces, extent.span_s(&all)),
        expected_by_chance: 0.0,
        crowded: confirmed.crowded,
        blanked_hz,
    }
}
