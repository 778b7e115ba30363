//! Finding combs: many tones at even steps of frequency, which drift together.
//!
//! A clock or a switching supply makes such a comb. Its teeth are one thing to look at.

use super::emitter::Emitter;
use crate::math::{self, Span};

/// The fewest tones that make a comb. Where one tone in twenty lies within the tolerance of another, chance
/// gives so many teeth from about one pair of tones in 100,000.
const FEWEST_TEETH: usize = 8;
/// So many teeth in a row may be too faint to find.
const LONGEST_GAP: usize = 2;
/// The spacing is tried from a tone to each of this many that follow it and drift alike.
const NEIGHBOURS: usize = 4;
/// Such neighbours are looked for among this many of the tones that follow.
const MOST_BETWEEN: usize = 32;
/// The spacing is at least this many times the tolerance, or any crowd of tones would be a comb.
const LEAST_SPACING: f64 = 8.0;

pub struct Comb {
    /// The numbers of its emitters.
    pub teeth: Vec<usize>,
    pub spacing_hz: f64,
}

/// An emitter, at a time that all share.
struct Tone {
    number: usize,
    frequency_hz: f64,
    tolerance_hz: f64,
    drifts_hz_per_s: Span,
}

/// The combs among one scan's emitters. No emitter is in two.
pub fn combs(emitters: &[Emitter]) -> Vec<Comb> {
    let tones = tones(emitters);
    let mut found = Vec::new();
    // The least spacing of the combs that each tone is known to be in.
    let mut known_hz = vec![f64::INFINITY; tones.len()];
    for first in 0..tones.len() {
        let later = (first + 1..tones.len()).take(MOST_BETWEEN);
        for second in later.filter(|&n| tones[first].drifts_with(&tones[n])).take(NEIGHBOURS) {
            let spacing_hz = tones[second].frequency_hz - tones[first].frequency_hz;
            if spacing_hz < LEAST_SPACING * tones[first].tolerance_hz
                || spacing_hz > 0.75 * known_hz[first]
            {
                continue;
            }
            let comb = grow(&tones, first, second);
            if comb.teeth.len() >= FEWEST_TEETH {
                comb.teeth.iter().for_each(|&n| known_hz[n] = known_hz[n].min(comb.spacing_hz));
                found.push(comb);
            }
        }
    }
    // Every other tooth of a comb is a comb too, so the fullest choose first.
    found.sort_by_key(|comb| std::cmp::Reverse(comb.teeth.len()));
    let mut is_taken = vec![false; tones.len()];
    found.retain_mut(|comb| {
        comb.teeth.retain(|&n| !is_taken[n]);
        let is_comb = comb.teeth.len() >= FEWEST_TEETH;
        for tooth in comb.teeth.iter_mut().filter(|_| is_comb) {
            is_taken[*tooth] = true;
            *tooth = tones[*tooth].number;
        }
        is_comb
    });
    found
}

/// The emitters that are tones, from the lowest up.
fn tones(emitters: &[Emitter]) -> Vec<Tone> {
    let times_s = emitters.iter().map(|emitter| emitter.line().time_s as f32);
    let time_s = f64::from(math::median(&mut Vec::from_iter(times_s.chain([0.0]))));
    let tone = |(number, emitter): (usize, &Emitter)| {
        let (line, lead) = (emitter.line(), &emitter.cluster.lead);
        let drift_error = 3.0 * emitter.drift_error_hz_per_s();
        Tone {
            number,
            frequency_hz: line.at(time_s),
            tolerance_hz: lead.width_hz()
                + 0.5 * lead.bin_hz
                + drift_error * (time_s - line.time_s).abs(),
            drifts_hz_per_s: Span::around(line.drift_hz_per_s, drift_error),
        }
    };
    let mut tones =
        Vec::from_iter(emitters.iter().enumerate().filter(|(_, e)| e.is_tone()).map(tone));
    tones.sort_by(|a, b| a.frequency_hz.total_cmp(&b.frequency_hz));
    tones
}

/// Follows the teeth up and then down from two neighbours. Each new one refines the spacing.
fn grow(tones: &[Tone], first: usize, second: usize) -> Comb {
    let tolerance_hz = tones[first].tolerance_hz;
    let mut teeth = vec![first, second];
    // The lowest tooth and the highest, and the steps between them.
    let (mut ends, mut steps) = ([first, second], 1.0);
    let spacing_hz = |[low, high]: [usize; 2], steps: f64| {
        (tones[high].frequency_hz - tones[low].frequency_hz) / steps
    };
    for (end, side) in [(1, 1.0), (0, -1.0)] {
        let next = |ends: [usize; 2], steps: f64| {
            let last = &tones[ends[end]];
            (1..=LONGEST_GAP + 1).map(|gap| gap as f64).find_map(|gap| {
                let expected_hz = last.frequency_hz + side * gap * spacing_hz(ends, steps);
                let reach_hz = tolerance_hz * (1.0 + gap / steps);
                let from = tones.partition_point(|tone| tone.frequency_hz < expected_hz - reach_hz);
                let mut near = (from..tones.len())
                    .take_while(|&n| tones[n].frequency_hz <= expected_hz + reach_hz);
                Some((near.find(|&n| last.drifts_with(&tones[n]))?, gap))
            })
        };
        while let Some((tooth, gap)) = next(ends, steps) {
            teeth.push(tooth);
            ends[end] = tooth;
            steps += gap;
        }
    }
    Comb { teeth, spacing_hz: spacing_hz(ends, steps) }
}

impl Tone {
    fn drifts_with(&self, other: &Self) -> bool {
        self.drifts_hz_per_s.gap_to(other.drifts_hz_per_s) == 0.0
    }
}
