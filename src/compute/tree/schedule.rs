//! Placing a tree's rows and sums in one stretch of memory, for a tile of neighbouring cells.
//!
//! Lines that share a part have nearly the same slope, so they want nearly the same cells of it.
//! Each part is made for those cells alone, and neighbouring tiles repeat little work.

use std::collections::HashMap;

use super::{PARTS, Tree};

/// Every place and length in a schedule is a multiple of this, but for the places of parts.
pub(super) const GRAIN: usize = 32;

/// What to copy and add, in order. Places count cells from the start of the memory.
pub struct Schedule {
    /// The cells of each line that one run gives.
    pub tile: usize,
    /// The cells of memory. It must start as zeros, of which some stand in for missing parts.
    pub cells: usize,
    pub rows: Vec<Row>,
    pub additions: Vec<Addition>,
}

/// The cells of one row that a tile needs.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub to: usize,
    pub len: usize,
    /// The first of them, counted from the tile's first.
    pub first: i32,
}

/// `memory[to + i] = (memory[from[0] + i] + memory[from[1] + i]) + (the same of 2 and 3)`.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    pub to: usize,
    pub len: usize,
    pub from: [usize; PARTS],
    /// More than that of any of its parts. The rows have 0.
    pub level: usize,
    /// For a sum over all rows, its place among the totals.
    pub line: Option<usize>,
}

impl Tree {
    /// For additions that run one by one. A sum's memory is used again as soon as it can be, so
    /// that it stays in the cache.
    pub fn in_turn(&self, tile: usize) -> Schedule {
        self.schedule(tile, true)
    }

    /// For additions that run a level at a time. Each sum has memory of its own.
    pub fn by_level(&self, tile: usize) -> Schedule {
        let mut schedule = self.schedule(tile, false);
        schedule.additions.sort_by_key(|addition| (addition.line, addition.level));
        schedule
    }

    fn schedule(&self, tile: usize, reuse: bool) -> Schedule {
        let needs = self.needs();
        let lens = Vec::from_iter(needs.iter().map(|need| need.len(tile)));
        // The last cells of a sum, which nothing needs, may read a little past the ends of its parts.
        let zeros = lens[self.rows..].iter().copied().max().unwrap_or(0);
        // A gap keeps them from reading what another addition of their level is writing.
        let gap = if reuse { 0 } else { GRAIN };
        let mut schedule = Schedule { tile, cells: zeros, rows: Vec::new(), additions: Vec::new() };
        let mut free: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut places = Vec::with_capacity(self.nodes.len());
        let mut levels = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            let (len, first) = (lens[index], needs[index].first);
            let to = free.get_mut(&len).and_then(Vec::pop).unwrap_or_else(|| {
                schedule.cells += len + gap;
                schedule.cells - len - gap
            });
            places.push(to);
            if index < self.rows {
                schedule.rows.push(Row { to, len, first });
                continue;
            }
            let mut from = [0; PARTS];
            // Of three parts the first is a half by itself, so the pairs stay as the tree has them.
            let slots = from[PARTS - node.parts.iter().flatten().count()..].iter_mut();
            for (slot, &(part, shift)) in slots.zip(node.parts.iter().flatten()) {
                *slot = places[part] + (first + shift - needs[part].first) as usize;
                levels[index] = levels[index].max(levels[part] + 1);
                if reuse && needs[part].last_user == index {
                    free.entry(lens[part]).or_default().push(places[part]);
                }
            }
            if reuse && node.line.is_some() {
                free.entry(len).or_default().push(to);
            }
            let level = levels[index];
            schedule.additions.push(Addition { to, len, from, level, line: node.line });
        }
        schedule.cells += GRAIN;
        schedule
    }

    /// What the lines need of each node for their cell 0.
    fn needs(&self) -> Vec<Need> {
        let mut needs = vec![None::<Need>; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let own = *needs[index].get_or_insert_default();
            for &(part, shift) in node.parts.iter().flatten() {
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
        (tile + (self.last - self.first) as usize).next_multiple_of(GRAIN)
    }
}
