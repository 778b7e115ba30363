//! Gathering detections into one cluster for each signal, strongest first.
//!
//! A *train* is a pulse or a triplet, which has a period. An *echo* is an autocorrelation, which has a delay.

use std::collections::BTreeMap;

use super::coincidence::Coincidence;
use super::index::Index;
use crate::math::Span;
use crate::math::line::{Line, Point};
use crate::narrowband::detection::{Detection, Merged, SignalKind};

/// Only a train or an echo this far past its threshold claims others across the whole band.
const CONVINCING_EXCESS: f64 = 15.0;
/// Noise passes a threshold on a track that is known beforehand with a chance of about e⁻¹⁴.
pub const EXCESS_ON_A_LINE: f64 = 14.0;

/// A detection that shares more than this of its time with one of a cluster's marks tells little that is new,
/// and does not become a mark itself.
const MOST_SHARED: f64 = 0.55;

/// The detections that one search made of one signal.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// The strongest detection.
    pub lead: Detection,
    /// The *marks*: the strongest detection on the signal's path at each time, in order of time. The line is
    /// fitted through them, and every other detection is counted in the nearest.
    pub marks: Vec<Detection>,
    /// The strongest detection of each kind but the lead's, which may account for what the marks do not.
    aspects: Vec<Detection>,
    /// The strongest spike that is one of the evenly spaced spectral lines of the cluster's own train of
    /// bursts.
    comb_line: Option<Box<Detection>>,
}

impl Cluster {
    fn new(lead: Detection) -> Self {
        Self { marks: vec![lead.clone()], lead, aspects: Vec::new(), comb_line: None }
    }

    /// The cluster of some detections that are known to be of one signal, of which there is at least one. The
    /// strongest stands for them, and is stretched over all their time if it is steady.
    pub fn of_parts<'a>(parts: impl Iterator<Item = &'a Detection> + Clone) -> Self {
        let strongest = parts.clone().max_by(|a, b| a.excess.total_cmp(&b.excess));
        let mut lead = strongest.expect("a signal has a part").clone();
        lead.merged = Merged::default();
        parts.clone().for_each(|part| lead.merged.add(&part.merged));
        if lead.drift_hz_per_s == 0.0 {
            let times_s = parts.map(Detection::times_s).fold(lead.times_s(), Span::join);
            lead.time_s = times_s.middle();
            lead.span_s = times_s.width();
        }
        Self::new(lead)
    }

    /// The index of the mark nearest in time.
    fn nearest(&self, time_s: f64) -> usize {
        let next =
            self.marks.partition_point(|mark| mark.time_s < time_s).min(self.marks.len() - 1);
        let distance = |index: usize| (self.marks[index].time_s - time_s).abs();
        if next > 0 && distance(next - 1) < distance(next) { next - 1 } else { next }
    }

    fn coincidence<'a>(&'a self, weak: &'a Detection) -> Coincidence<'a> {
        Coincidence { strong: self.nearest_mark(weak.time_s), weak }
    }

    pub fn nearest_mark(&self, time_s: f64) -> &Detection {
        &self.marks[self.nearest(time_s)]
    }

    /// Whether it is a train of pulses that chance cannot explain.
    pub fn is_train(&self) -> bool {
        self.lead.period_s.is_some() && self.lead.excess >= CONVINCING_EXCESS
    }

    /// Whether its signal could have given a weaker detection.
    pub fn accounts_for(&self, weak: &Detection) -> bool {
        let (comb_line, mut aspects) = (self.comb_line.as_deref(), self.aspects.iter());
        self.coincidence(weak).is_one_signal(comb_line)
            || aspects.any(|strong| Coincidence { strong, weak }.is_one_signal(comb_line))
    }

    /// Whether a weaker detection is the same train or echo. Each unit may fold a train at another multiple
    /// of its period, so every mark is asked.
    fn keeps_time_with(&self, weak: &Detection) -> bool {
        self.marks.iter().any(|strong| Coincidence { strong, weak }.share_a_rhythm())
    }

    /// Looks, among a newcomer and the strongest detection of each kind, for a spike that is a spectral line
    /// of a train.
    fn find_comb_line(&self, newcomer: &Detection) -> Option<Detection> {
        let known = || [&self.lead].into_iter().chain(self.aspects.iter()).chain([newcomer]);
        known()
            .find(|&weak| known().any(|strong| Coincidence { strong, weak }.fits_a_comb()))
            .cloned()
    }

    fn take(&mut self, weak: Detection) {
        if self.comb_line.is_none() {
            self.comb_line = self.find_comb_line(&weak).map(Box::new);
        }
        let (coincidence, nearest) = (self.coincidence(&weak), self.nearest(weak.time_s));
        let shared_s = coincidence.strong.times_s().within(weak.times_s()).width();
        let is_remnant = coincidence.strong.notched && !weak.notched && shared_s > 0.0;
        if coincidence.are_in_line()
            && !is_remnant
            && shared_s < MOST_SHARED * weak.span_s.min(coincidence.strong.span_s)
        {
            let place = self.marks.partition_point(|mark| mark.time_s < weak.time_s);
            self.marks.insert(place, weak);
        } else {
            self.marks[nearest].merged.add(&weak.merged);
            if ![self.lead.kind, SignalKind::Autocorr].contains(&weak.kind)
                && self.aspects.iter().all(|aspect| aspect.kind != weak.kind)
            {
                self.aspects.push(weak);
            }
        }
    }

    /// The best straight track. A frequency is good to a third of a bin, and a drift rate to about
    /// half a bin over its span. An autocorrelation has a drift rate, but no frequency to fit.
    pub fn line(&self) -> Line {
        if self.lead.kind == SignalKind::Autocorr {
            return self.lead.line();
        }
        Line::through(self.marks.iter().map(|mark| Point {
            time_s: mark.time_s,
            frequency_hz: mark.frequency_hz,
            weight: mark.bin_hz.powi(-2),
            drift: Some((mark.drift_hz_per_s, 0.5 * mark.drift_error_hz_per_s().powi(-2))),
        }))
    }

    /// The error of the cluster's drift: the lead's error, times the lead's share of the time in which the
    /// signal was seen.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        self.lead.drift_error_hz_per_s() * self.lead.span_s / self.times_s().width()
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

    /// The excess of the marks together. Time that several of them share counts once.
    pub fn excess(&self) -> f64 {
        let seen_s = Span::unite(self.marks.iter().map(Detection::times_s));
        let unshared = seen_s.iter().map(|span| span.width()).sum::<f64>()
            / self.marks.iter().map(|mark| mark.times_s().width()).sum::<f64>();
        let sum: f64 = self.marks.iter().map(|mark| mark.excess + excess_on_a_line(mark)).sum();
        (unshared * sum - excess_on_a_line(&self.lead)).max(self.lead.excess)
    }

    pub fn merged(&self) -> Merged {
        let mut merged = Merged::default();
        self.marks.iter().for_each(|mark| merged.add(&mark.merged));
        merged
    }
}

/// The −ln of the chance that noise puts a further detection like this one on a line.
///
/// A short transform has few bins, of which a line claims about three, so chance detections often share one.
/// Summing the excesses of several then makes rare sums commoner still. Counting ten times as many bins
/// allows for that, as `scripts/false_alarms.py` shows in a drift scan.
fn excess_on_a_line(mark: &Detection) -> f64 {
    const BINS_OF_A_LINE: f64 = 30.0;
    match mark.kind {
        SignalKind::Pulse | SignalKind::Triplet => {
            libm::log(mark.fft_len.max(1) as f64 / BINS_OF_A_LINE)
        }
        _ => EXCESS_ON_A_LINE,
    }
}

/// The clusters, in order of their strongest detections.
pub fn cluster(mut detections: Vec<Detection>) -> Vec<Cluster> {
    detections.sort_by(|a, b| b.excess.total_cmp(&a.excess).then(a.piece.cmp(&b.piece)));
    let mut clustering = Clustering::default();
    detections.into_iter().for_each(|detection| clustering.add(detection));
    clustering.clusters.into_values().collect()
}

#[derive(Default)]
struct Clustering {
    /// Each cluster under its number. A lower number has a stronger lead.
    clusters: BTreeMap<usize, Cluster>,
    index: Index,
    /// The clusters that are convincing trains or echoes.
    rhythmic: Vec<usize>,
    started: usize,
}

impl Clustering {
    fn add(&mut self, weak: Detection) {
        let near = self.index.near(&weak);
        let passes = |number: &usize, test: &dyn Fn(&Cluster) -> bool| {
            self.clusters.get(number).is_some_and(test)
        };
        let kin =
            Vec::from_iter(near.into_iter().filter(|n| passes(n, &|g| g.accounts_for(&weak))));
        let in_line = kin.iter().filter(|n| passes(n, &|g| g.coincidence(&weak).are_in_line()));
        let in_line = Vec::from_iter(in_line.copied());
        let in_rhythm = || self.rhythmic.iter().find(|n| passes(n, &|g| g.keeps_time_with(&weak)));

        match in_line.first().or(kin.first()).or_else(in_rhythm).copied() {
            None => self.start_cluster(weak),
            Some(number) if in_line.is_empty() => self.cluster(number).take(weak),
            // A detection in line with several clusters is the link between parts of a curved track.
            Some(number) => {
                let parts = in_line[1..].iter().filter_map(|other| self.clusters.remove(other));
                let marks = Vec::from_iter(parts.flat_map(|part| part.marks));
                self.index.insert(number, &weak);
                self.cluster(number).take(weak);
                for mark in marks {
                    self.index.insert(number, &mark);
                    self.cluster(number).marks.push(mark);
                }
                self.cluster(number).marks.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
            }
        }
    }

    fn cluster(&mut self, number: usize) -> &mut Cluster {
        self.clusters.get_mut(&number).expect("only living clusters are chosen")
    }

    fn start_cluster(&mut self, lead: Detection) {
        if lead.excess >= CONVINCING_EXCESS && lead.period_s.or(lead.delay_s).is_some() {
            self.rhythmic.push(self.started);
        }
        self.index.insert(self.started, &lead);
        self.clusters.insert(self.started, Cluster::new(lead));
        self.started += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::survey::PieceIndex;

    fn fold(slot: usize, frequency_hz: f64, period_s: f64, excess: f64) -> Detection {
        Detection {
            piece: PieceIndex { pass: slot, subband: 0 },
            kind: SignalKind::Pulse,
            notched: false,
            time_s: 5.0 + 5.0 * slot as f64,
            span_s: 10.0,
            frequency_hz,
            drift_hz_per_s: 0.0,
            fft_len: 8,
            bin_hz: 1250.0,
            power: 10.0,
            excess,
            period_s: Some(period_s),
            delay_s: None,
            peer_gap_hz: None,
            track: None,
            cutout: None,
            merged: Merged::default(),
        }
    }

    #[test]
    fn a_wide_train_folded_at_several_multiples_of_its_period_is_one_group() {
        let groups_with = |period_s| {
            let known = [fold(1, 2500.0, 4.0 * 0.7, 40.0), fold(0, 2500.0, 5.0 * 0.7, 20.0)];
            cluster([&known[..], &[fold(0, -3750.0, period_s, 10.0)]].concat()).len()
        };
        assert_eq!([2.0 * 0.7, 1.03].map(groups_with), [1, 2]);
    }
}
