//! Plain arrays of 4 lanes, for the architectures that have no file here.

use std::array::from_fn;

use super::{Mask, Vector, Words};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct F32x4([f32; 4]);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct U16x8([u16; 8]);

#[inline(always)]
fn lanewise<T: Copy, const N: usize>(mut a: [T; N], b: [T; N], f: impl Fn(T, T) -> T) -> [T; N] {
    for i in 0..N {
        a[i] = f(a[i], b[i]);
    }
    a
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl std::ops::$operator for F32x4 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(lanewise(self.0, other.0, f32::$method))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

// SAFETY: the type holds 4 values of f32, which fill its alignment.
unsafe impl Vector for F32x4 {
    const LANES: usize = 4;
    type Words = U16x8;

    instructions! {
        fn splat(value: f32) -> Self { Self([value; 4]) }
        fn add_product(self, a: Self, b: Self) -> Self { self + a * b }
        fn sub_product(self, a: Self, b: Self) -> Self { self - a * b }
        fn min(self, other: Self) -> Self {
            Self(lanewise(self.0, other.0, |a, b| if a < b { a } else { b }))
        }
        fn max(self, other: Self) -> Self {
            Self(lanewise(self.0, other.0, |a, b| if a > b { a } else { b }))
        }
        fn sqrt(self) -> Self { Self(self.0.map(f32::sqrt)) }
        fn reaches(self, other: Self) -> Mask {
            Mask((0..4).map(|i| if self.0[i] < other.0[i] { 0 } else { 1 << i }).sum())
        }
        fn reverse(self) -> Self { Self(from_fn(|i| self.0[3 - i])) }
        fn unzip(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self([a[0], a[2], b[0], b[2]]), Self([a[1], a[3], b[1], b[3]])]
        }
        fn unzip_blocks(self, other: Self) -> [Self; 2] { [self, other] }
        fn pack(halves: [Self; 2]) -> U16x8 { U16x8(from_fn(|i| halves[i / 4].0[i % 4] as u16)) }
        fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self {
            let part = |pair: f32, shift: u32| i32::from((pair.to_bits() >> shift) as i16);
            let products = |a: f32, b: f32| part(a, 0) * part(b, 0) + part(a, 16) * part(b, 16);
            Self(from_fn(|i| (0..6).map(|k| products(a[k].0[i], b[k].0[i])).sum::<i32>() as f32))
        }
        fn unpack(words: U16x8) -> [Self; 2] {
            [0, 4].map(|first| Self(from_fn(|i| words.0[first + i].into())))
        }
    }
}

impl Words for U16x8 {
    instructions! {
        fn plus(self, other: Self) -> Self { Self(lanewise(self.0, other.0, u16::wrapping_add)) }
        fn average(self, other: Self) -> Self {
            Self(lanewise(self.0, other.0, |a, b| ((u32::from(a) + u32::from(b) + 1) >> 1) as u16))
        }
        fn max(self, other: Self) -> Self { Self(lanewise(self.0, other.0, Ord::max)) }
    }
}
