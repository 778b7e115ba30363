//! How the numbers in a recording are stored, and turning them into complex samples.

use std::fmt;

use crate::compute::simd::Tier;
use crate::math::Complex32;

/// The type of one stored number: an I, a Q or a real voltage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// GUPPI's four levels.
    Crumb,
    I4,
    I8,
    U8,
    I16,
    U16,
    I24,
    I32,
    U32,
    F16,
    F32,
    F64,
}

/// A type of number, and its order in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub number: Number,
    /// Whether the high end comes first: of a number's bytes, or of the numbers in a byte.
    pub high_first: bool,
}

/// Which numbers of a block of bytes belong to one stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// The index of the first sample's first number.
    pub first: u64,
    /// The numbers from one sample to the next.
    pub stride: u64,
    /// Whether a Q follows each I.
    pub complex: bool,
}

impl Lane {
    /// Lane `index` of `count` whose samples alternate.
    pub fn interleaved(index: u64, count: u64, complex: bool) -> Self {
        let width = 1 + u64::from(complex);
        Self { first: index * width, stride: count * width, complex }
    }

    /// The numbers in a sample.
    pub fn width(self) -> u64 {
        1 + u64::from(self.complex)
    }
}

impl Encoding {
    pub const fn little_endian(number: Number) -> Self {
        Self { number, high_first: false }
    }

    /// The size of one number.
    pub fn bits(self) -> u64 {
        match self.number {
            Number::Crumb => 2,
            Number::I4 => 4,
            Number::I8 | Number::U8 => 8,
            Number::I16 | Number::U16 | Number::F16 => 16,
            Number::I24 => 24,
            Number::I32 | Number::U32 | Number::F32 => 32,
            Number::F64 => 64,
        }
    }

    /// Whether zero lies in the middle of the range, where a receiver only roughly puts it.
    pub fn is_unsigned(self) -> bool {
        matches!(self.number, Number::U8 | Number::U16 | Number::U32)
    }

    pub fn is_float(self) -> bool {
        matches!(self.number, Number::F16 | Number::F32 | Number::F64)
    }

    /// The unsigned type for a signed one, and the reverse, among those that recorders mix up.
    pub fn with_other_sign(self) -> Option<Self> {
        let number = match self.number {
            Number::I8 => Number::U8,
            Number::U8 => Number::I8,
            Number::I16 => Number::U16,
            Number::U16 => Number::I16,
            _ => return None,
        };
        Some(Self { number, ..self })
    }

    /// Fills `samples` from a lane of `bytes`, which must hold them all.
    pub fn decode(self, bytes: &[u8], lane: Lane, samples: &mut [Complex32]) {
        const LEVELS: [f32; 4] = [3.335875, 1.0, -1.0, -3.335875];
        let source = Source { bytes, lane, high_first: self.high_first };
        match self.number {
            Number::Crumb => source.packed::<2>(samples, |code| LEVELS[usize::from(code)]),
            Number::I4 => source.packed::<4>(samples, |code| f32::from((code << 4) as i8 >> 4)),
            Number::I8 => source.whole(samples, |b| f32::from(i8::from_le_bytes(b))),
            Number::U8 => source.whole(samples, |[b]| f32::from(b) - 127.5),
            Number::I16 => source.whole(samples, |b| f32::from(i16::from_le_bytes(b))),
            Number::U16 => source.whole(samples, |b| f32::from(u16::from_le_bytes(b)) - 32_767.5),
            Number::I24 => {
                source.whole(samples, |[a, b, c]| (i32::from_le_bytes([0, a, b, c]) >> 8) as f32);
            }
            Number::I32 => source.whole(samples, |b| i32::from_le_bytes(b) as f32),
            Number::U32 => source
                .whole(samples, |b| (f64::from(u32::from_le_bytes(b)) - 2_147_483_647.5) as f32),
            Number::F16 => source.whole(samples, |b| half_float(u16::from_le_bytes(b))),
            Number::F32 => source.whole(samples, f32::from_le_bytes),
            Number::F64 => source.whole(samples, |b| f64::from_le_bytes(b) as f32),
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.number {
            Number::Crumb => "",
            _ if self.is_float() => " float",
            _ if self.is_unsigned() => " unsigned",
            _ => " signed",
        };
        write!(f, "{}-bit{kind}", self.bits())
    }
}

/// IEEE 754's binary16. Its bits, moved into an f32, give the value times 2^-112.
fn half_float(bits: u16) -> f32 {
    const SCALE: f32 = (1_u128 << 112) as f32;
    let size = match bits & 0x7fff {
        0x7c00.. => f32::NAN,
        size => f32::from_bits(u32::from(size) << 13) * SCALE,
    };
    if bits >> 15 == 0 { size } else { -size }
}

struct Source<'a> {
    bytes: &'a [u8],
    lane: Lane,
    high_first: bool,
}

impl Source<'_> {
    /// Numbers of `N` bytes. `value` takes them low byte first.
    fn whole<const N: usize>(&self, samples: &mut [Complex32], value: impl Fn([u8; N]) -> f32) {
        let numbers = self.bytes.as_chunks::<N>().0;
        let rest = numbers.get(self.lane.first as usize..).unwrap_or_default();
        // One stream, and one of two polarisations, are the usual layouts. Their fixed strides vectorise.
        match (self.lane.complex && (N == 1 || !self.high_first), self.lane.stride) {
            (true, 2) => at_stride::<N, 2>(rest, samples, value),
            (true, 4) => at_stride::<N, 4>(rest, samples, value),
            _ => self.gather(samples, |index| {
                let mut bytes = numbers[index];
                if self.high_first {
                    bytes.reverse();
                }
                value(bytes)
            }),
        }
    }

    /// Numbers of `BITS` bits, several to a byte.
    fn packed<const BITS: usize>(&self, samples: &mut [Complex32], value: impl Fn(u8) -> f32) {
        let flip = if self.high_first { 8 - BITS } else { 0 };
        self.gather(samples, |index| {
            let bit = index * BITS;
            value((self.bytes[bit / 8] >> ((bit % 8) ^ flip)) & ((1 << BITS) - 1))
        });
    }

    fn gather(&self, samples: &mut [Complex32], number: impl Fn(usize) -> f32) {
        let Lane { first, stride, complex } = self.lane;
        for (n, sample) in samples.iter_mut().enumerate() {
            let index = first as usize + n * stride as usize;
            *sample = Complex32::new(number(index), if complex { number(index + 1) } else { 0.0 });
        }
    }
}

/// Complex samples that start every `STRIDE` numbers. The last need not have a whole stride.
fn at_stride<const N: usize, const STRIDE: usize>(
    numbers: &[[u8; N]],
    samples: &mut [Complex32],
    value: impl Fn([u8; N]) -> f32,
) {
    let Some((last, others)) = samples.split_last_mut() else { return };
    let (strides, rest) = numbers.split_at(STRIDE * others.len());
    Tier::available()[0].vectorise(
        #[inline(always)]
        || {
            for (sample, numbers) in others.iter_mut().zip(strides.as_chunks::<STRIDE>().0) {
                *sample = Complex32::new(value(numbers[0]), value(numbers[1]));
            }
        },
    );
    *last = Complex32::new(value(rest[0]), value(rest[1]));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(number: Number, high_first: bool, bytes: &[u8]) -> (f32, f32) {
        let mut sample = [Complex32::ZERO];
        Encoding { number, high_first }.decode(bytes, Lane::interleaved(0, 1, true), &mut sample);
        (sample[0].re, sample[0].im)
    }

    #[test]
    fn packed_numbers_come_from_either_end_of_a_byte() {
        assert_eq!(first(Number::Crumb, true, &[0b00_01_10_11]), (3.335875, 1.0));
        assert_eq!(first(Number::Crumb, false, &[0b00_01_10_11]), (-3.335875, -1.0));
        assert_eq!(first(Number::I4, true, &[0x87]), (-8.0, 7.0));
    }

    #[test]
    fn wide_numbers_keep_their_sign_in_either_byte_order() {
        assert_eq!(first(Number::I16, true, &[0xff, 0xfe, 1, 0]), (-2.0, 256.0));
        assert_eq!(first(Number::I24, false, &[0xfe, 0xff, 0xff, 0, 0, 1]), (-2.0, 65_536.0));
        assert_eq!(first(Number::F16, false, &[0, 0xc5, 1, 0]), (-5.0, 1.0 / 16_777_216.0));
        assert_eq!(first(Number::U16, false, &[0, 0, 0, 0x80]), (-32_767.5, 0.5));
    }
}
