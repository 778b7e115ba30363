//! Folding a pulsar whose phase is known, through any number of recordings.
//!
//! ```text
//! a piece's series -> clip its bursts -> parts: short folds on the ephemeris
//! the parts of a night -> shift for a crystal's error, and add -> matched filter -> nights together
//! ```

mod parts;
mod search;
mod template;

pub use parts::{BINS, Folder, Part, Profile, SUBBAND_BINS};
pub use search::{Clocks, Night, Solution, Trials};
pub use template::Template;
