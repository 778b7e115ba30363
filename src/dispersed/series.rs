//! The sub-band series of one group of trials, as a piece stores them for folding.

use serde::{Deserialize, Serialize};

use crate::text::base64;

/// The counts in one deviation of a sub-band's noise. Rounding then adds 0.06% to its variance, and a
/// byte reaches past 10 deviations.
const COUNTS_IN_DEVIATION: f32 = 12.0;
/// At most one bin in so many lies beyond a byte. Under stronger red noise, the step grows.
const BINS_FOR_ESCAPE: usize = 16;
/// The count that stands for a value which no byte holds.
const ESCAPE: i8 = i8::MIN;

/// The own bins of each sub-band. They are scaled so that white noise in their sum has a variance of 1,
/// and a bin of exactly 0 is masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Series {
    /// For each sub-band: its variance, its step, a count c for each bin, and the values of the bins whose
    /// count is −128. All but the counts are little-endian f32. Any other c stands for c − ½·sign(c) steps,
    /// so that only a masked bin is 0.
    Subbands(#[serde(with = "base64")] Vec<u8>),
    /// The whole band, as method 1 stored it.
    Whole {
        /// What one count stands for.
        step: f32,
        /// Little-endian i16.
        #[serde(with = "base64")]
        counts: Vec<u8>,
    },
}

impl Series {
    /// From the variance and the bins of each sub-band.
    pub fn new<'a>(subbands: impl Iterator<Item = (f32, &'a [f32])>) -> Self {
        let mut bytes = Vec::new();
        for (variance, bins) in subbands {
            let is_large = |bin: &f32, step: f32| bin.abs() >= 127.0 * step;
            let mut step = (variance.sqrt() / COUNTS_IN_DEVIATION).max(f32::MIN_POSITIVE);
            while bins.iter().filter(|bin| is_large(bin, step)).count()
                > bins.len().div_ceil(BINS_FOR_ESCAPE)
            {
                step *= 2.0;
            }
            let count = |bin: &f32| {
                let size = (bin.abs() / step).min(126.0) as i8 + 1;
                if is_large(bin, step) {
                    ESCAPE
                } else {
                    size * (i8::from(*bin > 0.0) - i8::from(*bin < 0.0))
                }
            };
            bytes.extend([variance, step].into_iter().flat_map(f32::to_le_bytes));
            let first = bytes.len();
            bytes.extend(bins.iter().map(|bin| count(bin).cast_unsigned()));
            for (place, bin) in (first..).zip(bins) {
                if bytes[place].cast_signed() == ESCAPE {
                    bytes.extend(bin.to_le_bytes());
                }
            }
        }
        Self::Subbands(bytes)
    }

    /// The bytes of [`Self::Subbands`], whichever way it was stored.
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Subbands(bytes) => bytes,
            Self::Whole { step, counts } => {
                let bin = |&word: &[u8; 2]| f32::from(i16::from_le_bytes(word)) * step;
                let bins = Vec::from_iter(counts.as_chunks().0.iter().map(bin));
                Self::new([(1.0, &bins[..])].into_iter()).into_bytes()
            }
        }
    }

    /// Whether it has so many sub-bands of so many bins, with values that sums can bear.
    pub fn is_valid(&self, subbands: usize, bins: usize) -> bool {
        match self {
            Self::Subbands(bytes) => {
                let mut rest = &bytes[..];
                let is_valid = |packed: Packed| {
                    (0.0..=2.0).contains(&packed.variance)
                        && (0.0..1e16).contains(&packed.step)
                        && packed.large().all(|bin| bin.abs() < 1e18)
                };
                (0..subbands).all(|_| Packed::take(&mut rest, bins).is_some_and(is_valid))
                    && rest.is_empty()
            }
            Self::Whole { step, counts } => {
                subbands == 1 && counts.len() == 2 * bins && (0.0..1e18).contains(step)
            }
        }
    }
}

/// One sub-band within the bytes of [`Series::Subbands`].
pub struct Packed<'a> {
    pub variance: f32,
    step: f32,
    counts: &'a [u8],
    large: &'a [u8],
}

impl<'a> Packed<'a> {
    /// Takes a sub-band of so many bins off the front of some bytes.
    pub fn take(bytes: &mut &'a [u8], bins: usize) -> Option<Self> {
        let (variance, rest) = bytes.split_first_chunk()?;
        let (step, rest) = rest.split_first_chunk()?;
        let (counts, rest) = rest.split_at_checked(bins)?;
        let escapes = counts.iter().filter(|count| count.cast_signed() == ESCAPE).count();
        let (large, rest) = rest.split_at_checked(4 * escapes)?;
        *bytes = rest;
        Some(Self {
            variance: f32::from_le_bytes(*variance),
            step: f32::from_le_bytes(*step),
            counts,
            large,
        })
    }

    fn large(&self) -> impl Iterator<Item = f32> {
        self.large.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
    }

    pub fn unpack(&self, bins: &mut [f32]) {
        for (bin, count) in bins.iter_mut().zip(self.counts) {
            let count = count.cast_signed();
            *bin = (f32::from(count) - 0.5 * f32::from(count.signum())) * self.step;
        }
        let escaped =
            bins.iter_mut().zip(self.counts).filter(|(_, count)| count.cast_signed() == ESCAPE);
        self.large().zip(escaped).for_each(|(value, (bin, _))| *bin = value);
    }
}

#[cfg(test)]
#[test]
fn stored_series_keep_masks_and_bright_pulses_exactly_and_noise_to_a_24th_of_a_deviation() {
    let bins = [0.0, 1e-9, -0.3, 5.28, -5.28, 2.0, 3e7];
    let series = Series::new([(0.25, &bins[..]), (0.0, &[0.0; 7][..])].into_iter());
    assert!(series.is_valid(2, 7) && !series.is_valid(2, 6) && !series.is_valid(1, 7));
    let mut unpacked = [9.0; 7];
    Packed::take(&mut &series.into_bytes()[..], 7).unwrap().unpack(&mut unpacked);
    assert!(bins.iter().zip(unpacked).all(|(bin, back)| (bin - back).abs() < 0.5 / 23.9));
    assert_eq!((unpacked[0], unpacked[1] > 0.0, unpacked[6]), (0.0, true, 3e7));
}
