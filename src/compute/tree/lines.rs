//! Dividing lines into the parts that they share.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::iter::once;
use std::ops::Range;

/// The most parts that one addition has.
pub(super) const PARTS: usize = 4;

/// Which cell gives a line its index, in the output of sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    /// The line with the index i passes through cell i in the first row.
    First,
    /// The line with the index i starts half its total before cell i, rounded down, and so passes that cell
    /// midway.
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

/// A line through some neighbouring rows.
#[derive(Clone, Debug)]
pub struct Line {
    pub rows: Range<usize>,
    /// The line with the index i starts at cell i + `shift` of its first row.
    pub shift: i32,
    /// The cells by which it moves from its first row to its last.
    pub total: i32,
}

/// The additions that give the sums along some lines.
pub struct Tree {
    /// The rows themselves, and then every sum after its parts.
    pub(super) nodes: Vec<Node>,
}

/// The terms of one sum. Each is the index of an earlier node, and the cell of that node which goes into the
/// sum's cell 0.
type Parts = [Option<(usize, i32)>; PARTS];

/// A row of the matrix, which has no parts, or a sum.
pub(super) struct Node {
    pub rows: Range<usize>,
    pub parts: Parts,
    /// For the sum along a whole line, its place among the lines.
    pub line: Option<usize>,
}

/// A part of a line, wherever it starts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stretch {
    rows: Range<usize>,
    total: i32,
}

/// The index of the node that sums each stretch, for the stretches that have one so far.
type Known = HashMap<Stretch, usize, BuildHasherDefault<Multiplying>>;

/// A hash by one multiplication. A piece looks up millions of stretches, and no untrusted input chooses them,
/// so that is good enough.
#[derive(Default)]
struct Multiplying(u64);

impl Hasher for Multiplying {
    fn write(&mut self, bytes: &[u8]) {
        let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.write_usize(word as usize);
    }

    fn write_usize(&mut self, word: usize) {
        // 2⁶⁴ over the golden ratio.
        self.0 = (self.0.rotate_left(26) ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn write_i32(&mut self, word: i32) {
        self.write_usize(word as usize);
    }

    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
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
    /// The tree for lines through all rows, of which there is one or more. `u` must rise or fall throughout.
    /// Lines share the most if their totals come in order.
    pub fn new(u: &[f64], totals: impl IntoIterator<Item = i32>, anchor: Anchor) -> Self {
        let line = |total| Line { rows: 0..u.len(), shift: anchor.first_shift(total), total };
        Self::of_lines(u, totals.into_iter().map(line))
    }

    /// The tree for lines that need not cross all rows. A line through an aligned quarter or half of them
    /// shares its parts with those through all.
    pub fn of_lines(u: &[f64], lines: impl IntoIterator<Item = Line>) -> Self {
        let row = |row| Node { rows: row..row + 1, parts: Parts::default(), line: None };
        let mut tree = Self { nodes: (0..u.len()).map(row).collect() };
        let mut known = Known::default();
        for (line, Line { rows, shift, total }) in lines.into_iter().enumerate() {
            let parts = tree.quarters(Stretch { rows: rows.clone(), total }, shift, u, &mut known);
            tree.nodes.push(Node { rows, parts, line: Some(line) });
        }
        tree
    }

    /// The rows and the sums, but for those of whole lines.
    pub fn part_count(&self) -> usize {
        self.nodes.iter().filter(|node| node.line.is_none()).count()
    }

    /// The nodes that add up to a stretch: its four quarters, or fewer if it has under four rows. Nodes that
    /// are not `known` yet are made.
    fn quarters(&mut self, stretch: Stretch, shift: i32, u: &[f64], known: &mut Known) -> Parts {
        let quarters = stretch.halves(shift, u).flat_map(|(half, shift)| half.halves(shift, u));
        let mut node_of = |quarter: Stretch| {
            if quarter.rows.len() == 1 {
                return quarter.rows.start;
            }
            known.get(&quarter).copied().unwrap_or_else(|| {
                let parts = self.quarters(quarter.clone(), 0, u, known);
                self.nodes.push(Node { rows: quarter.rows.clone(), parts, line: None });
                known.insert(quarter, self.nodes.len() - 1);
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
