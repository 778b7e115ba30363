//! A pair's powers, which are written a spectrum at a time and read a strip of bins at a time.

use std::ops::Range;

use super::powers::BinOrder;
use super::sites::Strip;
use crate::compute::pages::Pages;
use crate::compute::simd::{Vector, prefetch};

const CACHE_LINE: usize = 64;

pub struct Matrix<V> {
    powers: Pages<V>,
    order: BinOrder,
    /// The vectors of a spectrum that it holds.
    vectors: Range<usize>,
    spectra: usize,
    pitch: usize,
}

/// One strip's powers through time.
#[derive(Clone, Copy)]
pub struct Column<'a, V> {
    pub strip: Strip,
    pub spectra: usize,
    powers: &'a [V],
    pitch: usize,
}

impl<V: Vector> Matrix<V> {
    pub fn new() -> Self {
        let powers = Pages::from_fn(0, |_| V::zero());
        Self { powers, order: BinOrder::in_order(0), vectors: 0..0, spectra: 0, pitch: 0 }
    }

    /// Makes room for whole spectra.
    pub fn reshape(&mut self, order: BinOrder, spectra: usize) {
        self.reshape_to(order, 0..order.vectors::<V>(), spectra);
    }

    /// Makes room for some vectors of each spectrum.
    pub fn reshape_to(&mut self, order: BinOrder, vectors: Range<usize>, spectra: usize) {
        // A gap between the rows spreads a column over the cache's sets.
        let gap = if vectors.len() * size_of::<V>() > 2 * CACHE_LINE {
            CACHE_LINE / size_of::<V>()
        } else {
            0
        };
        (self.order, self.spectra, self.pitch) = (order, spectra, vectors.len() + gap);
        self.vectors = vectors;
        if self.powers.len() < spectra * self.pitch {
            self.powers = Pages::from_fn(spectra * self.pitch, |_| V::zero());
        }
    }

    pub fn row(&mut self, spectrum: usize) -> &mut [V] {
        &mut self.powers[spectrum * self.pitch..][..self.pitch]
    }

    /// The strips, in which the bins from `first_bin` on are searched.
    pub fn columns(&self, first_bin: usize) -> impl Iterator<Item = Column<'_, V>> {
        let Self { order, spectra, pitch, .. } = *self;
        self.vectors.clone().enumerate().map(move |(place, vector)| Column {
            strip: Strip::new::<V>(vector, order, first_bin),
            spectra,
            powers: &self.powers[place..],
            pitch,
        })
    }
}

impl<V: Vector> Column<'_, V> {
    /// The powers in one spectrum. Those of a later column are asked for.
    #[inline(always)]
    pub fn at(self, spectrum: usize) -> V {
        let powers = &self.powers[spectrum * self.pitch];
        prefetch(std::ptr::from_ref(powers).wrapping_byte_add(2 * CACHE_LINE));
        *powers
    }

    /// One bin's powers.
    pub fn lane(self, lane: usize) -> Vec<f32> {
        (0..self.spectra).map(|spectrum| self.at(spectrum).lanes()[lane]).collect()
    }
}
