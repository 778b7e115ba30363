//! A vector of complex numbers.

use std::ops::{Add, Mul, Sub};

use crate::compute::simd::Vector;
use crate::math::{Complex32, phase};

/// One complex number in each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Complexes<V> {
    pub re: V,
    pub im: V,
}

impl<V: Vector> Complexes<V> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self::splat(Complex32::ZERO)
    }

    #[inline(always)]
    pub fn splat(z: Complex32) -> Self {
        Self { re: V::splat(z.re), im: V::splat(z.im) }
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> Complex32) -> Self {
        let mut vector = Self::zero();
        for lane in 0..V::LANES {
            let z = value(lane);
            (vector.re.lanes_mut()[lane], vector.im.lanes_mut()[lane]) = (z.re, z.im);
        }
        vector
    }

    /// Pairs of vectors as real and imaginary parts.
    #[inline(always)]
    pub fn of_pairs(parts: &mut [V]) -> &mut [Self] {
        // SAFETY: this type is two vectors, as in C.
        unsafe { std::slice::from_raw_parts_mut(parts.as_mut_ptr().cast(), parts.len() / 2) }
    }

    /// The first numbers of a slice, in the [order](Self::place_read) that takes the fewest steps.
    #[inline(always)]
    pub fn read(values: &[Complex32]) -> Self {
        // SAFETY: a complex number is two values of f32, as in C, so these fill two vectors.
        let [low, high] = unsafe { values[..V::LANES].as_ptr().cast::<[V; 2]>().read_unaligned() };
        let [re, im] = low.unzip(high);
        Self { re, im }
    }

    /// The place in the slice of the number that [`read`](Self::read) puts in a lane.
    #[inline(always)]
    pub fn place_read(lane: usize) -> usize {
        lane / 4 * 2 + lane % 2 + lane / 2 % 2 * V::LANES / 2
    }

    /// Sets the first numbers of a slice.
    #[inline(always)]
    pub fn write(self, values: &mut [Complex32]) {
        let parts = self.re.lanes().iter().zip(self.im.lanes());
        for (value, (&re, &im)) in values[..V::LANES].iter_mut().zip(parts) {
            *value = Complex32::new(re, im);
        }
    }

    /// The numbers from `first` on, out of a slice of each part.
    #[inline(always)]
    pub fn from_parts(re: &[f32], im: &[f32], first: usize) -> Self {
        let mut vector = Self::zero();
        vector.re.lanes_mut().copy_from_slice(&re[first..][..V::LANES]);
        vector.im.lanes_mut().copy_from_slice(&im[first..][..V::LANES]);
        vector
    }

    /// exp(2πi·`phase(lane)` / 2^64).
    #[inline(always)]
    pub fn cis(phase: impl Fn(usize) -> u64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| phase::cis((phase(lane) >> 32) as u32),
        )
    }

    #[inline(always)]
    pub fn power(self) -> V {
        (self.re * self.re).add_product(self.im, self.im)
    }

    /// Like [`power`](Self::power), but unfused, so that every tier gives the same bits.
    #[inline(always)]
    pub fn norm(self) -> V {
        self.re * self.re + self.im * self.im
    }

    /// Both parts times a real factor.
    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// The product, unfused.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.im * other.re + self.re * other.im,
        }
    }

    /// `self + factor·i·other`.
    #[inline(always)]
    pub fn add_turned(self, other: Self, factor: f32) -> Self {
        let factor = V::splat(factor);
        Self {
            re: self.re.sub_product(other.im, factor),
            im: self.im.add_product(other.re, factor),
        }
    }

    /// `self + i·other` and `self - i·other`.
    #[inline(always)]
    pub fn plus_minus_i(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re - other.im, im: self.im + other.re },
            Self { re: self.re + other.im, im: self.im - other.re },
        ]
    }

    /// `self + a·b`.
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        Self {
            re: self.re.add_product(a.re, b.re).sub_product(a.im, b.im),
            im: self.im.add_product(a.im, b.re).add_product(a.re, b.im),
        }
    }

    /// `self + factor·other`.
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: f32) -> Self {
        let factor = V::splat(factor);
        Self {
            re: self.re.add_product(other.re, factor),
            im: self.im.add_product(other.im, factor),
        }
    }
}

impl<V: Vector> Add for Complexes<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<V: Vector> Sub for Complexes<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<V: Vector> Mul for Complexes<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: (self.re * other.re).sub_product(self.im, other.im),
            im: (self.im * other.re).add_product(self.re, other.im),
        }
    }
}
