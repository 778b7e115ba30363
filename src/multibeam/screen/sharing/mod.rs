//! The arithmetic by which neighbouring drift rates share a transform, on any processor.
//!
//! Within one spectrum of L samples z, let the time u run from -½ to ½, and let
//!
//! ```text
//! X(γ, f) = Σ z·exp(2πi·(γ·u²/2 + f·u)).
//! ```
//!
//! A rate with the chirp r has the *bend* γ = 2·r·L². In a spectrum whose middle sample is T, it has
//! the *shift* s = 2·r·T·L, and its bin b is X(γ, b + s) but for a phase. X is smooth in γ and in f,
//! and a plan's bends lie close together. So one transform at whole and at half bins serves many rates:
//!
//! | Module | Gives | From |
//! |---|---|---|
//! | [`taps`] | Any bin of any rate | A few half bins of one rate nearby |
//! | [`coarse`] | The rates that are transformed, where only spikes and autocorrelations are searched | |
//! | [`lags`] | A bound on any lag of any rate | The lags of twelve coarse rates |

pub mod coarse;
pub mod lags;
mod least_squares;
pub mod taps;

/// The chirp, in units of 2^-64 turn, that has a bend at an FFT length.
pub fn chirp_of_bend(bend: f64, fft_len: usize) -> u64 {
    crate::math::phase::fixed(0.5 * bend / (fft_len as f64).powi(2))
}

/// The bend of a difference between two chirps.
pub fn bend_of_chirp(difference: u64, fft_len: usize) -> f64 {
    difference as i64 as f64 * (fft_len as f64).powi(2) / 2f64.powi(63)
}

/// A rate's shift s in one spectrum, modulo 2L: s/2L in units of 2^-64.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub turns: u64,
    fft_len: usize,
}

impl Shift {
    pub fn new(chirp: u64, fft_len: usize, spectrum: usize) -> Self {
        Self { turns: chirp.wrapping_mul((spectrum * fft_len + fft_len / 2) as u64), fft_len }
    }

    /// s, from -L to L.
    pub fn bins(self) -> f64 {
        self.turns as i64 as f64 * self.fft_len as f64 / 2f64.powi(63)
    }
}
