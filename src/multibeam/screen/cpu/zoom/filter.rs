//! φ, the windowed sinc that interpolates between a channel's samples.

use std::f64::consts::PI;

use super::{BINS, POINTS, TAPS};
use crate::compute::simd::Vector;

/// A spectrum is a matrix of 256 rows, with a column for each channel. Every `ROWS` rows give a
/// channel `PHASES` samples, and then φ's positions repeat.
pub const ROWS: usize = 4;
pub const PHASES: usize = ROWS * POINTS / BINS;

/// The rows that the `PHASES` samples of one step draw on. The step's own are the last.
pub const REACH: usize = TAPS * ROWS / PHASES + ROWS + 1;

/// The window's shape, which trades ripple against the width of the band's edge.
const TAPER: f64 = 10.0;

/// For each strip of columns, the weight of each row in each phase.
pub struct Filter<V>(pub(super) Vec<[[V; PHASES]; REACH]>);

impl<V: Vector> Filter<V> {
    pub fn new(fft_len: usize) -> Self {
        let width = fft_len / BINS;
        let mut strips = vec![[[V::zero(); PHASES]; REACH]; width / V::LANES];
        for column in 0..width {
            for (row, phases) in strips[column / V::LANES].iter_mut().enumerate() {
                let rows = (row + ROWS) as f64 - REACH as f64 + column as f64 / width as f64;
                let x = rows * PHASES as f64 / ROWS as f64 + (TAPS / 2) as f64;
                for (phase, weights) in phases.iter_mut().enumerate() {
                    weights.lanes_mut()[column % V::LANES] = weight(x - phase as f64) as f32;
                }
            }
        }
        Self(strips)
    }
}

/// φ(x): a sinc under exp(β·(√(1 - s²) - 1)), where s runs from -1 to 1 over the taps.
fn weight(x: f64) -> f64 {
    let s = x / (TAPS / 2) as f64;
    match s.abs() {
        0.0 => 1.0,
        1.0.. => 0.0,
        _ => (PI * x).sin() / (PI * x) * (TAPER * ((1.0 - s * s).sqrt() - 1.0)).exp(),
    }
}
