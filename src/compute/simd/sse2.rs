//! SSE2, which every x86-64 processor has: 4 lanes.

use std::arch::x86_64::*;

use super::{Mask, Vector, Words};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct F32x4(__m128);

#[derive(Clone, Copy)]
pub(super) struct U16x8(__m128i);

arithmetic!(F32x4: _mm_add_ps, _mm_sub_ps, _mm_mul_ps, _mm_div_ps);

// SAFETY: `__m128` is 4 values of f32.
unsafe impl Vector for F32x4 {
    const LANES: usize = 4;
    type Words = U16x8;

    instructions! {
        fn splat(value: f32) -> Self { Self(_mm_set1_ps(value)) }
        fn add_product(self, a: Self, b: Self) -> Self { self + a * b }
        fn sub_product(self, a: Self, b: Self) -> Self { self - a * b }
        fn min(self, other: Self) -> Self { Self(_mm_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm_max_ps(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm_sqrt_ps(self.0)) }
        fn reaches(self, other: Self) -> Mask {
            Mask(_mm_movemask_ps(_mm_cmpnlt_ps(self.0, other.0)) as u32)
        }
        fn reverse(self) -> Self { Self(_mm_shuffle_ps::<0x1b>(self.0, self.0)) }
        fn unzip(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm_shuffle_ps::<0x88>(a, b)), Self(_mm_shuffle_ps::<0xdd>(a, b))]
        }
        fn unzip_blocks(self, other: Self) -> [Self; 2] { [self, other] }
        fn pack([a, b]: [Self; 2]) -> U16x8 {
            U16x8(_mm_or_si128(_mm_cvttps_epi32(a.0), _mm_slli_epi32::<16>(_mm_cvttps_epi32(b.0))))
        }
        fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self {
            let mut sum = _mm_setzero_si128();
            unroll!(k in 0..6 => {
                let (a, b) = (_mm_castps_si128(a[k].0), _mm_castps_si128(b[k].0));
                sum = _mm_add_epi32(sum, _mm_madd_epi16(a, b));
            });
            Self(_mm_cvtepi32_ps(sum))
        }
        fn unpack(words: U16x8) -> [Self; 2] {
            let low = _mm_and_si128(words.0, _mm_set1_epi32(0xffff));
            [Self(_mm_cvtepi32_ps(low)), Self(_mm_cvtepi32_ps(_mm_srli_epi32::<16>(words.0)))]
        }
    }
}

impl Words for U16x8 {
    instructions! {
        fn plus(self, other: Self) -> Self { Self(_mm_add_epi16(self.0, other.0)) }
        fn average(self, other: Self) -> Self { Self(_mm_avg_epu16(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm_subs_epu16(self.0, other.0)).plus(other) }
    }
}
