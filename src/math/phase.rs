//! Phases as fixed-point fractions of a turn, which wrap for free.
//!
//! At 100 Hz/s and 107 s a de-chirp phase nears 6e5 turns, where f32 steps by 1/16 turn. A 64-bit
//! fraction is as accurate as f64, and fast on cards whose f64 is slow.

use super::Complex32;

/// The fractional part of `turns`, in units of 2^-64 turn. Negating `turns` negates it exactly.
pub fn fixed(turns: f64) -> u64 {
    let magnitude = (turns.abs().fract() * 18_446_744_073_709_551_616.0).round() as u64;
    if turns < 0.0 { magnitude.wrapping_neg() } else { magnitude }
}

/// exp(2πi·turns), as [`cis`] gives it.
pub fn cis_of_turns(turns: f64) -> Complex32 {
    cis((fixed(turns) >> 32) as u32)
}

/// exp(2πi·phase / 2^32), to 1e-7. Free of branches, so that loops over it vectorise.
#[inline(always)]
pub fn cis(phase: u32) -> Complex32 {
    let quadrant = phase.wrapping_add(1 << 29) >> 30;
    let x = phase.wrapping_sub(quadrant << 30) as i32 as f32
        * (std::f32::consts::TAU / 4_294_967_296.0);
    let xx = x * x;
    // Taylor's series, for |x| <= π/4.
    let sin = x + x
        * xx
        * (-1.0 / 6.0 + xx * (1.0 / 120.0 + xx * (-1.0 / 5040.0 + xx * (1.0 / 362_880.0))));
    let cos = 1.0 + xx * (-0.5 + xx * (1.0 / 24.0 + xx * (-1.0 / 720.0 + xx * (1.0 / 40_320.0))));
    let (re, im) = if quadrant & 1 == 0 { (cos, sin) } else { (-sin, cos) };
    let half_turn = (quadrant & 2) << 30;
    let flip = |part: f32| f32::from_bits(part.to_bits() ^ half_turn);
    Complex32::new(flip(re), flip(im))
}

/// The phase `quadratic`·n² + `linear`·n at sample n, both in units of 2^-64 turn.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// Half the drift, in turns per sample².
    pub quadratic: u64,
    /// The frequency, in turns per sample.
    pub linear: u64,
}

impl Sweep {
    /// The phase at sample `n`, in units of 2^-64 turn.
    pub fn at(self, n: usize) -> u64 {
        let n = n as u64;
        self.quadratic.wrapping_mul(n).wrapping_add(self.linear).wrapping_mul(n)
    }

    /// `rotated[i] = samples[i] · exp(2πi·phase(first + i))`.
    #[inline(always)]
    pub fn rotate(self, samples: &[Complex32], first: usize, rotated: &mut [Complex32]) {
        const PIECE: usize = 256;
        let mut phase = self.at(first);
        let mut step = self.at(first + 1).wrapping_sub(phase);
        let mut phases = [0; PIECE];
        for (samples, rotated) in samples.chunks(PIECE).zip(rotated.chunks_mut(PIECE)) {
            for top_half in &mut phases[..samples.len()] {
                *top_half = (phase >> 32) as u32;
                phase = phase.wrapping_add(step);
                step = step.wrapping_add(self.quadratic.wrapping_mul(2));
            }
            for ((rotated, sample), &phase) in rotated.iter_mut().zip(samples).zip(&phases) {
                *rotated = sample * cis(phase);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_sweep_keeps_its_phase_to_the_last_sample() {
        let (rate, first) = (-5.2e-7, (1 << 20) - 1000);
        let mut rotated = [Complex32::ZERO; 1000];
        Sweep { quadratic: fixed(rate), linear: 0 }.rotate(
            &[Complex32::ONE; 1000],
            first,
            &mut rotated,
        );
        for (n, z) in (first..).zip(rotated) {
            let (sin, cos) = ((rate * (n * n) as f64).fract() * std::f64::consts::TAU).sin_cos();
            assert!((z - Complex32::new(cos as f32, sin as f32)).norm() < 4e-7, "sample {n}");
        }
    }
}
