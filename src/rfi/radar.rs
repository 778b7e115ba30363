//! Finding bursts that light the whole band at once, as radar and sparks do.
//!
//! A dispersed pulse lights only one or two quarters of the band at a time.

use rayon::prelude::*;

use crate::compute::fft::Frames;
use crate::compute::simd::Tier;
use crate::math::{self, Complex32};

/// The samples in a frame, which is judged and blanked whole.
pub const FRAME: usize = 64;
/// A burst of more frames than this may come from the sky.
pub const LONGEST_BURST: usize = 8;

const BATCH: usize = FRAME * Frames::AT_ONCE;
/// Noise puts three quarters of a frame over this about four times in 10⁹ frames.
const LIT: f32 = 31.24;
/// The median of the third strongest quarter, in noise.
const USUAL: f32 = 14.56;
/// The frames over which the receiver's gain is taken to be steady.
const STEADY_FRAMES: usize = 256;

/// Whether each frame is lit across the band. The last few, which fill no batch, never are.
pub fn lit_frames(samples: &[Complex32], tier: Tier) -> Vec<bool> {
    let frames = Frames::new(FRAME, tier);
    let weights = weights(samples, &frames);
    let mut lit = vec![false; samples.len().div_ceil(FRAME)];
    let stretches = samples.par_chunks(STEADY_FRAMES * FRAME);
    lit.par_chunks_mut(STEADY_FRAMES).zip(stretches).for_each(|(lit, samples)| {
        let mut powers = [[0.0; Frames::AT_ONCE]; FRAME];
        let mut thirds = Vec::with_capacity(STEADY_FRAMES);
        let mut strongest = Vec::with_capacity(STEADY_FRAMES);
        for batch in samples.chunks_exact(BATCH) {
            frames.powers(batch, &mut powers);
            let [a, b, c, d] = quarters(&powers, &weights);
            for f in 0..Frames::AT_ONCE {
                let [low, high] =
                    [[a[f].min(b[f]), c[f].min(d[f])], [a[f].max(b[f]), c[f].max(d[f])]];
                thirds.push(low[0].max(low[1]).min(high[0].min(high[1])));
                strongest.push(high[0].max(high[1]));
            }
        }
        if thirds.iter().any(|&third| third > LIT) {
            let gain = (math::median(&mut thirds.clone()) / USUAL).max(1.0);
            for ((lit, third), strongest) in lit.iter_mut().zip(thirds).zip(strongest) {
                *lit = third > LIT * gain && third > strongest / 8.0;
            }
        }
    });
    lit
}

/// One over the noise in each bin. A weight for each quarter would let a carrier hide the bursts.
fn weights(samples: &[Complex32], frames: &Frames) -> [f32; FRAME] {
    let mut by_bin = vec![Vec::new(); FRAME];
    let mut powers = [[0.0; Frames::AT_ONCE]; FRAME];
    for batch in samples.chunks_exact(BATCH).step_by((samples.len() / BATCH / 128).max(1)) {
        frames.powers(batch, &mut powers);
        for (all, powers) in by_bin.iter_mut().zip(&powers) {
            all.extend(powers.iter().filter(|&&power| power > 0.0));
        }
    }
    std::array::from_fn(|bin| match &mut by_bin[bin][..] {
        [] => 0.0,
        powers => std::f32::consts::LN_2 / math::median(powers),
    })
}

fn quarters(
    powers: &[[f32; Frames::AT_ONCE]; FRAME],
    weights: &[f32; FRAME],
) -> [[f32; Frames::AT_ONCE]; 4] {
    std::array::from_fn(|quarter| {
        let mut sums = [0.0; Frames::AT_ONCE];
        for bin in quarter * FRAME / 4..(quarter + 1) * FRAME / 4 {
            sums = std::array::from_fn(|f| sums[f] + powers[bin][f] * weights[bin]);
        }
        sums
    })
}
