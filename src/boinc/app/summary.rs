//! What a task searches and what it has found, as its log and its live page tell a volunteer.

use std::collections::BTreeMap;

use crate::math::Span;
use crate::report::words::odds;
use crate::survey::{Aim, Sighting};
use crate::text::{counted, general};

/// The signals that are kept for the page.
const MOST_BEST: usize = 6;

/// One task's subject, and its findings so far.
#[derive(Clone)]
pub struct Summary {
    /// What the telescope pointed at, or else the recording's name. It may be empty.
    pub(super) target: String,
    /// It may be empty too.
    pub(super) telescope: String,
    pub(super) band_hz: Span,
    /// The time that the data cover.
    pub(super) length_s: f64,
    pub(super) aims: Vec<Aim>,
    /// Further labels and values.
    pub(super) facts: Vec<(&'static str, String)>,
    /// The number of signals that passed a threshold, under the noun of their kind.
    pub(super) counts: BTreeMap<&'static str, usize>,
    /// The best signals, best first. Their significance is that in the whole task.
    pub(super) best: Vec<Sighting>,
}

impl Summary {
    /// Adds the signals of one piece, of so many in the task. One carrier gives dozens, so only the best
    /// of each source is kept.
    pub(super) fn add(&mut self, mut sightings: Vec<Sighting>, pieces: usize) {
        for sighting in &mut sightings {
            *self.counts.entry(sighting.noun).or_default() += 1;
            sighting.significance -= libm::log10(pieces as f64);
        }
        sightings.append(&mut self.best);
        sightings.sort_by(|a, b| b.significance.total_cmp(&a.significance));
        for next in sightings {
            let is_same_source = |kept: &Sighting| {
                kept.source_hz.zip(next.source_hz).is_some_and(|(a, b)| a.within(b).width() > 0.0)
            };
            if self.best.len() < MOST_BEST && !self.best.iter().any(is_same_source) {
                self.best.push(next);
            }
        }
    }

    /// For a task that has finished: what it searched and what it found.
    pub fn sentence(&self) -> String {
        let best = self.best.first().map(|best| {
            let Sighting { noun, time_s, details, significance, .. } = best;
            let (hertz, odds) = (megahertz(best.frequency_hz), odds(*significance));
            format!(
                " The best is the {noun} at {time_s:.2} s and {hertz} MHz, with {details}: {odds}."
            )
        });
        let rest = self.left_to_merging().map(|sentence| format!(" {sentence}"));
        format!(
            "Searched {}, and found {}.{}{}",
            self.subject(),
            self.found(),
            best.unwrap_or_default(),
            String::from_iter(rest)
        )
    }

    /// The words that follow "Searched".
    pub(super) fn subject(&self) -> String {
        let clause = |word: &str, name: &str| {
            if name.is_empty() { String::new() } else { format!(" {word} {name}") }
        };
        format!(
            "{} s{} at {}{} for {}",
            general(self.length_s, 4),
            clause("of", &self.target),
            self.band(),
            clause("from", &self.telescope),
            Vec::from_iter(self.aims.iter().map(|aim| &*aim.signals)).join(" and for ")
        )
    }

    /// The words that follow "found".
    pub(super) fn found(&self) -> String {
        let counts = Vec::from_iter(self.counts.iter().map(|(noun, &count)| counted(count, noun)));
        match &counts[..] {
            [] => "no signal that passes a threshold".into(),
            [only] => only.clone(),
            [others @ .., last] => format!("{} and {last}", others.join(", ")),
        }
    }

    pub(super) fn band(&self) -> String {
        format!("{} to {} MHz", megahertz(self.band_hz.low), megahertz(self.band_hz.high))
    }

    pub(super) fn left_to_merging(&self) -> impl Iterator<Item = &'static str> {
        self.aims.iter().filter_map(|aim| aim.left_to_merging)
    }
}

/// To the hertz.
pub(super) fn megahertz(hz: f64) -> String {
    general(hz.round() / 1e6, 15)
}
