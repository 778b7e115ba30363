//! Many cadences, searched one by one and judged together.
//!
//! ```text
//! files -> sort -> a search folder for each cadence -> digests -> other targets, other beams, other visits
//!                                                              -> occupancy and limits -> JSON, CSV, page
//! ```

mod across;
mod cadence;
mod folders;
mod limits;
mod occupancy;
mod publish;
mod run;
mod sort;
mod summary;
mod visits;

pub use limits::Distances;
pub use publish::NAMES;
pub use run::{Campaign, Sorted};
pub use sort::{Group, LeftOut};
