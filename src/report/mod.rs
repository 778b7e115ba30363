//! Self-contained HTML pages of tables and plots.
//!
//! A page is built from the blocks of [`html`]. A [`plot::Plot`] becomes one such block, and a
//! [`crate::recording::Waterfall`] becomes a plot. [`of_result()`] shows how they go together.

pub mod axis;
mod diagnostics;
pub mod html;
pub mod live;
mod of_result;
pub mod plot;
mod source;
mod verdict;
pub mod waterfall;
pub mod words;

pub use of_result::of_result;
pub use source::{rectangle, whole_band};
