//! Gathering detections into one group for each signal, strongest first.

use std::collections::{BTreeMap, BTreeSet};

use super::detection::{Detection, Merged};
use super::kinship::Couple;
use crate::math::Span;
use crate::math::line::{Line, Point};
use crate::sah::signal::{Kind, PerKind};

/// The width of the cells under which groups are indexed: more than any two kin lie apart.
const CELL_HZ: f64 = 16_384.0;
/// How long after its last detection a track is still looked for.
const LONGEST_FADE_S: f64 = 3600.0;
/// Only a train or an echo this rare claims others across the whole band.
const CONVINCING_RARITY: f64 = 15.0;
/// Noise passes a threshold on a track that is known beforehand with a chance of about e⁻¹⁴.
const RARITY_ON_TRACK: f64 = 14.0;

/// The detections of one signal.
#[derive(Clone, Debug)]
pub struct Group {
    /// The strongest.
    pub lead: Detection,
    /// The strongest on the track at each time, in order of time. The rest are counted in these.
    pub marks: Vec<Detection>,
    /// The strongest of each other kind, which may account for what the marks do not.
    aspects: PerKind<Option<Detection>>,
    /// The strongest spike that is a line in the comb of its own train of bursts.
    comb_line: Option<Detection>,
}

impl Group {
    fn new(lead: Detection) -> Self {
        Self {
            marks: vec![lead.clone()],
            lead,
            aspects: PerKind::from_fn(|_| None),
            comb_line: None,
        }
    }

    /// The index of the mark nearest in time.
    fn nearest(&self, time_s: f64) -> usize {
        let next =
            self.marks.partition_point(|mark| mark.time_s < time_s).min(self.marks.len() - 1);
        let distance = |index: usize| (self.marks[index].time_s - time_s).abs();
        if next > 0 && distance(next - 1) < distance(next) { next - 1 } else { next }
    }

    fn couple<'a>(&'a self, weak: &'a Detection) -> Couple<'a> {
        Couple { strong: &self.marks[self.nearest(weak.time_s)], weak }
    }

    fn accounts_for(&self, weak: &Detection) -> bool {
        let (comb_line, mut aspects) = (self.comb_line.as_ref(), self.aspects.0.iter().flatten());
        self.couple(weak).is_one_signal(comb_line)
            || aspects.any(|strong| Couple { strong, weak }.is_one_signal(comb_line))
    }

    /// Each unit may fold a train at another multiple of its period, so every mark is asked.
    fn keeps_time_with(&self, weak: &Detection) -> bool {
        self.marks.iter().any(|strong| Couple { strong, weak }.share_a_rhythm())
    }

    /// Looks for a line and a train among a newcomer and the strongest of each kind.
    fn find_comb_line(&self, newcomer: &Detection) -> Option<Detection> {
        let known =
            || [&self.lead].into_iter().chain(self.aspects.0.iter().flatten()).chain([newcomer]);
        known().find(|&weak| known().any(|strong| Couple { strong, weak }.fits_a_comb())).cloned()
    }

    fn take(&mut self, weak: Detection) {
        if self.comb_line.is_none() {
            self.comb_line = self.find_comb_line(&weak);
        }
        let (couple, nearest) = (self.couple(&weak), self.nearest(weak.time_s));
        let shared_s = couple.strong.times_s().within(weak.times_s()).width();
        let is_remnant = couple.strong.notched && !weak.notched && shared_s > 0.0;
        if couple.are_in_line()
            && !is_remnant
            && shared_s < 0.5 * weak.span_s.min(couple.strong.span_s)
        {
            let place = self.marks.partition_point(|mark| mark.time_s < weak.time_s);
            self.marks.insert(place, weak);
        } else {
            self.marks[nearest].merged.add(&weak.merged);
            if ![self.lead.kind, Kind::Autocorr].contains(&weak.kind) {
                self.aspects[weak.kind].get_or_insert(weak);
            }
        }
    }

    /// The best straight track. A frequency is good to a third of a bin, and a drift rate to about
    /// half a bin over its span.
    pub fn line(&self) -> Line {
        Line::through(self.marks.iter().map(|mark| Point {
            time_s: mark.time_s,
            frequency_hz: mark.frequency_hz,
            weight: mark.bin_hz.powi(-2),
            drift: Some((mark.drift_hz_per_s, 0.5 * mark.drift_error_hz_per_s().powi(-2))),
        }))
    }

    /// The change of drift rate that moves the track by a bin.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        self.lead.bin_hz / self.times_s().width()
    }

    /// The times at which it was seen.
    pub fn times_s(&self) -> Span {
        self.marks.iter().map(Detection::times_s).fold(self.lead.times_s(), Span::join)
    }

    /// The frequencies at which it was seen.
    pub fn frequencies_hz(&self) -> Span {
        self.marks
            .iter()
            .map(Detection::frequencies_hz)
            .fold(self.lead.frequencies_hz(), Span::join)
    }

    /// The rarity of the marks together.
    pub fn rarity(&self) -> f64 {
        self.marks.iter().map(|mark| mark.rarity + RARITY_ON_TRACK).sum::<f64>() - RARITY_ON_TRACK
    }

    pub fn merged(&self) -> Merged {
        let mut merged = Merged::default();
        self.marks.iter().for_each(|mark| merged.add(&mark.merged));
        merged
    }
}

/// The groups, in order of their strongest detections.
pub fn merge(mut detections: Vec<Detection>) -> Vec<Group> {
    detections.sort_by(|a, b| b.rarity.total_cmp(&a.rarity).then(a.unit.cmp(&b.unit)));
    let mut merger = Merger::default();
    detections.into_iter().for_each(|detection| merger.add(detection));
    merger.groups.into_values().collect()
}

#[derive(Default)]
struct Merger {
    /// Each group under its number. A lower number has a stronger lead.
    groups: BTreeMap<usize, Group>,
    /// The groups whose tracks pass through each cell of frequency.
    cells: BTreeMap<i64, BTreeSet<usize>>,
    /// The groups that are convincing trains or echoes.
    rhythmic: Vec<usize>,
    founded: usize,
}

impl Merger {
    fn add(&mut self, weak: Detection) {
        let near = self.cells.range(cells(weak.frequencies_hz())).flat_map(|(_, numbers)| numbers);
        let near = BTreeSet::from_iter(near.copied());
        let passes = |number: &usize, test: &dyn Fn(&Group) -> bool| {
            self.groups.get(number).is_some_and(test)
        };
        let kin =
            Vec::from_iter(near.into_iter().filter(|n| passes(n, &|g| g.accounts_for(&weak))));
        let in_line = kin.iter().filter(|n| passes(n, &|g| g.couple(&weak).are_in_line()));
        let in_line = Vec::from_iter(in_line.copied());
        let in_rhythm = || self.rhythmic.iter().find(|n| passes(n, &|g| g.keeps_time_with(&weak)));

        match in_line.first().or(kin.first()).or_else(in_rhythm).copied() {
            None => self.found(weak),
            Some(number) if in_line.is_empty() => self.group(number).take(weak),
            // A detection in line with several groups is the link between pieces of a curved track.
            Some(number) => {
                let pieces = in_line[1..].iter().filter_map(|other| self.groups.remove(other));
                let marks = Vec::from_iter(pieces.flat_map(|piece| piece.marks));
                self.index(number, &weak);
                self.group(number).take(weak);
                for mark in marks {
                    self.index(number, &mark);
                    self.group(number).marks.push(mark);
                }
                self.group(number).marks.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
            }
        }
    }

    fn group(&mut self, number: usize) -> &mut Group {
        self.groups.get_mut(&number).expect("only living groups are chosen")
    }

    fn found(&mut self, lead: Detection) {
        if lead.rarity >= CONVINCING_RARITY && lead.period_s.or(lead.delay_s).is_some() {
            self.rhythmic.push(self.founded);
        }
        self.index(self.founded, &lead);
        self.groups.insert(self.founded, Group::new(lead));
        self.founded += 1;
    }

    fn index(&mut self, number: usize, mark: &Detection) {
        let reach_hz = CELL_HZ + mark.drift_hz_per_s.abs() * LONGEST_FADE_S;
        for cell in cells(Span::around(mark.frequency_hz, reach_hz)) {
            self.cells.entry(cell).or_default().insert(number);
        }
    }
}

fn cells(frequencies_hz: Span) -> std::ops::RangeInclusive<i64> {
    let cell = |hz: f64| (hz / CELL_HZ).floor() as i64;
    cell(frequencies_hz.low)..=cell(frequencies_hz.high)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Unit;

    fn fold(slot: usize, frequency_hz: f64, period_s: f64, rarity: f64) -> Detection {
        Detection {
            unit: Unit { slot, subband: 0 },
            kind: Kind::Pulse,
            notched: false,
            time_s: 5.0 + 5.0 * slot as f64,
            span_s: 10.0,
            frequency_hz,
            drift_hz_per_s: 0.0,
            fft_len: 8,
            bin_hz: 1250.0,
            power: 10.0,
            rarity,
            period_s: Some(period_s),
            delay_s: None,
            peer_gap_hz: None,
            merged: Merged::default(),
        }
    }

    #[test]
    fn a_wide_train_folded_at_several_multiples_of_its_period_is_one_group() {
        let groups_with = |period_s| {
            let known = [fold(1, 2500.0, 4.0 * 0.7, 40.0), fold(0, 2500.0, 5.0 * 0.7, 20.0)];
            merge([&known[..], &[fold(0, -3750.0, period_s, 10.0)]].concat()).len()
        };
        assert_eq!([2.0 * 0.7, 1.03].map(groups_with), [1, 2]);
    }
}
