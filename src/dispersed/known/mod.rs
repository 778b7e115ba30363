//! Folding a pulsar whose phase is known, through any number of recordings.
//!
//! A *night* is one recording, and a *part* is a sub-integration. The *crystal* is the oscillator that sets the
//! recorder's sample rate, and its error is a share of that rate.
//!
//! ```text
//! a piece's series -> clip its bursts -> parts: short folds on the ephemeris
//! the parts of a night -> shift for a crystal's error, and add -> matched filter -> nights together
//! ```

mod parts;
mod search;
mod template;

pub use parts::{BINS, Part, Profile, SUBBAND_BINS, Subintegrator};
pub use search::{Clocks, Night, Solution, Trials};
pub use template::Template;
