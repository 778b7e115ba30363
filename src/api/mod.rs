//! The library's front for recordings. It takes the same way as the commands, from the plan to the listing.

mod found;
mod job;
mod search;
mod settings;

pub use found::{Event, Found, Pulse, Tone};
pub(crate) use job::{Watch, conclude};
pub use search::Search;
pub use settings::{PulseSettings, ToneSettings};
