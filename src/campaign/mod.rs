//! Many cadences, searched one by one and judged together.
//!
//! ```text
//! files -> sort -> a search folder for each cadence -> digests -> other targets, other beams, other visits
//!                                                              -> occupancy and limits -> JSON, CSV, page
//! ```

mod across;
mod cadence;
mod limits;
mod occupancy;
mod publish;
mod sort;
mod summary;
mod visits;

pub use limits::Distances;
pub use publish::Output;
pub use sort::{Group, LeftOut, sort};
pub use summary::{Known, Summary};
