//! A coarse rate's whole and half bins, a strip of channels at a time.
//!
//! Each channel also gives the first few bins of the next, so that any spike's taps lie in one lane.

use super::{BINS, Factors, POINTS, TAPS, Zoom};
use crate::compute::fft::{Complexes, shuffled};
use crate::compute::simd::Vector;
use crate::math::{Complex32, phase};
use crate::multibeam::screen::sharing::Shift;
use crate::multibeam::screen::sharing::taps::SPIKE_TAPS;

/// The bins that a channel gives, and how many of them lie below its middle.
const ROWS: usize = BINS + SPIKE_TAPS / 2 - 1;
const ROWS_BELOW: usize = ROWS / 2;

/// The coarse rates that one aim serves on each side of its own. They take 9 of the 14 bins for which
/// φ is true past a channel's edges, and the further rows 4.
pub const COARSE_REACH: usize = 6;

pub struct HalfBins<V> {
    factors: [Factors<V>; 2],
    /// The strip's whole bins and its half bins, each as its transform leaves them.
    rows: [[Complexes<V>; POINTS]; 2],
    /// The power of each of a channel's half bins in turn.
    pub powers: [[V; 2]; ROWS.next_multiple_of(16)],
    /// What takes off the phase that each gets from the samples that spill before the spectrum.
    turns: [Complex32; 2 * ROWS],
}

impl<V: Vector> HalfBins<V> {
    pub fn new() -> Box<Self> {
        let turn = |half_bin: usize| {
            let turns = -((half_bin * TAPS / 2) as f64) / (2 * POINTS) as f64;
            phase::cis_of_turns(turns)
        };
        Box::new(Self {
            factors: [Factors::new(), Factors::new()],
            rows: [[Complexes::zero(); POINTS]; 2],
            powers: [[V::zero(); 2]; ROWS.next_multiple_of(16)],
            turns: std::array::from_fn(turn),
        })
    }

    /// Makes ready for a rate near the zoom's. Gives the frequency f of channel 0's first bin.
    pub fn set_chirp(&mut self, zoom: &Zoom<V>, chirp: u64) -> i64 {
        let middle = Shift::new(zoom.middle_chirp, zoom.channels.fft_len(), zoom.spectrum).bins();
        let first = middle.floor() - ROWS_BELOW as f64;
        for (half, factors) in self.factors.iter_mut().enumerate() {
            factors.set(zoom, chirp, first + 0.5 * half as f64 - middle);
        }
        first as i64
    }

    pub fn transform(&mut self, zoom: &Zoom<V>, strip: usize) {
        for half in 0..2 {
            let powers = &mut self.powers;
            zoom.transform(
                strip,
                &self.factors[half],
                &mut self.rows[half],
                (),
                #[inline(always)]
                move |(), m, k, z, place| {
                    if m < ROWS.div_ceil(16) {
                        place.set(z);
                        powers[16 * m + k][half % 2] = z.power();
                    }
                },
            );
        }
    }

    /// One of a channel's half bins, as a transform of the whole spectrum would give it.
    #[inline(always)]
    pub fn at(&self, lane: usize, half_bin: usize) -> Complex32 {
        let z = &self.rows[half_bin % 2][shuffled::<20, 16>(half_bin / 2)];
        Complex32::new(z.re.lanes()[lane], z.im.lanes()[lane]) * self.turns[half_bin]
    }
}
