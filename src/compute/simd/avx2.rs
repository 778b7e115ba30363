//! AVX2 with FMA: 8 lanes.

use std::arch::x86_64::*;

use super::{Mask, Vector, Words};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct F32x8(__m256);

#[derive(Clone, Copy)]
pub(super) struct U16x16(__m256i);

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

arithmetic!(F32x8: _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps);

// SAFETY: `__m256` is 8 values of f32.
unsafe impl Vector for F32x8 {
    const LANES: usize = 8;
    type Words = U16x16;

    instructions! {
        fn splat(value: f32) -> Self { Self(_mm256_set1_ps(value)) }
        fn add_product(self, a: Self, b: Self) -> Self { Self(_mm256_fmadd_ps(a.0, b.0, self.0)) }
        fn sub_product(self, a: Self, b: Self) -> Self { Self(_mm256_fnmadd_ps(a.0, b.0, self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_ps(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm256_sqrt_ps(self.0)) }
        fn reaches(self, other: Self) -> Mask {
            Mask(_mm256_movemask_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(self.0, other.0)) as u32)
        }
        fn reverse(self) -> Self {
            Self(_mm256_permutevar8x32_ps(self.0, _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 7)))
        }
        fn unzip(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm256_shuffle_ps::<0x88>(a, b)), Self(_mm256_shuffle_ps::<0xdd>(a, b))]
        }
        fn unzip_blocks(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm256_permute2f128_ps::<0x20>(a, b)), Self(_mm256_permute2f128_ps::<0x31>(a, b))]
        }
        fn pack([a, b]: [Self; 2]) -> U16x16 {
            U16x16(_mm256_packus_epi32(_mm256_cvttps_epi32(a.0), _mm256_cvttps_epi32(b.0)))
        }
        fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self {
            let mut sum = _mm256_setzero_si256();
            unroll!(k in 0..6 => {
                let (a, b) = (_mm256_castps_si256(a[k].0), _mm256_castps_si256(b[k].0));
                sum = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
            });
            Self(_mm256_cvtepi32_ps(sum))
        }
        fn unpack(words: U16x16) -> [Self; 2] {
            let low = _mm256_unpacklo_epi16(words.0, _mm256_setzero_si256());
            let high = _mm256_unpackhi_epi16(words.0, _mm256_setzero_si256());
            [Self(_mm256_cvtepi32_ps(low)), Self(_mm256_cvtepi32_ps(high))]
        }
    }
}

impl Words for U16x16 {
    instructions! {
        fn plus(self, other: Self) -> Self { Self(_mm256_add_epi16(self.0, other.0)) }
        fn average(self, other: Self) -> Self { Self(_mm256_avg_epu16(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_epu16(self.0, other.0)) }
    }
}
