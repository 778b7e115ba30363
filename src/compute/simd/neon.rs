//! NEON: 4 lanes.

use std::arch::aarch64::*;

use super::{Mask, Vector, Words};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct F32x4(float32x4_t);

#[derive(Clone, Copy)]
pub(super) struct U16x8(uint16x8_t);

arithmetic!(F32x4: vaddq_f32, vsubq_f32, vmulq_f32, vdivq_f32);

// SAFETY: `float32x4_t` is 4 values of f32.
unsafe impl Vector for F32x4 {
    const LANES: usize = 4;
    type Words = U16x8;

    instructions! {
        fn splat(value: f32) -> Self { Self(vdupq_n_f32(value)) }
        fn add_product(self, a: Self, b: Self) -> Self { Self(vfmaq_f32(self.0, a.0, b.0)) }
        fn sub_product(self, a: Self, b: Self) -> Self { Self(vfmsq_f32(self.0, a.0, b.0)) }
        fn min(self, other: Self) -> Self { Self(vminq_f32(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(vmaxq_f32(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(vsqrtq_f32(self.0)) }
        fn reaches(self, other: Self) -> Mask {
            let bits = vld1q_u32([1, 2, 4, 8].as_ptr());
            Mask(vaddvq_u32(vbicq_u32(bits, vcltq_f32(self.0, other.0))))
        }
        fn reverse(self) -> Self {
            let swapped = vrev64q_f32(self.0);
            Self(vextq_f32::<2>(swapped, swapped))
        }
        fn unzip(self, other: Self) -> [Self; 2] {
            [Self(vuzp1q_f32(self.0, other.0)), Self(vuzp2q_f32(self.0, other.0))]
        }
        fn unzip_blocks(self, other: Self) -> [Self; 2] { [self, other] }
        fn pack([a, b]: [Self; 2]) -> U16x8 {
            U16x8(vmovn_high_u32(vmovn_u32(vcvtq_u32_f32(a.0)), vcvtq_u32_f32(b.0)))
        }
        fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self {
            let (mut low, mut high) = (vdupq_n_s32(0), vdupq_n_s32(0));
            unroll!(k in 0..6 => {
                let (a, b) = (vreinterpretq_s16_f32(a[k].0), vreinterpretq_s16_f32(b[k].0));
                low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
                high = vmlal_high_s16(high, a, b);
            });
            Self(vcvtq_f32_s32(vpaddq_s32(low, high)))
        }
        fn unpack(words: U16x8) -> [Self; 2] {
            let (low, high) = (vmovl_u16(vget_low_u16(words.0)), vmovl_high_u16(words.0));
            [Self(vcvtq_f32_u32(low)), Self(vcvtq_f32_u32(high))]
        }
    }
}

impl Words for U16x8 {
    instructions! {
        fn plus(self, other: Self) -> Self { Self(vaddq_u16(self.0, other.0)) }
        fn average(self, other: Self) -> Self { Self(vrhaddq_u16(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(vmaxq_u16(self.0, other.0)) }
    }
}
