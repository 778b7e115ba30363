//! The bins about a coarse rate's edge, and what they add to the allowance of the odd lags.

use std::sync::LazyLock;

use super::super::zoom::{BINS, HalfBins};
use super::spikes::Spikes;
use crate::compute::simd::{Vector, load, vectorised};
use crate::math::Complex32;
use crate::multibeam::screen::sharing::lags::{self, EDGE_BINS, EDGE_REACH, FFT_LEN};

/// The smooth edge at whole bins and at half bins, as far as the bins of any stencil reach.
static SMOOTH: LazyLock<[[f32; 4 * EDGE_BINS]; 2]> = LazyLock::new(|| {
    let near = lags::smooth_edge();
    [0, 1].map(|half| {
        std::array::from_fn(|bin| {
            let half_bin = (2 * (bin + EDGE_REACH) + half).saturating_sub(4 * EDGE_BINS);
            near[half_bin.min(near.len() - 1)]
        })
    })
});

/// The half bins on both sides of an edge.
pub struct NearEdge([Complex32; 4 * EDGE_BINS]);

/// What is kept of them for the stencils.
#[derive(Clone)]
pub struct Edge {
    /// Its frequency f.
    frequency: i64,
    /// At the whole and at the half bins: |q|/√L, negated before the edge.
    signed: [[f32; 2 * EDGE_BINS]; 2],
    /// The sum of those sizes.
    totals: [f32; 2],
}

impl NearEdge {
    pub fn new() -> Box<Self> {
        Box::new(Self([Complex32::ZERO; 4 * EDGE_BINS]))
    }

    /// Takes any of its half bins from a strip of channels, which starts at `first_bin` past the edge.
    pub fn take<V: Vector>(&mut self, half_bins: &HalfBins<V>, first_bin: usize) {
        for lane in 0..V::LANES {
            let start = first_bin + lane * BINS + EDGE_BINS;
            if (start + BINS) % FFT_LEN < BINS + 2 * EDGE_BINS {
                for half_bin in 0..2 * BINS {
                    if let Some(near) = self.0.get_mut((2 * start + half_bin) % (2 * FFT_LEN)) {
                        *near = half_bins.at(lane, half_bin);
                    }
                }
            }
        }
    }

    pub fn edge(&self, frequency: i64, mean: f32) -> Edge {
        let signed: [[f32; _]; 2] = [0, 1].map(|half| {
            std::array::from_fn(|bin| {
                let size = (self.0[2 * bin + half].norm_sqr() / mean - 1.0).abs()
                    / (FFT_LEN as f32).sqrt();
                if bin < EDGE_BINS { -size } else { size }
            })
        });
        Edge {
            frequency,
            totals: signed.each_ref().map(|row| row.iter().map(|q| q.abs()).sum()),
            signed,
        }
    }

    /// The D of each of the nearest rates, whose bins its taps give. The edge lies `past_origin` whole
    /// bins from where those are counted.
    pub fn of_rates<V: Vector>(&self, spikes: &Spikes<V>, past_origin: i64, mean: f32) -> Vec<f32> {
        let starts =
            spikes.firsts.iter().map(|first| (first - past_origin + EDGE_BINS as i64) as usize);
        let Some((lowest, highest)) = starts.clone().min().zip(starts.clone().max()) else {
            return Vec::new();
        };
        let bins = lowest - EDGE_REACH..highest + EDGE_REACH;
        let mut sums = Vec::new();
        for (rates, starts) in spikes.rates.iter().zip(Vec::from_iter(starts).chunks(V::LANES)) {
            let (mut powers, bins, sums) = (vec![V::zero(); bins.len()], &bins, &mut sums);
            vectorised!(V, {
                for (power, bin) in powers.iter_mut().zip(bins.clone()) {
                    *power =
                        rates.powers(self.0[2 * bin..].first_chunk().expect("the rates lie near"));
                }
                for (lane, start) in starts.iter().enumerate() {
                    // A rate's bin b lies from b to b + 1 past the smooth edge.
                    let size =
                        |bin: usize| (powers[bin - bins.start].lanes()[lane] / mean - 1.0).abs();
                    let apart = |b: usize| {
                        (1.0 - SMOOTH[0][2 * EDGE_BINS + b])
                            * (size(start + b) + size(start - 1 - b))
                    };
                    sums.push((0..EDGE_REACH).map(apart).sum::<f32>() / (FFT_LEN as f32).sqrt());
                }
            });
        }
        sums
    }
}

impl Edge {
    pub const NONE: Self =
        Self { frequency: 0, signed: [[0.0; 2 * EDGE_BINS]; 2], totals: [0.0; 2] };

    pub fn frequency(&self) -> i64 {
        self.frequency
    }

    /// D at the whole and at the half bins, against a smooth edge that it lies `ahead` bins of.
    ///
    /// The smooth edge lies between -1 and 1, so |sharp - smooth| is 1 - sharp·smooth.
    pub fn against<V: Vector>(&self, ahead: i64) -> [f32; 2] {
        vectorised!(V, {
            let mut apart = self.totals;
            for ((apart, signed), smooth) in apart.iter_mut().zip(&self.signed).zip(&*SMOOTH) {
                let smooth = &smooth[(EDGE_BINS as i64 + ahead) as usize..][..signed.len()];
                let mut sums = [V::zero(); 4];
                for first in (0..signed.len()).step_by(4 * V::LANES) {
                    for (sum, bin) in sums.iter_mut().zip((first..).step_by(V::LANES)) {
                        // SAFETY: both are a whole number of four vectors long.
                        *sum = unsafe { sum.add_product(load(signed, bin), load(smooth, bin)) };
                    }
                }
                *apart -= ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
            }
            apart
        })
    }
}
