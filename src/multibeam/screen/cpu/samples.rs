//! A unit's smoothed samples, laid out so that each transform reads them in order.

use std::sync::OnceLock;

use crate::compute::fft::Complexes;
use crate::compute::pages::Pages;
use crate::compute::simd::Vector;
use crate::math::Complex32;

pub struct Samples<'a, V> {
    pub plain: &'a [Complex32],
    /// A copy for each width in use, at its logarithm.
    strips: [OnceLock<Pages<Complexes<V>>>; 9],
}

impl<'a, V: Vector> Samples<'a, V> {
    pub fn new(plain: &'a [Complex32]) -> Self {
        Self { plain, strips: Default::default() }
    }

    /// The whole unit as a matrix of `width` columns: the first strip's rows, then the second's.
    pub fn strips(&self, width: usize) -> &[Complexes<V>] {
        self.strips[width.ilog2() as usize].get_or_init(|| {
            let height = self.plain.len() / width;
            Pages::from_fn(height * width / V::LANES, |index| {
                let first = index % height * width + index / height * V::LANES;
                Complexes::from_fn(|lane| self.plain[first + lane])
            })
        })
    }
}
