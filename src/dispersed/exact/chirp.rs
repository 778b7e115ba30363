//! The factors that undo dispersion within one row.

use crate::compute::simd::Tier;
use crate::math::{Complex32, phase};
use crate::units::DISPERSION_CONSTANT;

/// The transfer function of coherent dedispersion, for a row of sample rate b that is centred on the frequency f.
///
/// At the offset ν from f it is exp(2πi·(ν·advance/b − K·DM·ν²/(f²·(f+ν)))), where K is the dispersion constant.
/// The first term shifts the row earlier by `advance` samples.
pub struct Chirp {
    /// The turns for each unit of DM, in the order of a transform.
    pub turns: Vec<f64>,
}

impl Chirp {
    /// For transforms of `len` samples of a row.
    pub fn new(centre_hz: f64, rate_hz: f64, len: usize) -> Self {
        let scale = -DISPERSION_CONSTANT / (centre_hz * centre_hz);
        let turns = (0..len as i32).map(|bin| {
            let offset_hz = f64::from(signed(bin, len)) * (rate_hz / len as f64);
            scale * offset_hz * offset_hz / (centre_hz + offset_hz)
        });
        Self { turns: turns.collect() }
    }

    /// Fills a planar array with factors of size `scale`, which also read `advance` samples ahead.
    pub fn fill(&self, dm: f64, advance: f64, scale: f32, factors: &mut [f32], tier: Tier) {
        // Adding this leaves the fraction of a turn, in units of 2⁻³², in the low bits of an f64.
        const ALIGNER: f64 = 1.5 * (1 << 20) as f64;
        // Adding this and taking it away again rounds to a whole number.
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        let len = self.turns.len();
        let slope = advance / len as f64;
        let (re, im) = factors.split_at_mut(len);
        tier.vectorise(
            #[inline(always)]
            || {
                for (bin, ((re, im), turns)) in re.iter_mut().zip(im).zip(&self.turns).enumerate() {
                    let turns = dm * turns + slope * f64::from(signed(bin as i32, len));
                    let fraction = turns - ((turns + ROUNDER) - ROUNDER);
                    Complex32 { re: *re, im: *im } =
                        phase::cis((fraction + ALIGNER).to_bits() as u32) * scale;
                }
            },
        );
    }
}

/// The upper half of a transform holds the negative frequencies.
#[inline(always)]
fn signed(bin: i32, len: usize) -> i32 {
    if bin < len as i32 / 2 { bin } else { bin.wrapping_sub(len as i32) }
}
