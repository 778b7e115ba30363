//! Voltages as a scan: narrow, overlapping sub-bands of white noise.
//!
//! A piece is itself one sub-band of a recording, about 10 kHz wide. The sub-bands here are a second, finer
//! cut of it. A long spectrum of the whole piece is then many short transforms, which stay in the cache, and
//! following a path touches only the sub-band that it is in.

mod amplitudes;
mod bands;
mod carriers;
mod gpu;
mod mix;
mod prepare;
mod scan;
mod subtract;
mod synthesis;

pub use bands::Bands;
pub use mix::{RUN, Sizes};
pub use prepare::{Prepared, prepare, prepare_on};
