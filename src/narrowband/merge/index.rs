//! Finding what lies near a frequency and a time, so that merging grows in step with the hits.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::math::Span;
use crate::narrowband::detection::Detection;

/// More than any two detections of one signal lie apart, drift aside.
const CELL_HZ: f64 = 16_384.0;
/// How long after its last detection a signal is still looked for.
const LONGEST_FADE_S: f64 = 3600.0;

/// The indices of clusters or of emitters, filed under cells of time and frequency.
#[derive(Default)]
pub struct Index(BTreeMap<(i64, i64), Vec<usize>>);

impl Index {
    /// Files a number wherever a detection's signal may be, before and after it was seen.
    pub fn insert(&mut self, number: usize, detection: &Detection) {
        let reach_hz = CELL_HZ + detection.drift_hz_per_s.abs() * LONGEST_FADE_S;
        for cell in cells(detection.frequencies_hz().widened(reach_hz)) {
            let numbers = self.0.entry((epoch(detection.time_s), cell)).or_default();
            if numbers.last() != Some(&number) {
                numbers.push(number);
            }
        }
    }

    /// The numbers that may have to do with a detection, from the lowest up.
    pub fn near(&self, detection: &Detection) -> Vec<usize> {
        let (low, high) = cells(detection.frequencies_hz()).into_inner();
        let now = epoch(detection.time_s);
        let filed =
            (now - 1..=now + 1).flat_map(|epoch| self.0.range((epoch, low)..=(epoch, high)));
        let mut numbers = Vec::from_iter(filed.flat_map(|(_, numbers)| numbers).copied());
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}

fn epoch(time_s: f64) -> i64 {
    i64::from((time_s / LONGEST_FADE_S).floor() as i32)
}

fn cells(frequencies_hz: Span) -> RangeInclusive<i64> {
    let cell = |hz: f64| (hz / CELL_HZ).floor() as i64;
    cell(frequencies_hz.low)..=cell(frequencies_hz.high)
}
