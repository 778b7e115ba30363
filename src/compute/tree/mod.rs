//! The shift-and-add tree: sums along many lines through a matrix, which share their parts.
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
//! Neighbouring lines have the same halves, so each costs about log₂ rows additions. Two levels are
//! added at a time, which halves the trips to memory. A [`Tree`] lists those additions, a
//! [`Schedule`] places them in memory for a tile of cells, and the processor or a GPU runs it.

mod cyclic;
mod gpu;
mod schedule;
mod sums;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::iter::once;
use std::ops::Range;

pub use cyclic::Cyclic;
pub use gpu::Levels;
pub use schedule::Schedule;
pub use sums::{Summand, Sums};

/// The most parts that one addition has.
const PARTS: usize = 4;

/// Where a line lies when it has the number of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    /// It passes through that cell in the first row.
    First,
    /// It starts half its total before that cell, rounded down.
    Middle,
}

impl Anchor {
    fn first_shift(self, total: i32) -> i32 {
        match self {
            Self::First => 0,
            Self::Middle => -(total >> 1),
        }
    }
}

/// The additions that give the sums along some lines.
pub struct Tree {
    rows: usize,
    /// The rows themselves, and then every sum after its parts.
    nodes: Vec<Node>,
}

/// Each is an earlier node, and the cell of it that goes into cell 0.
type Parts = [Option<(usize, i32)>; PARTS];

#[derive(Default)]
struct Node {
    parts: Parts,
    /// For a sum over all rows, its place among the totals.
    line: Option<usize>,
}

/// A line through some neighbouring rows.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stretch {
    rows: Range<usize>,
    total: i32,
}

impl Stretch {
    /// The two halves, each with its shift, given that of the whole. One row stays whole.
    fn halves(self, shift: i32, u: &[f64]) -> impl Iterator<Item = (Self, i32)> + use<> {
        let Range { start, end } = self.rows;
        if end - start == 1 {
            return once((Self { total: 0, ..self }, shift)).chain(None);
        }
        let middle = start.midpoint(end);
        let shift_of = |row: usize| {
            (f64::from(self.total) * (u[row] - u[start]) / (u[end - 1] - u[start])).round() as i32
        };
        let jump = shift_of(middle);
        let upper = Self { rows: start..middle, total: shift_of(middle - 1) };
        let lower = Self { rows: middle..end, total: self.total - jump };
        once((upper, shift)).chain(Some((lower, shift + jump)))
    }
}

/// The cell of each row that the tree adds into cell 0 of one line.
pub fn shifts(u: &[f64], total: i32, anchor: Anchor) -> Vec<i32> {
    let mut parts = vec![(Stretch { rows: 0..u.len(), total }, anchor.first_shift(total))];
    while parts.len() < u.len() {
        parts = parts.into_iter().flat_map(|(part, shift)| part.halves(shift, u)).collect();
    }
    parts.into_iter().map(|(_, shift)| shift).collect()
}

impl Tree {
    /// For one row or more, whose `u` rises or falls throughout. Totals in order share the most.
    pub fn new(u: &[f64], totals: impl IntoIterator<Item = i32>, anchor: Anchor) -> Self {
        let mut tree = Self { rows: u.len(), nodes: u.iter().map(|_| Node::default()).collect() };
        let mut known = HashMap::new();
        for (line, total) in totals.into_iter().enumerate() {
            let whole = Stretch { rows: 0..u.len(), total };
            let parts = tree.quarters(whole, anchor.first_shift(total), u, &mut known);
            tree.nodes.push(Node { parts, line: Some(line) });
        }
        tree
    }

    /// The nodes that add up to a stretch. Those that are not `known` yet are made.
    fn quarters(
        &mut self,
        stretch: Stretch,
        shift: i32,
        u: &[f64],
        known: &mut HashMap<Stretch, usize>,
    ) -> Parts {
        let quarters = stretch.halves(shift, u).flat_map(|(half, shift)| half.halves(shift, u));
        let mut node_of = |quarter: Stretch| {
            if quarter.rows.len() == 1 {
                return quarter.rows.start;
            }
            known.get(&quarter).copied().unwrap_or_else(|| {
                let parts = self.quarters(quarter.clone(), 0, u, known);
                known.insert(quarter, self.nodes.len());
                self.nodes.push(Node { parts, line: None });
                self.nodes.len() - 1
            })
        };
        let mut parts = Parts::default();
        for (part, (quarter, shift)) in parts.iter_mut().zip(quarters) {
            *part = Some((node_of(quarter), shift));
        }
        parts
    }
}
