//! Placing a tree's rows and sums in one stretch of memory, for a tile of neighbouring cells.
//!
//! Lines that share a part have nearly the same slope, so they want nearly the same cells of it.
//! Each part is made for those cells alone, and neighbouring tiles repeat little work.

use std::collections::HashMap;

use super::lines::{PARTS, Tree};

/// Every length in a schedule is a multiple of this, and so is every place that is written to. The places
/// that an addition reads from need not be.
pub(super) const ALIGNMENT: usize = 32;
/// Memory that is used again comes in multiples of this, so that sums of like lengths share it.
const SLOT: usize = 256;

/// What to copy and add, in order. Places count cells from the start of the memory.
pub struct Schedule {
    /// The cells of each line that one run gives.
    pub tile: usize,
    /// The cells of memory.
    pub cells: usize,
    /// This many cells at the start of the memory must be zeros. They stand in for the missing parts of a sum
    /// with fewer than four.
    pub zeros: usize,
    pub rows: Vec<Row>,
    pub additions: Vec<Addition>,
}

/// The cells of one row that a tile needs.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub to: usize,
    pub len: usize,
    /// The first of those cells, counted from the tile's first cell.
    pub first: i32,
    /// How many additions must run before the row is copied.
    pub after: usize,
}

/// `memory[to + i] = (memory[from[0] + i] + memory[from[1] + i]) + (the same of 2 and 3)`.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    pub to: usize,
    pub len: usize,
    pub from: [usize; PARTS],
    /// The addition's depth in the tree: one more than the highest level among its parts. The rows have level
    /// 0.
    pub level: usize,
    /// For the sum along a whole line, its place among the lines.
    pub line: Option<usize>,
}

impl Tree {
    /// The schedule for additions that run one by one, line after line. A sum's memory is used again as soon
    /// as it can be, so that little more than the rows must stay in the cache.
    pub fn in_turn(&self, tile: usize) -> Schedule {
        self.schedule(tile, 0..self.nodes.len(), true)
    }

    /// Like [`in_turn`](Self::in_turn), for more rows than the cache holds: all sums of a few
    /// rows are made before the next rows are copied.
    pub fn row_by_row(&self, tile: usize) -> Schedule {
        let mut order = Vec::from_iter(0..self.nodes.len());
        order.sort_by_key(|&index| (self.nodes[index].rows.end, self.nodes[index].rows.len()));
        self.schedule(tile, order.into_iter(), true)
    }

    /// The schedule for additions that run a level at a time. Each part has memory of its own. The lines come
    /// last and have none, since they are left to the caller.
    pub fn by_level(&self, tile: usize) -> Schedule {
        let mut schedule = self.schedule(tile, 0..self.nodes.len(), false);
        schedule.additions.sort_by_key(|addition| (addition.line, addition.level));
        schedule
    }

    /// `order` has every node after its parts.
    fn schedule(
        &self,
        tile: usize,
        order: impl DoubleEndedIterator<Item = usize> + Clone,
        reuse: bool,
    ) -> Schedule {
        let needs = self.needs(order.clone());
        let lens = Vec::from_iter(needs.iter().map(|need| need.len(tile)));
        let is_row = |index: usize| self.nodes[index].parts[0].is_none();
        // The last cells of a sum, which nothing needs, may read a little past the ends of its parts.
        let zeros = order.clone().filter(|&index| !is_row(index)).map(|index| lens[index]).max();
        let zeros = zeros.unwrap_or(0);
        let room = |index: usize| match self.nodes[index].line {
            _ if reuse => lens[index].next_multiple_of(SLOT) + ALIGNMENT,
            // The gap keeps those last cells from reading what another addition of their level is writing.
            None => lens[index] + ALIGNMENT,
            Some(_) => 0,
        };
        let mut schedule =
            Schedule { tile, cells: zeros, zeros, rows: Vec::new(), additions: Vec::new() };
        let mut free: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut places = vec![0; self.nodes.len()];
        let mut levels = vec![0; self.nodes.len()];
        for index in order {
            let (node, len, first) = (&self.nodes[index], lens[index], needs[index].first);
            let to = free.get_mut(&room(index)).and_then(Vec::pop).unwrap_or_else(|| {
                schedule.cells += room(index);
                schedule.cells - room(index)
            });
            places[index] = to;
            if is_row(index) {
                schedule.rows.push(Row { to, len, first, after: schedule.additions.len() });
                continue;
            }
            let mut from = [0; PARTS];
            // Of three parts the first is a half by itself, so the pairs stay as the tree has them.
            let slots = from[PARTS - node.parts.iter().flatten().count()..].iter_mut();
            for (slot, &(part, shift)) in slots.zip(node.parts.iter().flatten()) {
                *slot = places[part] + (first + shift - needs[part].first) as usize;
                levels[index] = levels[index].max(levels[part] + 1);
                if reuse && needs[part].last_user == index {
                    free.entry(room(part)).or_default().push(places[part]);
                }
            }
            if reuse && node.line.is_some() {
                free.entry(room(index)).or_default().push(to);
            }
            let level = levels[index];
            schedule.additions.push(Addition { to, len, from, level, line: node.line });
        }
        schedule.cells += ALIGNMENT;
        schedule
    }

    /// For each node, the first and the last of its cells that go into cell 0 of any line, and the last node
    /// that uses it.
    fn needs(&self, order: impl DoubleEndedIterator<Item = usize>) -> Vec<Need> {
        let mut needs = vec![None::<Need>; self.nodes.len()];
        for index in order.rev() {
            let own = *needs[index].get_or_insert_default();
            for &(part, shift) in self.nodes[index].parts.iter().flatten() {
                let (first, last) = (own.first + shift, own.last + shift);
                let need = needs[part].get_or_insert(Need { first, last, last_user: index });
                need.first = need.first.min(first);
                need.last = need.last.max(last);
            }
        }
        needs.into_iter().flatten().collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Need {
    first: i32,
    last: i32,
    last_user: usize,
}

impl Need {
    fn len(self, tile: usize) -> usize {
        (tile + (self.last - self.first) as usize).next_multiple_of(ALIGNMENT)
    }
}
