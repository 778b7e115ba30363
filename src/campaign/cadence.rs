//! One search folder of a campaign, and how it stands to the others.

use crate::narrowband::{Digest, are_within, is_marked_off, is_one_source, plain_name};
use crate::recording::{Observation, Origin};

/// Pointings are unrelated if they lie so many beams apart, or else these degrees if the beam is not known.
const UNRELATED_BEAMS: f64 = 3.0;
const UNRELATED_DEGREES: f64 = 0.5;

pub struct Cadence {
    /// That of its folder.
    pub name: String,
    pub digest: Digest,
    /// The number of the campaign's first cadence that has the same target.
    pub star: usize,
}

/// Takes the positions for unknown if a writer has put the same one into the headers of all sources.
/// Returns whether it did.
pub fn distrust_a_fixed_position(mut scans: Vec<&mut Observation>) -> bool {
    let is_fixed = scans.iter().all(|scan| scan.position == scans[0].position)
        && scans.iter().any(|scan| plain_name(&scan.target) != plain_name(&scans[0].target));
    scans.iter_mut().filter(|_| is_fixed).for_each(|scan| scan.position.origin = Origin::Assumed);
    is_fixed
}

impl Cadence {
    /// Its first scan of the target.
    pub fn target(&self) -> &Observation {
        &self.digest.scans[self.digest.first_on].observation
    }

    /// Whether a scan of another cadence cannot have seen a signal from this one's target.
    pub fn is_unrelated_to(&self, scan: &Observation) -> bool {
        let (target, beam) = (self.target(), self.target().beam_width_degrees);
        let least = if beam.origin == Origin::Assumed {
            UNRELATED_DEGREES
        } else {
            UNRELATED_BEAMS * beam.value
        };
        are_within(target, scan, least) == Some(false) && !target.is_simultaneous_with(scan)
    }

    /// Whether it may be an ABABAB that has lost its first scan, so that its target is really the other.
    pub fn may_be_reversed(&self) -> bool {
        let off = Vec::from_iter(
            self.digest.scans.iter().filter(|scan| scan.is_off).map(|scan| &scan.observation),
        );
        off.len() >= 2
            && 2 * off.len() < self.digest.scans.len()
            && off.iter().all(|scan| !is_marked_off(scan) && is_one_source(off[0], scan))
    }
}
