//! Working memory that a thread keeps from one short routine to the next.
//!
//! Getting and clearing it anew would take a fifth of a transform's time, and many threads would
//! queue for the allocator.

use std::cell::Cell;

use super::{MOST_LANES, Vector};

/// More is given back after use.
const MOST_KEPT_BYTES: usize = 2 << 20;

/// As large and as aligned as the widest vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; MOST_LANES]);

thread_local!(static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) });

/// Lends `work` so many vectors, which hold whatever was left in them.
pub fn with_room<V: Vector, T>(len: usize, work: impl FnOnce(&mut [V]) -> T) -> T {
    let mut lines = KEPT.take();
    let wanted = (len * V::LANES).div_ceil(MOST_LANES);
    if lines.len() < wanted {
        lines = vec![Line([0.0; MOST_LANES]); wanted];
    }
    // SAFETY: a line is a whole number of vectors, aligned for them, and any bits are valid in both.
    let outcome = work(unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), len) });
    if size_of_val(&lines[..]) <= MOST_KEPT_BYTES {
        KEPT.set(lines);
    }
    outcome
}
