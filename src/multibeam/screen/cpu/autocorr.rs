//! The autocorrelation screen: the highest lag in the cosine transform of a spectrum's powers.

use super::cosines::{self, Cosines};
use crate::compute::simd::Vector;
use crate::math;
use crate::multibeam::exact::autocorr::lag_powers;

/// Scores spectra of one length.
pub enum Autocorr<V> {
    Usual(Box<Cosines<V>>),
    General,
}

impl<V: Vector> Autocorr<V> {
    pub fn new(fft_len: usize) -> Self {
        match fft_len {
            cosines::FFT_LEN => Self::Usual(Box::new(Cosines::new())),
            _ => Self::General,
        }
    }

    /// The tuned transform, if the length has one.
    pub fn cosines(&mut self) -> Option<&mut Cosines<V>> {
        match self {
            Self::Usual(cosines) => Some(cosines),
            Self::General => None,
        }
    }

    /// The highest lag's power over the mean, given the powers in FFT order.
    pub fn score(&mut self, powers: &[f32]) -> f32 {
        match self {
            Self::Usual(cosines) => {
                for (bin, lanes) in (0..).step_by(V::LANES).zip(powers.chunks(V::LANES)) {
                    let mut vector = V::zero();
                    vector.lanes_mut().copy_from_slice(lanes);
                    cosines.set(bin, vector);
                }
                cosines.score()
            }
            Self::General => {
                let lags = lag_powers(powers);
                math::largest(&lags[1..]) / (math::sum(&lags) / powers.len() as f32)
            }
        }
    }
}
