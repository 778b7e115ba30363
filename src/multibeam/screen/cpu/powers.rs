//! What a transform gives for one spectrum.

use crate::compute::simd::{Vector, flat};

/// What the spike screen and the audit need of a spectrum's powers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub highest: f32,
    pub total: f32,
}

impl Summary {
    /// From the highest and the total in each lane.
    #[inline(always)]
    pub fn of_lanes<V: Vector>(highest: V, total: V) -> Self {
        Self { highest: highest.largest(), total: total.sum() }
    }
}

/// The order in which a transform leaves a spectrum's powers. Bin 0 is always first.
#[derive(Clone, Copy, Debug)]
pub struct BinOrder {
    pub fft_len: usize,
    /// The bin at a place, counted in lanes.
    pub bin: fn(usize) -> usize,
}

impl BinOrder {
    pub fn in_order(fft_len: usize) -> Self {
        Self { fft_len, bin: |place| place }
    }

    /// The vectors in a spectrum.
    pub fn vectors<V: Vector>(self) -> usize {
        self.fft_len.div_ceil(V::LANES)
    }

    /// The powers in FFT order.
    pub fn sorted<V: Vector>(self, powers: &[V]) -> Vec<f32> {
        let mut sorted = vec![0.0; self.fft_len];
        for (place, &power) in flat(powers)[..self.fft_len].iter().enumerate() {
            sorted[(self.bin)(place)] = power;
        }
        sorted
    }
}
