//! The screen and the prefilter on a GPU.

mod prefilter;
mod sums;

pub use prefilter::suits;
pub use sums::Screen;
