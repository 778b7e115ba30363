//! Reading the hits of a plan, and keeping account of what was searched and what was not.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use super::hits::Hits;
use super::plan::{PieceIndex, Plan};
use super::search::Search;
use super::store::Store;
use crate::math::Span;
use crate::text::{counted, general};

/// The pieces whose hits are in memory at once, pictures and all.
const PIECES_IN_HAND: usize = 256;

/// What a listing rests on.
#[derive(Default)]
pub struct Coverage {
    /// The pieces that have hits, in all scans.
    pub pieces: usize,
    pub missing: Vec<Missing>,
    /// What is wrong with the folders.
    pub warnings: Vec<String>,
    /// One for each search that has hits of the target, in the plan's order.
    extents: Vec<Extent>,
}

/// Neighbouring pieces that have no hits yet.
#[derive(Clone, Serialize)]
pub struct Missing {
    pub recording: String,
    pub search: &'static str,
    pub frequencies_hz: Span,
    pub times_s: Span,
    pub pieces: usize,
    #[serde(skip)]
    last: PieceIndex,
}

/// Where one search has been.
struct Extent {
    /// The title of the search, if the science has several.
    title: Option<&'static str>,
    frequencies_hz: Vec<Span>,
    /// Under the index of each scan.
    times_s: BTreeMap<usize, Vec<Span>>,
}

impl Coverage {
    /// Gives `take` the findings of each piece of some passes that has hits, in the plan's order. The
    /// files are read on the current thread pool.
    pub fn read<S: Search>(
        &mut self,
        plan: &Plan<S>,
        passes: Range<usize>,
        store: &Store,
        mut take: impl FnMut(PieceIndex, Hits<S>),
    ) {
        let load = |&piece: &PieceIndex| {
            let mut warnings = Vec::new();
            (piece, store.load(&plan.passes[piece.pass], piece.subband, &mut warnings), warnings)
        };
        let mut pieces = plan.pieces_of(passes).peekable();
        let mut last_source = None;
        while pieces.peek().is_some() {
            let in_hand = Vec::from_iter(pieces.by_ref().take(PIECES_IN_HAND));
            for (piece, hits, warnings) in in_hand.par_iter().map(load).collect::<Vec<_>>() {
                self.warnings.extend(warnings);
                let Some(hits) = hits else {
                    self.miss(plan, piece);
                    continue;
                };
                // All sub-bands of a slot of voltages are made from the same samples.
                if let Some((pass, digest)) = last_source.replace((piece.pass, hits.source_digest))
                    && pass == piece.pass
                    && digest != hits.source_digest
                    && !plan.passes[pass].slot.streams.is_empty()
                {
                    self.warnings.push(changed_meanwhile(plan, pass));
                    self.warnings.dedup();
                }
                self.count(plan, piece);
                take(piece, hits);
            }
        }
    }

    /// Counts a piece as searched.
    pub fn count<S: Search>(&mut self, plan: &Plan<S>, piece: PieceIndex) {
        self.pieces += 1;
        let pass = &plan.passes[piece.pass];
        if plan.scans[pass.scan].is_off {
            return;
        }
        let title = (S::NAMES.len() > 1).then(|| pass.search.title());
        if self.extents.last().is_none_or(|extent| extent.title != title) {
            self.extents.push(Extent { title, frequencies_hz: Vec::new(), times_s: [].into() });
        }
        let extent = self.extents.last_mut().expect("there is one now");
        let (frequencies_hz, times_s) = own_part(plan, piece);
        // Rounding must not part neighbours: 1 mHz and 1 µs are far less than any piece.
        extend(&mut extent.frequencies_hz, frequencies_hz, 1e-3);
        extend(extent.times_s.entry(pass.scan).or_default(), times_s, 1e-6);
    }

    fn miss<S: Search>(&mut self, plan: &Plan<S>, piece: PieceIndex) {
        let pass = &plan.passes[piece.pass];
        let (frequencies_hz, times_s) = own_part(plan, piece);
        let follows = |run: &&mut Missing| {
            let is_above = run.last == PieceIndex { subband: piece.subband - 1, ..piece };
            let is_after = run.last == PieceIndex { pass: piece.pass.wrapping_sub(1), ..piece }
                && (run.frequencies_hz, run.times_s.high) == (frequencies_hz, times_s.low);
            is_above || is_after
        };
        match self.missing.last_mut().filter(follows) {
            Some(run) => {
                run.frequencies_hz = run.frequencies_hz.join(frequencies_hz);
                run.times_s = run.times_s.join(times_s);
                run.pieces += 1;
                run.last = piece;
            }
            None => self.missing.push(Missing {
                recording: plan.scans[pass.scan].observation.name.clone(),
                search: pass.search.name(),
                frequencies_hz,
                times_s,
                pieces: 1,
                last: piece,
            }),
        }
    }

    /// The number of pieces that have no hits.
    pub fn missing_pieces(&self) -> usize {
        self.missing.iter().map(|run| run.pieces).sum()
    }

    /// What has been searched of the target, in a sentence. `aim` says what for.
    pub fn extent(&self, aim: &str) -> String {
        if self.extents.is_empty() {
            return "Nothing of the target has been searched.".into();
        }
        let mut parts =
            Vec::from_iter(self.extents.iter().map(|e| (e.describe(), Vec::from_iter(e.title))));
        parts.dedup_by(|later, earlier| {
            let are_alike = later.0 == earlier.0;
            if are_alike {
                earlier.1.append(&mut later.1);
            }
            are_alike
        });
        let parts = parts.into_iter().map(|(extent, titles)| match titles.join(" and ") {
            titles if titles.is_empty() => format!("{extent}, {aim}"),
            titles => format!("{extent}, {aim}, by {titles}"),
        });
        let lead = if self.missing.is_empty() { "Searched" } else { "Searched so far, at most" };
        format!("{lead}: {}.", Vec::from_iter(parts).join("; "))
    }
}

impl Extent {
    fn describe(&self) -> String {
        const MOST_NAMED: usize = 3;
        let united = self.times_s.values().flat_map(|spans| Span::unite(spans.iter().copied()));
        let seconds: f64 = united.map(Span::width).sum();
        let seconds = if seconds < 10.0 { general(seconds, 2) } else { format!("{seconds:.0}") };
        let megahertz = |band: &Span| {
            let [low, high] = [band.low, band.high].map(|hz| general(hz.round() / 1e6, 12));
            format!("{low} to {high}")
        };
        let bands_hz = match Span::unite(self.frequencies_hz.iter().copied()) {
            few if few.len() <= MOST_NAMED => {
                Vec::from_iter(few.iter().map(megahertz)).join(" and ")
            }
            many => {
                let all = many[0].join(many[many.len() - 1]);
                format!("{} within {}", counted(many.len(), "band"), megahertz(&all))
            }
        };
        format!("{seconds} s of {bands_hz} MHz")
    }
}

/// The frequencies and the times that a piece answers for.
fn own_part<S: Search>(plan: &Plan<S>, piece: PieceIndex) -> (Span, Span) {
    let pass = &plan.passes[piece.pass];
    let own_hz = pass.slot.rectangle(piece.subband).own_hz.within(plan.frequencies_hz);
    (own_hz, pass.search.own_times_s(&pass.slot))
}

/// Joins a span to the last of a list if it lies within `slack` of that, and else adds it.
fn extend(spans: &mut Vec<Span>, span: Span, slack: f64) {
    match spans.last_mut().filter(|last| last.gap_to(span) <= slack) {
        Some(last) => *last = last.join(span),
        None => spans.push(span),
    }
}

fn changed_meanwhile<S: Search>(plan: &Plan<S>, pass: usize) -> String {
    let pass = &plan.passes[pass];
    let Span { low, high } = pass.slot.times_s();
    let name = &plan.scans[pass.scan].observation.name;
    format!(
        "the hits of {name} from {low:.0} to {high:.0} s were made from different contents: the \
         recording changed between searches, so run each of them again"
    )
}
