//! The spikes of the rates nearest to a coarse one: a gate on its powers, and taps where that opens.

use super::super::taps::{by_lane, taps};
use super::super::zoom::{BINS, HalfBins};
use super::{CoarseTask, Rough};
use crate::compute::fft::Complexes;
use crate::compute::simd::{Vector, unroll, vectorised};
use crate::math::Complex32;
use crate::multibeam::screen::sharing::bend_of_chirp;
use crate::multibeam::screen::sharing::taps::{SPIKE_FIT, SPIKE_GATE, SPIKE_TAPS};

/// How far a rate's bin may lie past the first of its taps: this, and up to 1 more.
const LEAST_PAST: f64 = (SPIKE_TAPS - 3) as f64 / 4.0;

pub struct Spikes<V> {
    floor: f32,
    pub rates: Vec<Rates<V>>,
    /// For each rate, the whole bin at which the taps of its bin 0 start, counted from the origin.
    pub firsts: Vec<i64>,
    /// The sum of all whole and half bins' powers.
    total: f64,
}

/// A rate to a lane.
pub struct Rates<V> {
    taps: [Complexes<V>; SPIKE_TAPS],
    highest: V,
}

impl<V: Vector> Rates<V> {
    /// The power of each rate's bin whose taps meet these half bins.
    #[inline(always)]
    pub fn powers(&self, half_bins: &[Complex32; SPIKE_TAPS]) -> V {
        let mut sums = [Complexes::zero(); 4];
        unroll!(i in 0..4 => unroll!(k in 0..4 => {
            sums[k] = sums[k].add_product(self.taps[4 * i + k], Complexes::splat(half_bins[4 * i + k]));
        }));
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).power()
    }
}

impl<V: Vector> Spikes<V> {
    /// For a coarse rate whose whole bins are counted from the frequency `origin`.
    pub fn new(task: CoarseTask, coarse: usize, origin: i64) -> Self {
        let run = task.run;
        let chirps = &run.chirps[run.nearest(coarse)];
        let start = |chirp: u64| task.shift_from(origin, chirp) - LEAST_PAST;
        let rates = |chirps: &[u64]| {
            let chirp = |lane: usize| chirps[lane.min(chirps.len() - 1)];
            let offset = by_lane(|lane| (start(chirp(lane)).rem_euclid(1.0) - 0.5) as f32);
            let difference = |lane| chirp(lane).wrapping_sub(run.chirp(coarse));
            let bend = by_lane(|lane| bend_of_chirp(difference(lane), run.length.fft_len) as f32);
            Rates { taps: taps(&SPIKE_FIT, offset, bend), highest: V::zero() }
        };
        Self {
            floor: task.spike_floor,
            rates: chirps.chunks(V::LANES).map(rates).collect(),
            firsts: chirps.iter().map(|&chirp| start(chirp).floor() as i64).collect(),
            total: 0.0,
        }
    }

    /// Takes in a strip of channels.
    pub fn scan(&mut self, half_bins: &HalfBins<V>) {
        vectorised!(V, {
            let (floor, mut total) = (V::splat(self.floor), V::zero());
            for first in (0..BINS).step_by(4) {
                let powers = &half_bins.powers[first..][..3 + SPIKE_TAPS / 2];
                let mut most = [V::zero(); 4];
                unroll!(k in 0..8 => unroll!(row in 0..4 => {
                    let [whole, half] = powers[row + k];
                    let gate = [V::splat(SPIKE_GATE[2 * k]), V::splat(SPIKE_GATE[2 * k + 1])];
                    most[row] = most[row].add_product(whole, gate[0]).add_product(half, gate[1]);
                }));
                let mut sums = [V::zero(); 4];
                unroll!(row in 0..4 => sums[row] = powers[row][0] + powers[row][1]);
                total = total + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
                if most[0].max(most[1]).max(most[2].max(most[3])).reaches(floor).any() {
                    self.try_rates(half_bins, first, most);
                }
            }
            self.total += f64::from(total.sum());
        })
    }

    /// Works out each rate's bin wherever the gate's `most` reaches the floor, in the rows from `first` on.
    fn try_rates(&mut self, half_bins: &HalfBins<V>, first: usize, most: [V; 4]) {
        vectorised!(V, {
            for (row, most) in (first..).zip(most) {
                for lane in most.reaches(V::splat(self.floor)) {
                    let mut near = [Complex32::ZERO; SPIKE_TAPS];
                    for (k, near) in near.iter_mut().enumerate() {
                        *near = half_bins.at(lane, 2 * row + k);
                    }
                    for rates in &mut self.rates {
                        rates.highest = rates.highest.max(rates.powers(&near));
                    }
                }
            }
        })
    }

    /// Gives each rate what was found, once every strip is in.
    pub fn report(&self, roughs: &mut [Rough]) {
        let highest = self.rates.iter().flat_map(|rates| rates.highest.lanes());
        for (rough, &highest) in roughs.iter_mut().zip(highest) {
            rough.powers.highest = highest;
            rough.powers.total = (self.total / 2.0) as f32;
        }
    }
}
