//! Why a signal has no match.

use std::fmt;

use serde::Serialize;

use super::comparison::{Comparison, MOST_LISTED};
use super::fields::{Difference, differences};
use crate::sah::result::{Clearance, Entry};
use crate::text::real;

/// An unmatched signal, and what comes nearest to it in the other result.
#[derive(Debug, Serialize)]
pub struct Mismatch<'a> {
    /// 1 for the result, 2 for the reference.
    side: usize,
    #[serde(flatten)]
    entry: &'a Entry,
    /// `None` if the header cannot be read, or the entry stands for no signal.
    clearance: Option<Clearance>,
    /// `None` if the other result has nothing of this type.
    nearest: Option<Nearest<'a>>,
}

#[derive(Debug, Serialize)]
struct Nearest<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    /// The fields that are out of tolerance.
    differences: Vec<Difference>,
}

impl<'a> Comparison<'a> {
    /// The signals of both sides that have no match, up to a hundred or so of each.
    pub(crate) fn mismatches(&self) -> Vec<Mismatch<'a>> {
        let of_side = |side: usize| {
            let settings = self.files[side].header().ok().map(|header| header.settings);
            self.unmatched(side).take(MOST_LISTED).map(move |entry| Mismatch {
                side: side + 1,
                entry,
                clearance: (settings.as_ref().filter(|_| !entry.stands_for_none()))
                    .map(|settings| entry.signal.clearance(settings)),
                nearest: nearest(entry, self.files[1 - side].entries()),
            })
        };
        (0..2).flat_map(of_side).collect()
    }
}

/// The signal of the same type with the least sum of ln(1 + error / 1%) over its fields. The log
/// lets a frequency in Hz and a relative power weigh alike.
fn nearest<'a>(entry: &Entry, others: &'a [Entry]) -> Option<Nearest<'a>> {
    let same_type = others.iter().filter(|other| other.tag() == entry.tag());
    let compared = same_type.map(|other| (other, differences(&entry.signal, &other.signal)));
    let distance = |fields: &[Difference]| -> f64 {
        fields.iter().map(|field| (100.0 * field.error).ln_1p()).sum()
    };
    let (entry, mut differences) =
        compared.min_by(|(_, a), (_, b)| distance(a).total_cmp(&distance(b)))?;
    differences.retain(|field| !field.tolerated);
    Some(Nearest { entry, differences })
}

impl fmt::Display for Mismatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (side, other) = (self.side, 3 - self.side);
        writeln!(f, "R{side} line {}: {}", self.entry.line, Brief(self.entry))?;
        if let Some(clearance) = self.clearance {
            writeln!(f, "    {clearance}")?;
        }
        let Some(Nearest { entry, differences }) = &self.nearest else {
            return writeln!(f, "    R{other} has no {}", self.entry.tag());
        };
        writeln!(f, "    nearest is R{other} line {}: {}", entry.line, Brief(entry))?;
        differences.iter().try_for_each(|Difference { field, values: [ours, theirs], .. }| {
            writeln!(f, "    {field} differs: {} against {}", real(*ours), real(*theirs))
        })
    }
}

struct Brief<'a>(&'a Entry);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (tag, signal) = (self.0.tag(), &self.0.signal);
        if self.0.stands_for_none() {
            return write!(f, "{tag} of all zeros, which stands for none");
        }
        write!(
            f,
            "{tag} of power {:.4} at {:.3} Hz, {:+.4} Hz/s, FFT length {}",
            signal.peak_power, signal.frequency_hz, signal.drift_hz_per_s, signal.fft_len
        )
    }
}
