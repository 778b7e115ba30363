//! One search folder of a campaign, and how it stands to the others.

use crate::narrowband::{Digest, SAME_DEGREES};
use crate::recording::{Observation, Origin};

/// Pointings are unrelated if they lie so many beams apart, or else these degrees if the beam is not known.
const UNRELATED_BEAMS: f64 = 3.0;
const UNRELATED_DEGREES: f64 = 0.5;

pub struct Cadence {
    /// That of its folder.
    pub name: String,
    pub digest: Digest,
}

impl Cadence {
    /// The number of its first scan of the target.
    pub fn first_on(&self) -> usize {
        self.digest.scans.iter().position(|scan| !scan.is_off).unwrap_or(0)
    }

    /// That scan.
    pub fn target(&self) -> &Observation {
        &self.digest.scans[self.first_on()].observation
    }

    pub fn has_the_target_of(&self, other: &Self) -> bool {
        match self.target().degrees_from(other.target()) {
            Some(degrees) => degrees <= SAME_DEGREES,
            None => {
                self.target().target_or_name().eq_ignore_ascii_case(other.target().target_or_name())
            }
        }
    }

    /// Whether a scan of another cadence cannot have seen a signal from this one's target.
    pub fn is_unrelated_to(&self, scan: &Observation) -> bool {
        let (target, beam) = (self.target(), self.target().beam_width_degrees);
        let least = if beam.origin == Origin::Assumed {
            UNRELATED_DEGREES
        } else {
            UNRELATED_BEAMS * beam.value
        };
        match target.degrees_from(scan) {
            Some(degrees) => degrees >= least && !target.is_simultaneous_with(scan),
            None => {
                ![&target.target, &scan.target].contains(&&String::new())
                    && !target.target.eq_ignore_ascii_case(&scan.target)
            }
        }
    }
}
