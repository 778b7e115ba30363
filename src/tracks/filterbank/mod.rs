//! A filterbank as a scan: its cleaned cells, and the signals that no sum along a track would report.

mod brief;
mod spread;
mod waterfall;
mod wide;

pub use brief::Patches;
pub use waterfall::Waterfall;
pub use wide::add_wide_lines;
