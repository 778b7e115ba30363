//! The parts that the transforms are built from.
//!
//! Every transform here runs down the columns of a matrix, a column to a lane, with real and
//! imaginary parts in separate vectors. A *strip* is as many neighbouring columns as a vector has
//! lanes. Exponents are positive, and nothing is scaled.

mod butterfly;
mod columns;
mod complex;
mod long;
mod odd;
mod plain;
mod planar;
mod spectrogram;
mod strip;
mod twist;

pub use columns::{Columns, shuffled};
pub use complex::Complexes;
pub use odd::OddTransform;
pub use plain::Transform;
pub use planar::{Floats, Frames, Planar};
pub use spectrogram::{Spectrogram, hann};
pub use strip::{Strip, gather, turn};
pub use twist::Twist;
