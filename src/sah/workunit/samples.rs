//! Packing complex samples into bytes, and back.
//!
//! Samples fill big-endian 16-bit words from the low end, each with its real part above its
//! imaginary part. At 16 bits the parts are signed bytes, and the imaginary one comes first.

use crate::math::Complex32;

/// The bits in one stored complex sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The sign of each part.
    Two = 2,
    /// Four levels.
    Four = 4,
    /// Sixteen even levels.
    Eight = 8,
    /// A signed byte for each part.
    Sixteen = 16,
}

/// The four levels and their steps that lose least of a weak signal in Gaussian noise.
const OUTER_LEVEL: f32 = 3.335875;
const OUTER_STEP_SIGMAS: f32 = 0.981_598_85;

impl Depth {
    /// The depth of 2, 4, 8 or 16 bits.
    pub fn from_bits(bits: usize) -> Option<Self> {
        [Self::Two, Self::Four, Self::Eight, Self::Sixteen]
            .into_iter()
            .find(|depth| depth.bits() == bits)
    }

    /// The number of bits.
    pub fn bits(self) -> usize {
        self as usize
    }

    /// The bytes that hold `count` samples, in whole words.
    pub(super) fn bytes_for(self, count: usize) -> usize {
        (count * self.bits()).div_ceil(16) * 2
    }

    fn level(self, code: u16) -> f32 {
        match self {
            Self::Two => [-1.0, 1.0][usize::from(code)],
            Self::Four => [-OUTER_LEVEL, -1.0, 1.0, OUTER_LEVEL][usize::from(code)],
            Self::Eight => f32::from(code) - 7.5,
            Self::Sixteen => f32::from(code as i8),
        }
    }

    /// The code of a part that lies `sigmas` standard deviations from zero.
    fn code(self, sigmas: f32) -> u16 {
        match self {
            Self::Two => u16::from(sigmas > 0.0),
            Self::Four => [-OUTER_STEP_SIGMAS, 0.0, OUTER_STEP_SIGMAS]
                .map(|step| u16::from(sigmas > step))
                .iter()
                .sum(),
            Self::Eight => ((2.0 * sigmas + 8.0) as u16).min(15),
            Self::Sixteen => u16::from((24.0 * sigmas).round() as i8 as u8),
        }
    }

    /// Where the real and the imaginary part lie in a sample's bits.
    fn shifts(self) -> (usize, usize) {
        if self == Self::Sixteen { (0, 8) } else { (self.bits() / 2, 0) }
    }
}

pub fn unpack(bytes: &[u8], depth: Depth, count: usize) -> Vec<Complex32> {
    let (bits, (re, im)) = (depth.bits(), depth.shifts());
    let mask = (1 << (bits / 2)) - 1;
    let levels: Vec<f32> = (0..=mask).map(|code| depth.level(code)).collect();
    let words = bytes.as_chunks().0;
    let sample = |index: usize| {
        let field = u16::from_be_bytes(words[index * bits / 16]) >> (index * bits % 16);
        Complex32::new(
            levels[usize::from(field >> re & mask)],
            levels[usize::from(field >> im & mask)],
        )
    };
    (0..count).map(sample).collect()
}

/// Quantises `samples` in steps set by their own root mean square.
pub fn pack(samples: &[Complex32], depth: Depth) -> Vec<u8> {
    let energy: f64 = samples.iter().map(|sample| f64::from(sample.norm_sqr())).sum();
    let per_sigma = (2.0 * samples.len() as f64 / energy).sqrt() as f32;
    match depth {
        // A copy with the usual depth as a constant is several times faster.
        Depth::Four => pack_scaled(samples, Depth::Four, per_sigma),
        _ => pack_scaled(samples, depth, per_sigma),
    }
}

#[inline(always)]
fn pack_scaled(samples: &[Complex32], depth: Depth, per_sigma: f32) -> Vec<u8> {
    let (bits, (re, im)) = (depth.bits(), depth.shifts());
    let mut fields = vec![0; depth.bytes_for(samples.len()) * 8 / bits];
    for (field, z) in fields.iter_mut().zip(samples) {
        *field = depth.code(z.re * per_sigma) << re | depth.code(z.im * per_sigma) << im;
    }
    let mut words = vec![[0; 2]; fields.len() * bits / 16];
    for (word, fields) in words.iter_mut().zip(fields.chunks_exact(16 / bits)) {
        let shifted = fields.iter().enumerate().map(|(i, field)| field << (i * bits));
        *word = shifted.sum::<u16>().to_be_bytes();
    }
    words.into_flattened()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn each_depth_has_its_own_layout() {
        let first = |depth| unpack(&[0xe5, 0x58], depth, 1)[0];
        assert_eq!(first(Depth::Two), Complex32::new(-1.0, -1.0));
        assert_eq!(first(Depth::Four), Complex32::new(1.0, -OUTER_LEVEL));
        assert_eq!(first(Depth::Eight), Complex32::new(-2.5, 0.5));
        assert_eq!(first(Depth::Sixteen), Complex32::new(88.0, -27.0));
    }

    #[test]
    fn quantising_keeps_the_share_of_a_weak_signal_that_theory_gives() {
        let mut random = Random::new(1);
        let noise: Vec<_> = (0..50_001).map(|_| random.noise()).collect();
        let dot = |a: &[Complex32], b: &[Complex32]| -> f32 {
            a.iter().zip(b).map(|(a, b)| (a * b.conj()).re).sum()
        };
        for (bits, share) in [(2, 0.637), (4, 0.882), (8, 0.98), (16, 1.0)] {
            let depth = Depth::from_bits(bits).unwrap();
            let back = unpack(&pack(&noise, depth), depth, noise.len());
            let kept = dot(&noise, &back).powi(2) / dot(&noise, &noise) / dot(&back, &back);
            assert!((kept - share).abs() < 0.01, "{bits} bits keep {kept}");
        }
    }
}
