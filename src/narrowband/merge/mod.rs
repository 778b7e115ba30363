//! From hits to ranked candidates. Nothing here reads a recording.
//!
//! ```text
//! folders -> gather -> cluster each search's detections -> one emitter for each signal
//!                                        -> flag, follow through a cadence, rank -> catalogue
//! ```

mod barycentre;
mod beam;
mod cadence;
mod candidate;
mod catalogue;
mod cluster;
mod coincidence;
mod comb;
mod emitter;
mod gather;
mod index;
mod interference;
mod off;

pub use cadence::{Answer, Event};
pub use candidate::{Candidate, Flag};
pub use catalogue::Catalogue;
pub use cluster::{Cluster, cluster};
pub use emitter::Emitter;
pub use gather::CutShort;
