//! Matching the signals of two results, and the verdict.

use std::fmt;

use serde::Serialize;

use super::fields::{self, Difference, differences};
use crate::sah::result::{Entry, ResultFile};

/// The most unmatched signals that are listed for one side.
pub(super) const MOST_LISTED: usize = 101;

/// How alike two results are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every signal in each result has a match in the other.
    StronglySimilar,
    /// At least half of the signals in each have one.
    WeaklySimilar,
    /// Fewer do.
    Different,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::StronglySimilar => "Strongly similar",
            Self::WeaklySimilar => "Weakly similar",
            Self::Different => "Different",
        })
    }
}

/// Two results, with each signal matched against the other's. It displays as rescmpv5's report.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    pub(super) files: [&'a ResultFile; 2],
    pub(crate) sides: [Vec<Matched<'a>>; 2],
}

/// A signal, and how near its best match comes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matched<'a> {
    pub entry: &'a Entry,
    /// The worst field of the nearest match, if there is a match.
    pub nearest: Option<Difference>,
    /// The least, over all matches, of the worst error among the fields that set the class.
    pub class_error: f64,
}

impl<'a> Comparison<'a> {
    /// Compares a result with a reference. Only Q depends on which is which.
    pub fn new(result: &'a ResultFile, reference: &'a ResultFile) -> Self {
        let sides = [match_all(result, reference), match_all(reference, result)];
        Self { files: [result, reference], sides }
    }

    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        let matched =
            |side: &[Matched]| side.iter().filter(|signal| signal.nearest.is_some()).count();
        if self.sides.iter().all(|side| matched(side) == side.len()) {
            Verdict::StronglySimilar
        } else if self.sides.iter().all(|side| 2 * matched(side) >= side.len()) {
            Verdict::WeaklySimilar
        } else {
            Verdict::Different
        }
    }

    /// Closeness in percent: 100 - 10000·E, for the worst error E of any matched signal.
    ///
    /// 99.9 means that every field agrees to 1e-5. `None` if nothing matches or E passes 1%.
    pub fn q(&self) -> Option<f64> {
        self.worst().map(|worst| 100.0 - 10_000.0 * worst.error).filter(|&q| q >= 0.0)
    }

    /// The field that sets Q.
    pub fn worst_field(&self) -> Option<&'static str> {
        self.worst().map(|worst| worst.field)
    }

    pub(super) fn unmatched(&self, side: usize) -> impl Iterator<Item = &'a Entry> {
        self.sides[side].iter().filter(|signal| signal.nearest.is_none()).map(|signal| signal.entry)
    }

    pub(super) fn worst(&self) -> Option<Difference> {
        self.sides[0].iter().filter_map(|signal| signal.nearest).max_by(Difference::by_error)
    }
}

fn match_all<'a>(ours: &'a ResultFile, theirs: &ResultFile) -> Vec<Matched<'a>> {
    let theirs = fields::Index::new(theirs.entries());
    let match_one = |entry: &'a Entry| {
        let mut matched = Matched { entry, nearest: None, class_error: f64::INFINITY };
        for other in theirs.near(entry) {
            let fields = differences(&entry.signal, &other.signal);
            if fields.iter().all(|field| field.tolerated) {
                let worst = fields.iter().copied().max_by(Difference::by_error);
                matched.nearest =
                    matched.nearest.into_iter().chain(worst).min_by(Difference::by_error);
                let class_errors =
                    fields.iter().filter(|field| field.sets_class).map(|field| field.error);
                matched.class_error = matched.class_error.min(class_errors.fold(0.0, f64::max));
            }
        }
        matched
    };
    ours.entries().iter().map(match_one).collect()
}
