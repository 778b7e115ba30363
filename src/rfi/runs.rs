//! Finding the stretches of a series in which a condition holds.

use std::ops::Range;

/// The runs of `true`, joined across gaps of up to `longest_gap`.
pub fn runs(marks: impl Iterator<Item = bool>, longest_gap: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, _) in marks.enumerate().filter(|&(_, is_marked)| is_marked) {
        match runs.last_mut().filter(|run| index - run.end <= longest_gap) {
            Some(run) => run.end = index + 1,
            None => runs.push(index..index + 1),
        }
    }
    runs
}
