//! Excising radio interference (RFI) from powers through time, before a search for pulses.
//!
//! | Interference | How it is told from the sky | Remedy | File |
//! |---|---|---|---|
//! | Lost data | NaN, or a value that sticks | Masked | `baseline` |
//! | A noisy, keyed or humming channel | It is unlike the other channels | Masked | `channels` |
//! | A blip in a few channels | The channels beside it stay dark | Masked | `blips` |
//! | The mains | A line at a harmonic of 50 or 60 Hz | Comb filter | `hum` |
//! | Sparks and lightning | They reach all frequencies at once | Zero-DM filter | `zero_dm` |
//!
//! Throughout, a *series* is in standard deviations of white noise about a mean of 0, and a value of
//! exactly 0 is masked: it counts in no statistic.

mod baseline;
mod blips;
pub mod bursts;
mod channels;
mod filterbank;
pub mod hum;
pub mod series;
pub mod zero_dm;

pub use filterbank::{Excision, Filterbank};
