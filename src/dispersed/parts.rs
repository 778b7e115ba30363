//! Where a signal lies among the parts of the band, or of the time.

use std::ops::Range;

/// A run of neighbouring parts is brighter than the whole if its S/N² is higher by this much. With a few hundred
/// runs to choose from, noise gains that much under once in a hundred tries.
const LEAST_GAIN: f64 = 16.0;

/// The neighbouring parts that hold a signal.
#[derive(Clone, Debug)]
pub struct Brightest {
    /// All the parts, unless a run of fewer is clearly brighter.
    pub parts: Range<usize>,
    /// The S/N in those parts, and in the rest.
    pub snr: f64,
    pub rest_snr: f64,
}

impl Brightest {
    /// From the excess of each part, and the variance of its noise.
    pub fn among(parts: &[(f64, f64)]) -> Self {
        let mut running = vec![(0.0, 0.0)];
        for (excess, variance) in parts {
            let (excesses, variances) = running[running.len() - 1];
            running.push((excesses + excess, variances + variance));
        }
        let sums = |run: &Range<usize>| {
            let [start, end] = [running[run.start], running[run.end]];
            (end.0 - start.0, end.1 - start.1)
        };
        let snr = |(excess, variance): (f64, f64)| {
            if variance > 1e-9 { excess / variance.sqrt() } else { 0.0 }
        };
        let all = 0..parts.len();
        let runs =
            all.clone().flat_map(|start| (start + 1..=parts.len()).map(move |end| start..end));
        // Of equal runs, which differ by masked parts, the shortest.
        let best =
            runs.max_by(|a, b| snr(sums(a)).total_cmp(&snr(sums(b))).then(b.len().cmp(&a.len())));
        let whole = sums(&all);
        let is_brighter =
            |run: &Range<usize>| snr(sums(run)).powi(2) > snr(whole).powi(2) + LEAST_GAIN;
        let parts = best.filter(is_brighter).unwrap_or(all);
        let brightest = sums(&parts);
        Self {
            snr: snr(brightest),
            rest_snr: snr((whole.0 - brightest.0, whole.1 - brightest.1)),
            parts,
        }
    }

    /// Whether the other parts are dark. They may have an S/N of 5, which the search has chosen out of
    /// noise, or a tenth of the signal's, which leaks.
    pub fn is_alone(&self) -> bool {
        self.rest_snr < (0.1 * self.snr).max(5.0)
    }

    /// Whether the signal lies in at most an eighth of `count` parts, or in one, and nowhere else.
    pub fn is_confined(&self, count: usize) -> bool {
        count >= 4 && self.parts.len() <= count.div_ceil(8) && self.is_alone()
    }
}
