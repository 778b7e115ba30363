//! What a campaign rules out: each target's faintest transmitter, and the share of stars that can have one.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::path::Path;

use serde::Serialize;

use super::across::FALSE_FLAGS;
use super::cadence::Cadence;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::narrowband::{Recovery, flux_w_per_m2, plain_name};
use crate::text::printable;

const PARSEC_M: f64 = 3.085_677_581e16;
const MOST_BYTES: u64 = 1 << 26;
/// With planted lines, the limit is the faintest strength of which this share came back.
const COMPLETE: f64 = 0.9;

/// Under each target's name, its distance in parsecs.
#[derive(Default)]
pub struct Distances(BTreeMap<String, f64>);

impl Distances {
    /// Reads a table with the columns `name` and `distance_pc`. An empty distance is not known.
    pub fn read(path: &Path) -> Result<Self> {
        let text =
            files::text(&files::read(path, MOST_BYTES).map_err(|error| error.in_file(path))?);
        Self::parse(&text)
            .map_err(|cause| ErrorKind::Input.because(printable(&cause)).in_file(path))
    }

    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let separator = text.bytes().find(|mark| b",;\t".contains(mark)).unwrap_or(b',');
        let mut table = csv::ReaderBuilder::new()
            .delimiter(separator)
            .trim(csv::Trim::All)
            .flexible(true)
            .from_reader(text.as_bytes());
        let headings = table.headers().map_err(|cause| cause.to_string())?.clone();
        let column = |names: &[&str]| {
            let is_it = |heading: &str| names.iter().any(|name| heading.eq_ignore_ascii_case(name));
            headings
                .iter()
                .position(is_it)
                .ok_or("its first line must name the columns name and distance_pc")
        };
        let columns = [column(&["name", "target", "source_name"])?, column(&["distance_pc"])?];
        let mut distances = BTreeMap::new();
        for row in table.records() {
            let row = row.map_err(|cause| cause.to_string())?;
            let [name, distance] = columns.map(|column| row.get(column).unwrap_or(""));
            if row.iter().skip(headings.len()).any(|cell| !cell.is_empty()) {
                return Err(format!(
                    "the line of {name} has more cells than the first: write a decimal point"
                ));
            }
            if distance.is_empty() {
                continue;
            }
            let parsecs = distance.parse().ok().filter(|parsecs| (1e-9..1e10).contains(parsecs));
            let parsecs: f64 =
                parsecs.ok_or_else(|| format!("{distance} is no distance, for {name}"))?;
            if distances.insert(plain_name(name), parsecs).is_some_and(|earlier| earlier != parsecs)
            {
                return Err(format!("it has two distances for {name}"));
            }
        }
        Ok(Self(distances))
    }
}

/// The equivalent isotropic radiated power of a transmitter that gives a flux: 4πd² times that.
fn eirp_w(flux_w_per_m2: f64, distance_pc: f64) -> f64 {
    4.0 * PI * (distance_pc * PARSEC_M).powi(2) * flux_w_per_m2
}

/// The most stars that can have a transmitter, as a share and at 95% confidence, if none of so many showed
/// one: (1 − 0.05^(1/N))/η, for the share η of signals that the search keeps.
pub fn most_transmitting(stars: usize, completeness: f64) -> f64 {
    ((1.0 - libm::pow(0.05, 1.0 / stars as f64)) / completeness).min(1.0)
}

/// The planted lines of one band that came back as clean events.
#[derive(Serialize)]
pub struct Completeness {
    pub band_mhz: String,
    #[serde(flatten)]
    pub cell: Recovery,
}

pub fn band_mhz(cadence: &Cadence) -> String {
    let band_hz = cadence.digest.band_hz;
    format!("{:.3} to {:.3}", band_hz.low / 1e6, band_hz.high / 1e6)
}

/// Summed over the cadences of each band.
pub fn completeness(cadences: &[Cadence]) -> Vec<Completeness> {
    let mut sums = BTreeMap::new();
    for (cadence, cell) in cadences
        .iter()
        .flat_map(|cadence| cadence.digest.injection.iter().map(move |cell| (cadence, cell)))
    {
        let kind = [cell.width_hz, cell.strength, cell.drift_hz_per_s].map(f64::to_bits);
        let sum = sums.entry((band_mhz(cadence), kind)).or_insert(Recovery {
            planted: 0,
            recovered: 0,
            ..*cell
        });
        sum.planted += cell.planted;
        sum.recovered += cell.recovered;
    }
    sums.into_iter().map(|((band_mhz, _), cell)| Completeness { band_mhz, cell }).collect()
}

/// What one cadence rules out.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Limit {
    pub max_drift_hz_per_s: f64,
    /// The share of the band that was neither masked nor dead.
    pub usable_share: f64,
    pub faintest_strength: Option<f64>,
    /// The share of such signals that would have been listed with no flag, if that was measured.
    pub completeness: Option<f64>,
    pub flux_w_per_m2: Option<f64>,
    pub distance_pc: Option<f64>,
    pub eirp_w: Option<f64>,
}

impl Limit {
    /// An unfinished search rules nothing out.
    pub fn of(
        cadence: &Cadence,
        planted: &[Completeness],
        sefd_jy: Option<f64>,
        distances: &Distances,
    ) -> Self {
        let band_mhz = band_mhz(cadence);
        let tones =
            planted.iter().filter(|row| row.band_mhz == band_mhz && row.cell.width_hz == 0.0);
        let tones = Vec::from_iter(tones.map(|row| &row.cell));
        let share = |cells: &[&Recovery]| {
            let sum =
                |count: fn(&&Recovery) -> usize| cells.iter().map(count).sum::<usize>() as f64;
            (cells[0].strength, sum(|cell| cell.recovered) / sum(|cell| cell.planted).max(1.0))
        };
        let shares = Vec::from_iter(tones.chunk_by(|a, b| a.strength == b.strength).map(share));
        let measured = shares.iter().find(|(_, share)| *share >= COMPLETE).or(shares.last());
        // A noisier cadence than the others of its band keeps its own limit.
        let faintest_strength = cadence
            .digest
            .faintest_strength
            .filter(|_| cadence.digest.is_finished && cadence.digest.usable_share > 0.0);
        let faintest_strength =
            faintest_strength.map(|own| measured.map_or(own, |(strength, _)| strength.max(own)));
        let flux_w_per_m2 = faintest_strength
            .zip(sefd_jy)
            .map(|(strength, sefd_jy)| flux_w_per_m2(strength, sefd_jy));
        let distance_pc = distances.0.get(&plain_name(cadence.target().target_or_name())).copied();
        Self {
            max_drift_hz_per_s: cadence.digest.max_drift_hz_per_s,
            usable_share: cadence.digest.usable_share,
            faintest_strength,
            completeness: measured.map(|(_, share)| share * (1.0 - FALSE_FLAGS)),
            flux_w_per_m2,
            distance_pc,
            eirp_w: flux_w_per_m2
                .zip(distance_pc)
                .map(|(flux, distance_pc)| eirp_w(flux, distance_pc)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Price et al. (2020): S/N 10 in channels of 2.79 Hz, two polarisations, 300 s, 10 Jy and 50 pc give
    /// 2×10¹² W. Margot et al. (2023): 94% of 47 stars give 6.6%.
    #[test]
    fn published_limits_follow_from_their_inputs() {
        let strength = 10.0 * (2.79_f64 / (2.0 * 300.0)).sqrt();
        assert!((eirp_w(flux_w_per_m2(strength, 10.0), 50.0) / 2.04e12 - 1.0).abs() < 0.005);
        assert!((most_transmitting(47, 0.94) - 0.066).abs() < 5e-4);
    }

    #[test]
    fn a_spreadsheets_table_is_read_and_a_decimal_comma_is_refused() {
        let read =
            Distances::parse("Type,Name, distance_pc\r\nG2,\"HIP 12\",3.5\r\nM,x,\r\n,,\r\n")
                .unwrap();
        assert_eq!(read.0, BTreeMap::from([(plain_name("hip_12"), 3.5)]));
        for text in [
            "name;distance_pc\na;3,5",
            "name,distance_pc\na,3,5",
            "name,distance_pc\na,3\nA,4",
            "name,distance_pc\na,-1",
        ] {
            assert!(Distances::parse(text).is_err(), "{text}");
        }
    }
}
