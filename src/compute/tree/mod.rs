//! Taylor's tree: sums along many lines through a matrix, which share their parts.
//!
//! J. H. Taylor made it for dedispersion (A&AS 15, 367, 1974). With other coordinates it is the fast
//! dispersion measure transform, the search for Doppler drift, and the fast folding algorithm.
//!
//! Each row has a coordinate u: its time for a drift or a fold, 1/f² for dispersion. A *line* moves
//! by `total` cells from the first row to the last, in proportion to u. For rows a to z − 1:
//!
//! ```text
//! m = (a + z) / 2        upper = round(total·(u[m−1] − u[a]) / (u[z−1] − u[a]))
//!                        jump  = round(total·(u[m]   − u[a]) / (u[z−1] − u[a]))
//! sum(a, z, total)[i] = sum(a, m, upper)[i] + sum(m, z, total − jump)[i + jump]
//! ```
//!
//! Neighbouring lines have the same halves, which are summed only once. So for N rows, each cell of each line
//! costs about log₂N additions and not N. Two levels are added at a time, which halves the trips to memory. A
//! [`Tree`] lists those additions, a [`Schedule`] places them in memory for a tile of cells, and the
//! processor or a GPU runs it.

mod cyclic;
mod gpu;
mod lines;
mod schedule;
mod sums;
#[cfg(test)]
mod tests;

pub use cyclic::Cyclic;
pub use gpu::Levels;
pub use lines::{Anchor, Line, Tree, shifts};
pub use schedule::Schedule;
pub use sums::{Summand, Sums};
