//! Arithmetic that gives the same bits on every processor.
//!
//! Rust never fuses or reorders floating-point operations, so plain loops are reproducible. What
//! is not is the platform's `sin`, `exp` and `ln`: code whose values reach a result takes them
//! from here or from the `libm` crate.

pub mod gamma;
pub mod line;
pub mod phase;
pub mod random;
mod span;

pub use rustfft::num_complex::Complex32;
pub use span::Span;

/// floor(x + ½), the stock app's rounding.
pub fn round_half_up(x: f64) -> f64 {
    (x + 0.5).floor()
}

/// A sum in index order, in blocks: one running f32 sum of 131072 values would err by 1e-5.
pub fn sum(values: &[f32]) -> f32 {
    values.chunks(512).map(|block| block.iter().sum::<f32>()).sum()
}

/// The mean by [`sum`].
pub fn mean(values: &[f32]) -> f32 {
    sum(values) / values.len() as f32
}

/// The largest of some powers, or 0 if there are none.
#[inline(always)]
pub fn largest(powers: &[f32]) -> f32 {
    // Independent lanes let the compiler use vector instructions.
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (rows, rest) = powers.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for row in rows {
        lanes = std::array::from_fn(|i| larger(lanes[i], row[i]));
    }
    lanes.iter().chain(rest).copied().fold(0.0, larger)
}

/// The largest |re| + |im| of some finite samples.
pub fn peak(samples: &[Complex32]) -> f32 {
    // Positive floats are ordered as their bits are, and a maximum of integers vectorises.
    f32::from_bits(samples.iter().map(|sample| sample.l1_norm().to_bits()).fold(0, u32::max))
}

/// The middle one of some values, or the higher of two. They are left in any order.
pub fn median(values: &mut [f32]) -> f32 {
    *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// What is left of `value`, within ±`period`/2, when whole periods are taken away.
pub fn wrap(value: f64, period: f64) -> f64 {
    value - period * (value / period).round()
}
