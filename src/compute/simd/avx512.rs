//! AVX-512: 16 lanes.

use std::arch::x86_64::*;

use super::{Mask, Vector, Words};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct F32x16(__m512);

#[derive(Clone, Copy)]
pub(super) struct U16x32(__m512i);

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

arithmetic!(F32x16: _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_div_ps);

// SAFETY: `__m512` is 16 values of f32.
unsafe impl Vector for F32x16 {
    const LANES: usize = 16;
    type Words = U16x32;

    instructions! {
        fn splat(value: f32) -> Self { Self(_mm512_set1_ps(value)) }
        fn add_product(self, a: Self, b: Self) -> Self { Self(_mm512_fmadd_ps(a.0, b.0, self.0)) }
        fn sub_product(self, a: Self, b: Self) -> Self { Self(_mm512_fnmadd_ps(a.0, b.0, self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_ps(self.0)) }
        fn reaches(self, other: Self) -> Mask {
            Mask(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(self.0, other.0).into())
        }
        fn reverse(self) -> Self {
            let order = _mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            Self(_mm512_permutexvar_ps(order, self.0))
        }
        fn unzip(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm512_shuffle_ps::<0x88>(a, b)), Self(_mm512_shuffle_ps::<0xdd>(a, b))]
        }
        fn unzip_blocks(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm512_shuffle_f32x4::<0x88>(a, b)), Self(_mm512_shuffle_f32x4::<0xdd>(a, b))]
        }
        fn pack([a, b]: [Self; 2]) -> U16x32 {
            U16x32(_mm512_packus_epi32(_mm512_cvttps_epi32(a.0), _mm512_cvttps_epi32(b.0)))
        }
        fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self {
            let mut sum = _mm512_setzero_si512();
            unroll!(k in 0..6 => {
                let (a, b) = (_mm512_castps_si512(a[k].0), _mm512_castps_si512(b[k].0));
                sum = _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
            });
            Self(_mm512_cvtepi32_ps(sum))
        }
        fn unpack(words: U16x32) -> [Self; 2] {
            let low = _mm512_unpacklo_epi16(words.0, _mm512_setzero_si512());
            let high = _mm512_unpackhi_epi16(words.0, _mm512_setzero_si512());
            [Self(_mm512_cvtepi32_ps(low)), Self(_mm512_cvtepi32_ps(high))]
        }
    }
}

impl Words for U16x32 {
    instructions! {
        fn plus(self, other: Self) -> Self { Self(_mm512_add_epi16(self.0, other.0)) }
        fn average(self, other: Self) -> Self { Self(_mm512_avg_epu16(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_epu16(self.0, other.0)) }
    }
}
