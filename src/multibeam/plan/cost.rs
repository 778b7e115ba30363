//! How much work a pair is: in time, for progress and batching, and in the stock app's flops.

use super::{Pair, Plan};
use crate::sah::signal::Kind;

impl Plan {
    /// The time that a pair takes, in units of de-chirping and transforming one sample.
    ///
    /// The weights lie between those measured for the CPU and the CUDA backend.
    pub fn cost(&self, pair: Pair) -> f64 {
        let length = self.length(pair);
        let samples = self.sample_count as f64;
        let segment_len = length.segments.map_or(0.0, |segments| segments.len as f64);
        let search = |kind| match kind {
            _ if !pair.searches.has(kind) => 0.0,
            Kind::Spike => 0.0,
            Kind::Autocorr => 0.8 * samples,
            Kind::Gaussian => 0.4 * samples,
            Kind::Triplet => 0.15 * self.sites(pair, kind) as f64 * segment_len,
            Kind::Pulse => 0.005 * self.sites(pair, kind) as f64 * segment_len * segment_len,
        };
        samples + Kind::ALL.map(search).iter().sum::<f64>()
    }

    /// The cost of the first `pairs` pairs.
    pub fn cost_before(&self, pairs: usize) -> f64 {
        self.pairs[..pairs].iter().map(|&pair| self.cost(pair)).sum()
    }

    /// The stock app's nominal count of operations for the first `pairs` pairs, less the terms
    /// that depend on the samples.
    pub fn stock_flops(&self, pairs: usize) -> f64 {
        let samples = self.sample_count as f64;
        let pair_flops = |&pair: &Pair| {
            let length = self.length(pair);
            let passes = f64::from(length.fft_len.ilog2());
            let n = length.segments.map_or(0.0, |segments| segments.len as f64);
            let search = |kind| {
                let per_site = match kind {
                    _ if !pair.searches.has(kind) => 0.0,
                    Kind::Spike => length.fft_len as f64,
                    Kind::Autocorr => length.fft_len as f64 * (5.0 * passes + 2.0),
                    Kind::Gaussian => {
                        let points = self.gaussian().points;
                        let summing =
                            if length.spectra >= 2 * points { length.spectra + points } else { 0 };
                        (3 * points + 2 + summing) as f64
                    }
                    Kind::Triplet => n + 10.0,
                    Kind::Pulse => n * (n / 5.5 + 400.0),
                };
                per_site * self.sites(pair, kind) as f64
            };
            samples * (5.0 * passes + 4.0) + Kind::ALL.map(search).iter().sum::<f64>()
        };
        let pairs = &self.pairs[..pairs];
        let drifts = pairs.chunk_by(|a, b| a.steps == b.steps).count().saturating_sub(1);
        12.0 * samples * drifts as f64 + pairs.iter().map(pair_flops).sum::<f64>()
    }
}
