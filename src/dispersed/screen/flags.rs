//! What a screen hands on: runs of boxcars that may pass, each with a bound on its excess.

use crate::dispersed::exact::Prepared;

/// The most neighbouring boxcars in one flag. It divides a tile.
pub const RUN: usize = 64;

/// Neighbouring boxcars of one width in one series, all within one tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flag {
    pub octave: u16,
    /// In bins.
    pub width: u8,
    pub trial: u32,
    /// The first bin of the first boxcar.
    pub first: u32,
    /// The first bin of the last boxcar.
    pub last: u32,
    /// No boxcar has a higher excess.
    pub excess: f32,
}

/// Where a screen puts its flags. Any thread may call it.
pub type Sink<'a> = &'a (dyn Fn(&[Flag]) + Sync);

/// The share by which a screen's excess may be out, if it is over the threshold. A screen rounds to f32 in
/// another order than the exact routine does. The audit of each task holds a GPU to this share.
pub const MARGIN: f32 = 2e-3;

/// The least excess that a screen must flag, for each width of an octave.
pub fn floors(prepared: &Prepared, octave: usize) -> Vec<f32> {
    prepared.thresholds[octave].iter().map(|&need| need as f32 * (1.0 - MARGIN)).collect()
}
