//! Work units: reading, checking and writing them.

mod echo;
mod header;
mod payload;
mod samples;
mod settings;
mod unit;
mod write;

pub use header::{Header, MAX_SAMPLES, Pointing};
pub use samples::Depth;
pub use settings::{ChirpRange, MAX_SIGNALS, Settings};
pub use unit::WorkUnit;
pub use write::encode;
