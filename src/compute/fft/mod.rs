//! The parts that the transforms are built from.
//!
//! Every transform here runs down the columns of a matrix, a column to a lane, with real and
//! imaginary parts in separate vectors. A *strip* is as many neighbouring columns as a vector has
//! lanes.
//!
//! Samples become bins by `X[k] = Σ x[n]·exp(+2πi·k·n / N)`, and nothing is scaled. That sign is the
//! opposite of NumPy's and of FFTW's forward transform. It is SETI@home's: in a work unit a higher
//! frequency turns the samples clockwise, so bin k lies k bins *above* the middle of the band. Every
//! recording is brought into that sense as it is read. Only [`Planar`] and [`Frames`] have the usual,
//! negative sign, so for them bin k lies k bins below the middle.

mod butterfly;
mod columns;
mod complex;
mod long;
mod odd;
mod plain;
mod planar;
mod spectrogram;
mod strip;
mod twiddles;

pub use columns::{Columns, shuffled};
pub use complex::Complexes;
pub use odd::OddTransform;
pub use plain::Transform;
pub use planar::{Floats, Frames, Planar};
pub use spectrogram::{Spectrogram, TASK_FRAMES, hann};
pub use strip::{Strip, gather, turn};
pub use twiddles::Twiddles;
