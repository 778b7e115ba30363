//! The search of one piece, from its raw data to its tracks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::chance::{self, Odds};
use super::confirm::Confirmed;
use super::filterbank::{Patches, Waterfall, add_wide_lines};
use super::follow::NARROWEST_SHARE;
use super::link;
use super::path::Path;
use super::plan::Stage;
use super::prefilter::Prefilter;
use super::scan::{DataKind, Extent, Scan};
use super::screen::{self, Cells, Screen};
use super::settings::Settings;
use super::track::Track;
use super::voltages::{Prepared, prepare_on};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::{Span, wrap};
use crate::recording::{Data, Powers, Voltages};

/// What the search of one piece found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The signals, best first.
    pub tracks: Vec<Track>,
    /// How many of them noise alone would give.
    pub expected_by_chance: f64,
    /// The strength of a clean, steady tone that is found half of the time, or 0 if nothing was searched.
    pub faintest_strength: f64,
    /// The strength at which a tone that drifts as fast as the search allows is found half of the time.
    pub faintest_fast_strength: f64,
    /// Whether the piece holds so many signals that the search stopped before it reached the faintest.
    pub crowded: bool,
    /// The frequencies that could not be searched.
    pub blanked_hz: Vec<Span>,
}

/// Finds the tracks in raw data whose frequency at their own middle lies in `own_hz`. Data that
/// is handed over is cleaned in place, which saves a copy.
///
/// Call it from outside the thread pool. A thread of the pool that waits for its own work takes up any other
/// meanwhile. If that could be a whole piece, with all its waits for a GPU, the first work would be held up.
pub fn search(
    data: Cow<Data>,
    own_hz: Span,
    settings: &Settings,
    compute: &Compute,
) -> Result<Found> {
    let band_hz = match &*data {
        Data::Voltages(voltages) => voltages.rate_hz,
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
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
        Cow::Owned(Data::Channels(_)) | Cow::Borrowed(Data::Channels(_)) => None,
        Cow::Owned(Data::Powers(ref powers)) | Cow::Borrowed(&Data::Powers(ref powers)) => {
            compute.pool.install(|| search_powers(powers, settings, compute, tier))?
        }
    };
    let Some(mut found) = searched else {
        return Ok(Found {
            tracks: Vec::new(),
            expected_by_chance: 0.0,
            faintest_strength: 0.0,
            faintest_fast_strength: 0.0,
            crowded: false,
            blanked_hz: vec![own_hz],
        });
    };
    found.tracks.retain(|track| (own_hz.low..own_hz.high).contains(&track.offset_hz));
    found.blanked_hz.iter_mut().for_each(|blanked| *blanked = blanked.within(own_hz));
    found.blanked_hz.retain(|blanked| blanked.width() > 0.0);
    found.expected_by_chance *= own_hz.width().max(0.0) / band_hz;
    Ok(found)
}

fn search_voltages(
    voltages: Cow<Voltages>,
    settings: &Settings,
    compute: &Compute,
    tier: Tier,
) -> Result<Option<Found>> {
    let pool = &compute.pool;
    let Some((plan, prepared)) = prepare_on(voltages, settings, tier, compute)? else {
        return Ok(None);
    };
    let Prepared { mut bands, carriers, blanked_hz, on_device } = prepared;
    let mut confirmed = Confirmed::new(Odds::new(plan.extent, settings), carriers, pool);
    let mut screen = Screen::new(compute, on_device)?;
    for (index, stage) in plan.stages.iter().enumerate() {
        let is_deepest = index + 1 == plan.stages.len();
        let sites = if is_deepest { Screen::audited_sites } else { Screen::sites };
        let sites = sites(&mut screen, &bands, confirmed.signals, stage)?;
        let prefilter = Prefilter::new(&bands, stage, &confirmed.odds);
        confirmed.confirm(&mut bands, stage, sites, &mut |bands, revision, triggers| {
            match &prefilter {
                Some(prefilter) => screen.rejected(bands, revision, prefilter, triggers),
                None => Ok(BTreeSet::new()),
            }
        })?;
    }
    let mut found =
        pool.install(|| conclude(confirmed, &plan.extent, &plan.stages, blanked_hz, &|_, _| 1.0));
    // A sampled band wraps around, so a track that has left it at one edge lies inside the other.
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
    let Some(mut waterfall) = Waterfall::new(powers, settings.max_drift_hz_per_s, tier) else {
        return Ok(None);
    };
    let extent = *waterfall.extent();
    let patches = Patches::find(&waterfall);
    let stages = Stage::of_channels(&extent, waterfall.channels, waterfall.row_share, settings);
    let odds = Odds::new(extent, settings);
    let mut confirmed = Confirmed::new(odds, Vec::new(), &compute.pool);
    let mut cells = Cells::default();
    for stage in &stages {
        waterfall.fill(stage, &mut cells);
        let mut sites = screen::sites_of_cells(&cells, stage, &compute.device, tier);
        // Where sums spread more widely, a trigger needs a sum that is higher in proportion.
        let width = (stage.bin_hz / waterfall.channel_hz()).round() as usize;
        sites.retain(|&site| {
            let factor =
                waterfall.red_noise_factor(stage.path(site, &extent).drift_hz_per_s, width);
            stage.spare_strength(site.sum) >= (factor.sqrt() - 1.0) * stage.level_strength()
        });
        confirmed.confirm(&mut waterfall, stage, sites, &mut |_, _, _| Ok(BTreeSet::new()))?;
    }
    let (brief, is_crowded) = patches.unexplained(&waterfall, &confirmed.traces, &odds);
    confirmed.traces.extend(brief);
    confirmed.crowded |= is_crowded;
    add_wide_lines(&mut confirmed.traces, &waterfall, &odds);
    // Masked rows cost as much sensitivity as red noise of one over their share would.
    let red_noise_factor = |drift_hz_per_s: f64, width_hz: f64| {
        let channels = (width_hz / waterfall.channel_hz()).round() as usize;
        waterfall.red_noise_factor(drift_hz_per_s, channels) / waterfall.row_share
    };
    let mut found =
        conclude(confirmed, &extent, &stages, waterfall.blanked_hz.clone(), &red_noise_factor);
    found.expected_by_chance *= waterfall.band_share;
    Ok(Some(found))
}

/// Links the confirmed signals into tracks, and works out the limits of sensitivity. `red_noise_factor` is
/// given a drift in Hz/s and a width in Hz.
fn conclude(
    confirmed: Confirmed,
    extent: &Extent,
    stages: &[Stage],
    blanked_hz: Vec<Span>,
    red_noise_factor: &dyn Fn(f64, f64) -> f64,
) -> Found {
    let odds = confirmed.odds;
    let faintest = |drift_hz_per_s: f64| {
        let limit = |stage: &Stage| {
            faintest_strength(stage, extent, &odds, drift_hz_per_s)
                * red_noise_factor(drift_hz_per_s, stage.bin_hz).sqrt()
        };
        let fastest =
            stages.iter().map(|stage| stage.max_drift_hz_per_s(extent)).fold(0.0, f64::max);
        let reaches =
            |stage: &&Stage| stage.max_drift_hz_per_s(extent) >= drift_hz_per_s.min(fastest);
        stages.iter().filter(reaches).map(limit).fold(f64::INFINITY, f64::min)
    };
    Found {
        faintest_strength: faintest(0.0),
        faintest_fast_strength: faintest(odds.max_drift_hz_per_s),
        tracks: link::link(confirmed.traces, extent),
        expected_by_chance: odds.expected_per_hz * extent.band_hz,
        crowded: confirmed.crowded,
        blanked_hz,
    }
}

/// The strength at which a stage finds half of the clean tones of some drift. A tone must become a
/// trigger, and then pass the threshold in the narrowest boxcar that suits it.
fn faintest_strength(stage: &Stage, extent: &Extent, odds: &Odds, drift_hz_per_s: f64) -> f64 {
    let all = extent.all();
    let bin_hz = extent.bin_hz(&all);
    let smear_hz = extent.smear_hz(drift_hz_per_s);
    let narrowest_hz =
        (NARROWEST_SHARE * stage.bin_hz).max(extent.widths_hz(&all, 0.0).low).max(smear_hz);
    let bins = (narrowest_hz / bin_hz).round();
    let threshold = odds.threshold(&all, bins * bin_hz, Path::default());
    let mean = chance::mean_of_rarity(extent.terms(&all, bins as usize), threshold);
    // The shares of a tone's power that a stage's line and a boxcar catch, which are set so that this limit
    // agrees with the 50% points of `scripts/recovery.py`. In a filterbank, the nearest channel holds 0.77 of a
    // tone in the mean: that is the mean of sinc² over half a channel to each side.
    let (on_line, in_boxcar) = match extent.kind {
        DataKind::Voltages { .. } => (0.75, 1.0),
        DataKind::Powers { .. } if bins > 2.0 => (0.8 * (stage.bin_hz / smear_hz).min(1.0), 0.95),
        DataKind::Powers { .. } => (0.8, 0.8),
    };
    (stage.level_strength() / on_line).max((mean - 1.0) * bins * bin_hz / in_boxcar)
}
