//! Covering a stretch of time with overlapping spans, each of a length that suits a search.

use std::ops::{Range, RangeInclusive};

/// The samples in a unit of the MultiBeam search are a power of two in this range.
pub const UNIT_SAMPLES: RangeInclusive<usize> = 1 << 14..=1 << 23;
const USUAL_UNIT_SAMPLES: usize = 1 << 20;
/// A narrow band gets fewer samples, so that its units last no longer than this.
const LONGEST_USUAL_UNIT_S: f64 = 160.0;
/// Units start at most this share of their length apart.
const UNIT_ADVANCE: f64 = 0.8;
/// The longest transform of the MultiBeam search.
const LONGEST_SPECTRUM: usize = 1 << 17;

/// The length of a scan while the telescope follows the sky, as in Breakthrough Listen's surveys.
const TRACKING_SCAN_S: f64 = 300.0;
/// A plain sum loses least of a Gaussian when it spans this many widths at half power.
const CROSSINGS_IN_A_SCAN: f64 = 1.2;

/// The spans that a search wants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cover {
    /// Work units: equally long, with one polarisation each.
    WorkUnits,
    /// Units of the MultiBeam search. The last may be shorter, rather than repeat most of another.
    Units,
    /// The same, with one polarisation each, as in search folders of version 1.
    UnitsApart,
    /// Scans of the track search, out to this drift rate.
    Scans {
        /// A filterbank's sub-bands overlap by as much as a track can move.
        max_drift_hz_per_s: f64,
    },
}

/// What the spans' lengths depend on.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub row_rate_hz: f64,
    /// The time that a source takes to cross the beam, in a drift scan.
    pub crossing_s: Option<f64>,
}

impl Timing {
    /// The usual number, or twice that if a beam crossing fits in it but leaves little baseline.
    pub fn usual_unit_samples(self) -> usize {
        let fitting = ((LONGEST_USUAL_UNIT_S * self.row_rate_hz) as usize).max(1);
        let usual = (1 << fitting.ilog2()).clamp(*UNIT_SAMPLES.start(), USUAL_UNIT_SAMPLES);
        if (0.5..=1.0).contains(&self.crossing_share(usual)) { 2 * usual } else { usual }
    }

    /// The share of so many rows that a crossing takes: infinite when tracking.
    fn crossing_share(self, rows: usize) -> f64 {
        self.crossing_s.map_or(f64::INFINITY, |seconds| seconds * self.row_rate_hz / rows as f64)
    }

    /// Units of up to `samples` that cover `rows`, evenly spread from the first row to the last.
    pub fn units(self, rows: u64, samples: usize, may_end_short: bool) -> Vec<Range<u64>> {
        let samples = samples.min(1 << rows.ilog2());
        let unit = |start: u64| start..start + samples as u64;
        let spare = rows - samples as u64;
        let advance = UNIT_ADVANCE * samples as f64;
        let steps = (spare as f64 / advance).ceil() as u64;

        // A last unit keeps the usual overlap and the longest spectrum. A transit needs a whole one.
        let rest = spare.saturating_sub((steps.saturating_sub(1) as f64 * advance) as u64);
        let last =
            ((rest as f64 / UNIT_ADVANCE) as usize).next_power_of_two().max(LONGEST_SPECTRUM);
        if may_end_short && self.crossing_share(samples) > 1.0 && steps > 0 && last < samples {
            let whole = (0..steps).map(|step| unit((step as f64 * advance) as u64));
            return whole.chain(std::iter::once(rows - last as u64..rows)).collect();
        }
        let start = |step| u128::from(spare) * u128::from(step) / u128::from(steps.max(1));
        (0..=steps).map(|step| unit(start(step) as u64)).collect()
    }

    /// Scans that cover `rows`, each with a number of rows in `lengths` if there are that many.
    ///
    /// They start at even steps from the first row, so a longer recording has the same scans but
    /// for the last. That one ends with the rows, and may be up to a third longer than the others.
    pub fn scans(self, rows: u64, lengths: RangeInclusive<u64>) -> Vec<Range<u64>> {
        let scan_s = self.crossing_s.map_or(TRACKING_SCAN_S, |s| CROSSINGS_IN_A_SCAN * s);
        let len =
            ((scan_s * self.row_rate_hz) as u64).clamp(*lengths.start(), lengths.end() * 3 / 4);
        // A transit is short, so some scan must be nearly centred on it.
        let advance = if self.crossing_s.is_some() { len / 2 } else { len * 3 / 4 };
        let mut scans = Vec::new();
        let mut start = 0;
        while rows - start > len * 4 / 3 {
            scans.push(start..start + len);
            start += advance;
        }
        scans.push(start.min(rows.saturating_sub(len))..rows);
        scans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scans_overlap_and_reach_the_end_of_any_length() {
        let timing = Timing { row_rate_hz: 1.0, crossing_s: None };
        assert_eq!(timing.scans(302, 16..=8192), vec![0..302]);
        assert_eq!(timing.scans(700, 16..=8192), [0..300, 225..525, 400..700]);
        for rows in 1..3000 {
            let scans = timing.scans(rows, 16..=8192);
            assert_eq!((scans[0].start, scans[scans.len() - 1].end), (0, rows));
            assert!(scans.array_windows().all(|[a, b]| b.start + 75 <= a.end), "{scans:?}");
        }
    }
}
