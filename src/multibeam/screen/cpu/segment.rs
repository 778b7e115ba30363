//! One segment of a strip of bins, and its triplet screen.

use super::matrix::Column;
use super::sites::{Sites, Strip, VECTOR_SLACK};
use crate::compute::simd::{Vector, vectorised};
use crate::multibeam::plan::Segments;
use crate::sah::signal::Kind;

#[derive(Clone, Copy)]
pub struct Segment<'a, V> {
    pub strip: Strip,
    pub number: usize,
    pub powers: &'a [V],
    pub mean: V,
    highest: V,
}

impl<'a, V: Vector> Segment<'a, V> {
    /// Copies columns to their places, cuts them into segments, and screens those for triplets if
    /// there is a `threshold`.
    pub fn cut<'m>(
        columns: impl Iterator<Item = (&'a mut [V], Column<'m, V>)>,
        cuts: Segments,
        threshold: Option<f32>,
        sites: &mut Sites,
    ) -> Vec<Self> {
        vectorised!(V, {
            let mut segments = Vec::with_capacity(columns.size_hint().0 * cuts.count);
            for (powers, column) in columns {
                for (spectrum, power) in powers.iter_mut().enumerate() {
                    *power = column.at(spectrum);
                }
                let powers: &'a [V] = powers;
                for number in 0..cuts.count {
                    let segment = Self::new(column.strip, number, &powers[cuts.spectra(number)]);
                    if let Some(threshold) = threshold {
                        segment.screen_triplets(threshold, sites);
                    }
                    segments.push(segment);
                }
            }
            segments
        })
    }

    #[inline(always)]
    pub fn new(strip: Strip, number: usize, powers: &'a [V]) -> Self {
        let (mut total, mut highest) = (V::zero(), V::zero());
        // In blocks, which keeps a long sum accurate.
        for block in powers.chunks(512) {
            let (pairs, rest) = block.as_chunks();
            let mut sum = V::zero();
            for &[a, b] in pairs {
                (sum, highest) = (sum + (a + b), highest.max(a.max(b)));
            }
            for &last in rest {
                (sum, highest) = (sum + last, highest.max(last));
            }
            total = total + sum;
        }
        Self { strip, number, powers, mean: total * V::splat(1.0 / powers.len() as f32), highest }
    }

    /// Looks for triplets in the bins that have three powers over `threshold` times their mean.
    #[inline(always)]
    fn screen_triplets(&self, threshold: f32, sites: &mut Sites) {
        let level = self.mean * V::splat(threshold * (1.0 - VECTOR_SLACK));
        let mut suspects = sites.faint(self.mean);
        if self.highest.reaches(level).any() {
            suspects = suspects | self.third_highest().reaches(level);
        }
        for lane in suspects & self.strip.searched {
            let (powers, mean) = (self.lane(lane), self.mean.lanes()[lane]);
            let bound = sites.slack(mean).triplet_bound(&powers, mean, threshold);
            sites.flag(Kind::Triplet, self.strip.bin(lane), self.number, bound);
        }
        sites.count(self.strip);
    }

    fn third_highest(&self) -> V {
        vectorised!(V, {
            let [mut first, mut second, mut third] = [V::zero(); 3];
            for &power in self.powers {
                third = third.max(second.min(power));
                second = second.max(first.min(power));
                first = first.max(power);
            }
            third
        })
    }

    /// One bin's powers.
    pub fn lane(&self, lane: usize) -> Vec<f32> {
        self.powers.iter().map(|powers| powers.lanes()[lane]).collect()
    }
}
