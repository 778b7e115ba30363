//! How much of each band is taken by tones, through a whole campaign.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cadence::Cadence;
use super::limits::band_mhz;
use crate::math::Span;
use crate::narrowband::Tone;

const BIN_HZ: f64 = 1000.0;
/// A bin is crowded if it has a tone toward this share of the targets that cover it, and at least so many.
const CROWDED_SHARE: f64 = 0.25;
const CROWDED_TARGETS: usize = 3;
/// The columns of a band's plot.
const COLUMNS: usize = 400;

/// One band.
#[derive(Serialize)]
pub struct Occupancy {
    pub band_hz: Span,
    pub cadences: usize,
    pub tones: usize,
    /// The share of the bins of 1 kHz in which a cadence has a tone, on average.
    pub occupied_share: f64,
    /// The frequencies that have tones toward many targets.
    pub crowded_hz: Vec<Span>,
    /// Through the band, the greatest share of the targets that have a tone in one bin.
    #[serde(skip)]
    pub shares: Vec<[f64; 2]>,
}

/// `tones` are in order of frequency, each with the number of its cadence.
pub fn occupancy(cadences: &[Cadence], tones: &[(Tone, u32)]) -> Vec<Occupancy> {
    let mut bands = BTreeMap::<_, Vec<usize>>::new();
    cadences
        .iter()
        .enumerate()
        .for_each(|(number, cadence)| bands.entry(band_mhz(cadence)).or_default().push(number));
    let of_band = |members: Vec<usize>| {
        let band_hz = cadences[members[0]].digest.band_hz;
        // For each cadence of this band, its star.
        let mut targets = vec![None; cadences.len()];
        members.iter().for_each(|&member| targets[member] = Some(cadences[member].star));
        let all_targets = BTreeSet::from_iter(targets.iter().flatten()).len() as f64;
        let place = |hz: f64| tones.partition_point(|(tone, _)| tone.frequency_hz < hz);
        let bin = |tone: &Tone| (tone.frequency_hz / BIN_HZ).floor();
        let mut band = Occupancy {
            band_hz,
            cadences: members.len(),
            tones: 0,
            occupied_share: 0.0,
            crowded_hz: Vec::new(),
            shares: (0..COLUMNS)
                .map(|n| [band_hz.low + (n as f64 + 0.5) * band_hz.width() / COLUMNS as f64, 0.0])
                .collect(),
        };
        for tones in tones[place(band_hz.low)..place(band_hz.high.max(band_hz.low))]
            .chunk_by(|a, b| bin(&a.0) == bin(&b.0))
        {
            let ours = tones
                .iter()
                .map(|&(_, cadence)| cadence as usize)
                .filter(|&cadence| targets[cadence].is_some());
            let toward = BTreeSet::from_iter(ours.clone().map(|cadence| targets[cadence])).len();
            band.tones += ours.clone().count();
            band.occupied_share += BTreeSet::from_iter(ours).len() as f64
                / members.len() as f64
                / (band_hz.width() / BIN_HZ).ceil();
            let low = bin(&tones[0].0) * BIN_HZ;
            if toward >= CROWDED_TARGETS && toward as f64 >= CROWDED_SHARE * all_targets {
                band.crowded_hz.push(Span { low, high: low + BIN_HZ });
            }
            let column = ((tones[0].0.frequency_hz - band_hz.low) / band_hz.width()
                * COLUMNS as f64) as usize;
            let share = &mut band.shares[column.min(COLUMNS - 1)][1];
            *share = share.max(toward as f64 / all_targets);
        }
        Occupancy { crowded_hz: Span::unite(band.crowded_hz), ..band }
    };
    let mut all = Vec::from_iter(bands.into_values().map(of_band));
    all.sort_by(|a, b| a.band_hz.low.total_cmp(&b.band_hz.low));
    all
}
