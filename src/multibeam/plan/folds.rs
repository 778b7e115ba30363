//! The folds of a segment, and the level that each must pass.
//!
//! Level 0 adds up a = 3, 4 or 5 stretches of the segment, a period of p / (a - 1) spectra apart,
//! into d = p div (a - 1) elements. Each further level adds the two halves of the one before.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::error::{ErrorKind, Result};
use crate::math::gamma::Tail;
use crate::sah::workunit::Settings;

/// Folding takes time as the square of this. Real headers stop at 40960.
const LONGEST_SEGMENT: usize = 1 << 18;

/// Every fold of a segment of one length.
#[derive(Debug)]
pub struct Folds {
    /// The number of levels.
    pub levels: usize,
    segment_len: usize,
    pulse_thresh: f64,
    families: Arc<Tables>,
}

/// The three families, once their thresholds have been tabulated.
type Tables = OnceLock<[Family; 3]>;

/// The tables of any plan in use that has such folds, or else empty ones. They are slow to make, and
/// the pieces of a recording all have the same.
fn shared_tables(segment_len: usize, pulse_thresh: f64) -> Arc<Tables> {
    type Entry = ((usize, f64), Weak<Tables>);
    static IN_USE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    let wanted = (segment_len, pulse_thresh);
    let mut in_use = IN_USE.lock().expect("no holder of the lock panics");
    in_use.retain(|(_, tables)| tables.strong_count() > 0);
    let same = in_use.iter().find(|(folds, _)| *folds == wanted);
    same.and_then(|(_, tables)| tables.upgrade()).unwrap_or_else(|| {
        let tables = Arc::default();
        in_use.push((wanted, Arc::downgrade(&tables)));
        tables
    })
}

/// The folds that begin with the same number of stretches.
#[derive(Debug)]
pub struct Family {
    /// a, the stretches added at level 0.
    pub stretches: usize,
    /// The values of p.
    pub periods: RangeInclusive<usize>,
    /// The values of d at level 0.
    pub lengths: RangeInclusive<usize>,
    /// For each level, the thresholds from its shortest fold on.
    thresholds: Vec<Vec<f32>>,
}

impl Folds {
    /// Below this, some family would have folds with no elements.
    pub const SHORTEST_SEGMENT: usize = 5;

    /// The folds of a segment of at least [`Self::SHORTEST_SEGMENT`] spectra.
    pub fn new(segment_len: usize, settings: &Settings) -> Result<Self> {
        if segment_len > LONGEST_SEGMENT {
            return Err(ErrorKind::Header.because(format_args!(
                "<pulse_max> allows folds of {segment_len} spectra; the limit is {LONGEST_SEGMENT}"
            )));
        }
        let levels = (segment_len.ilog2() as usize).max(4) - 3;
        Ok(Self {
            levels,
            segment_len,
            pulse_thresh: settings.pulse_thresh,
            families: shared_tables(segment_len, settings.pulse_thresh),
        })
    }

    /// The three families in search order. The first call tabulates their thresholds.
    pub fn families(&self) -> &[Family; 3] {
        self.families.get_or_init(|| [3, 4, 5].map(|stretches| self.family(stretches)))
    }

    fn family(&self, a: usize) -> Family {
        let n = self.segment_len;
        let periods = n * (a - 1) / (a + 1) + 1..=n * (a - 1) / a;
        let lengths = periods.start() / (a - 1)..=periods.end() / (a - 1);
        let tabulate = |level: usize| {
            let (terms, tail) = (a << level, Tail::new((a << level) as f64));
            let fold_lens = lengths.start() >> level..=lengths.end() >> level;
            fold_lens
                .map(|len| level_for_false_alarm(self.pulse_thresh, len, terms, tail))
                .collect()
        };
        let thresholds = (0..self.levels).map(tabulate).collect();
        Family { stretches: a, periods, lengths, thresholds }
    }
}

impl Family {
    /// Where a stretch starts: round(`stretch`·p / (a - 1)), with halves going up.
    pub fn start(&self, stretch: usize, period: usize) -> usize {
        let gaps = self.stretches - 1;
        (2 * stretch * period + gaps) / (2 * gaps)
    }

    /// A, the powers in one element at a level.
    pub fn terms(&self, level: usize) -> usize {
        self.stretches << level
    }

    /// X, the sum that a reported pulse passes, in units of the segment's mean, at a level of the
    /// fold that has `len` elements at level 0.
    pub fn threshold(&self, len: usize, level: usize) -> f32 {
        self.thresholds[level][(len >> level) - (self.lengths.start() >> level)]
    }
}

/// The level that a sum of `terms` unit-mean noise powers passes with the chance
/// exp(-`pulse_thresh`) / `fold_len`.
///
/// This is the stock app's safeguarded Newton search in f32. It stops up to 8e-5 short of the
/// root, so a better search would report other pulses.
pub(super) fn level_for_false_alarm(
    pulse_thresh: f64,
    fold_len: usize,
    terms: usize,
    tail: Tail,
) -> f32 {
    let log_chance = |x: f32| tail.log_chance(f64::from(x));
    let target = (-pulse_thresh - libm::log(fold_len as f64)) as f32;
    let terms = terms as f64;
    let (mut low, mut high) =
        ((terms + 1.5) as f32, (terms - 2.0 * f64::from(target) * terms.sqrt()) as f32);
    let mut x = 0.5 * (low + high);
    let mut excess = log_chance(x) - target;
    let (mut last_move, mut move_before) = (high - low, high - low);
    for _ in 0..200 {
        let slope = (log_chance(x + 0.1) - log_chance(x - 0.1)) / 0.2;
        let newton = x - excess / slope;
        let safe = low < newton && newton < high && (newton - x).abs() <= 0.5 * move_before;
        let next = if safe { newton } else { 0.5 * (low + high) };
        (move_before, last_move) = (last_move, (next - x).abs());
        x = next;
        excess = log_chance(x) - target;
        if last_move == 0.0 || excess.abs() < 1e-4 * target.abs() {
            break;
        }
        if excess < 0.0 { high = x } else { low = x }
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_like_folds_share_their_tables() {
        let tables = shared_tables(77, 3.25);
        assert!(Arc::ptr_eq(&tables, &shared_tables(77, 3.25)));
        assert!(!Arc::ptr_eq(&tables, &shared_tables(78, 3.25)));
        assert!(!Arc::ptr_eq(&tables, &shared_tables(77, 3.5)));
    }

    #[test]
    fn thresholds_are_the_stock_apps() {
        for (len, terms, stock) in [
            (26, 3, 29.109871),
            (26, 6, 36.309216),
            (4, 48, 102.53764),
            (8192, 5, 40.470798),
            (5, 1024, 1231.3445),
        ] {
            let level = level_for_false_alarm(19.7340908, len, terms, Tail::new(terms as f64));
            assert!((f64::from(level) / stock - 1.0).abs() < 2e-7, "X({len}, {terms}) = {level}");
        }
    }
}
