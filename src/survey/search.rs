//! What the files of a survey say about how a piece is searched.

use serde::Serialize;

use super::sighting::{Aim, Sighting};
use super::stored::Stored;
use crate::error::Result;
use crate::math::Span;
use crate::recording::{Rectangle, Slot};

/// Raise this whenever cutting or planting changes what a search is given.
const CUTTING_METHOD: u32 = 2;

/// How a piece is to be searched. This is the stored half of a [`Science`](super::Science).
///
/// Its fields are stored among those of a pass. One of them must be `"search": {NAME: settings}`.
pub trait Search: Stored {
    /// The name of each search of this science.
    const NAMES: &[&str];
    /// The settings that only merging reads. They are stored once, among the fields of the plan, so
    /// changing one searches nothing again.
    type Scope: Stored;
    /// What the search of one piece gives. Its fields are stored among those of the hits.
    type Findings: Stored;

    /// One of [`NAMES`](Self::NAMES).
    fn name(&self) -> &'static str;

    /// Its name as a heading.
    fn title(&self) -> &'static str;

    /// The version of the code that makes its hits.
    fn method(&self) -> u32;

    /// The versions of all the code that its hits depend on. They are part of every piece's name, so
    /// the hits of one method are never taken for those of another.
    fn methods(&self) -> [u32; 2] {
        [CUTTING_METHOD, self.method()]
    }

    /// All that decides its hits in a slot of the recording with this checksum.
    fn identity(&self, checksum: u32, slot: &Slot) -> impl Serialize {
        (checksum, slot, self, self.methods())
    }

    /// Whether the command line could have asked for it in a valid slot. It may be foreign.
    fn is_valid(&self, slot: &Slot) -> bool;

    /// Whether a device must be made ready for it.
    fn needs_start_up(&self) -> bool {
        true
    }

    /// Whether it has anything to do in a piece.
    fn wants(&self, _piece: &Rectangle) -> bool {
        true
    }

    /// The times of a slot that it answers for. The rest overlap its neighbours.
    fn own_times_s(&self, slot: &Slot) -> Span {
        slot.times_s()
    }

    /// What one piece of a slot takes, cutting included.
    fn cost(&self, slot: &Slot) -> Cost;

    /// Requires findings that may be foreign to say nothing that this piece could not give.
    fn check(&self, slot: &Slot, subband: isize, findings: &Self::Findings) -> Result<()>;

    /// What it looks for, in a volunteer's log and page.
    fn looks_for(&self) -> Aim;

    /// The signals among the findings of one piece of a slot, for the same log and page.
    fn sightings(&self, slot: &Slot, findings: &Self::Findings) -> Vec<Sighting>;
}

/// What one piece takes. Shards, jobs, forecasts and the memory budget all go by this.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// The nominal seconds of one core, with no GPU.
    pub core_s: f64,
    /// The part of those seconds that stays on the processor beside a GPU.
    pub host_s: f64,
    /// The seconds that a fast GPU takes for the rest.
    pub gpu_s: f64,
    /// The host's memory, the piece itself included, with any powers taken as floats.
    pub memory_bytes: usize,
    /// A GPU's memory, beyond which more pieces must not share the device.
    pub gpu_bytes: usize,
}
