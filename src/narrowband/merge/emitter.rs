//! One emitter for one signal, whichever searches saw it.
//!
//! A track absorbs the MultiBeam clusters that it explains. A train of pulses, whose spectrum is a
//! comb of lines, absorbs those lines' tracks instead.

use super::cluster::{Cluster, cluster};
use super::coincidence::{TELLING_SHARE, explains_lag};
use super::index::Index;
use crate::math::Span;
use crate::math::line::{Line, share_of_lorentzian};
use crate::narrowband::detection::{Detection, Merged, SignalKind, TrackShape};

/// About the power at which noise gives spikes.
const SPIKE_POWER: f64 = 24.0;
/// A broad line that raises the noise by this much makes such spikes ten times as common.
const TELLING_RISE: f64 = 0.1;

/// A line is broad if its width times its length in time exceeds this.
const RESOLVED_WIDTHS: f64 = 4.0;

/// The pulses of a train have at least this many times its mean power.
const LEAST_CREST: f64 = 3.0;

/// A spike with this share of a track's excess shows that the tone is clean and straight.
const CLEAN_SHARE: f64 = 0.7;

/// The Earth's turning accelerates a telescope by up to 0.034 m/s², so a source in the sky drifts by
/// up to this share of its frequency each second.
const SIDEREAL_DRIFT_PER_S: f64 = 1.13e-10;
/// A signal's own motion may add to that drift. So below the hydrogen line, the drift that must be resolved
/// is still taken at this frequency.
const HYDROGEN_HZ: f64 = 1420e6;
/// A track is steady only if its drift lies within this many errors of zero.
const STEADY_ERRORS: f64 = 4.0;

/// All the detections of one signal.
pub struct Emitter {
    /// The detections that place the signal best: its tracks, if it has any.
    pub cluster: Cluster,
    /// The strongest MultiBeam detection that a track has absorbed, if it is stronger than the track.
    absorbed: Option<Box<Detection>>,
    /// Spikes that place a clean, straight track more finely than it does itself.
    finer: Option<Box<Cluster>>,
    pub merged: Merged,
    pub excess: f64,
    pub notched: bool,
    /// Whether it is a keyed or modulated transmitter.
    pub is_modulated: bool,
    /// The standard error of a drift that was measured from the modulated signal's whole spectrum.
    pub modulated_error_hz_per_s: Option<f64>,
}

/// The emitters of one scan's detections, in no particular order.
pub fn emitters(detections: Vec<Detection>) -> Vec<Emitter> {
    let (tracks, others) = detections.into_iter().partition(|d| d.kind == SignalKind::Track);
    let mut others = Vec::from_iter(cluster(others).into_iter().map(Emitter::new));
    let mut tracks = Vec::from_iter(cluster(tracks).into_iter().map(Emitter::new));

    let trains = index_of(others.iter().enumerate().filter(|(_, other)| other.cluster.is_train()));
    let mut lines_hz = Vec::from_iter(tracks.iter().map(|track| track.cluster.lead.frequency_hz));
    lines_hz.sort_by(f64::total_cmp);
    tracks.retain(|track| {
        let mut near = trains.near(&track.cluster.lead).into_iter();
        let gap_hz = gap_to_next(&lines_hz, track.cluster.lead.frequency_hz);
        let train = near.find(|&train| others[train].has_comb_line(track, gap_hz));
        train.inspect(|&train| others[train].merged.add(&track.merged)).is_none()
    });

    let index = index_of(tracks.iter().enumerate());
    others.retain(|other| {
        let owner = owner_of(&other.cluster.lead, &tracks, index.near(&other.cluster.lead));
        owner.inspect(|&track| tracks[track].absorb(other)).is_none()
    });
    tracks.append(&mut others);
    tracks
}

/// How far `own_hz`, which is one of the sorted `all_hz`, lies from the nearest other.
fn gap_to_next(all_hz: &[f64], own_hz: f64) -> Option<f64> {
    let place = all_hz.partition_point(|&hz| hz < own_hz);
    let neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|n| all_hz.get(n));
    neighbours.map(|hz| (hz - own_hz).abs()).reduce(f64::min)
}

fn index_of<'a>(emitters: impl Iterator<Item = (usize, &'a Emitter)>) -> Index {
    let mut index = Index::default();
    for (number, emitter) in emitters {
        emitter.cluster.marks.iter().for_each(|mark| index.insert(number, mark));
    }
    index
}

/// Which of the `near` tracks best explains a MultiBeam detection, if any does.
fn owner_of(weak: &Detection, tracks: &[Emitter], near: Vec<usize>) -> Option<usize> {
    let near =
        near.into_iter().map(|number| (number, tracks[number].cluster.nearest_mark(weak.time_s)));
    let mut near = near.filter(|(_, mark)| mark.times_s().gap_to(weak.times_s()) <= mark.span_s);
    if weak.kind == SignalKind::Autocorr {
        let band_hz = Span::around(weak.frequency_hz, 0.5 * weak.bin_hz * weak.fft_len as f64);
        let within =
            Vec::from_iter(near.filter(|(_, mark)| mark.frequencies_hz().gap_to(band_hz) == 0.0));
        let power = within.iter().map(|(_, mark)| shape(mark).strength).sum::<f64>() / weak.bin_hz;
        let explains = explains_lag(power, weak);
        return within.first().filter(|_| explains).map(|&(number, _)| number);
    }
    let claims = near.by_ref().filter_map(|(number, mark)| Some((number, claim(mark, weak)?)));
    let best = claims.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map(|(number, _)| number)
}

/// How well a track explains a detection: whether that lies along it, and by how much it raises
/// the power in that detection's bin. `None` if it does not explain it.
fn claim(track: &Detection, weak: &Detection) -> Option<(bool, f64)> {
    let TrackShape { width_hz, strength, bend_hz_per_s2, .. } = *shape(track);
    let width_hz = if is_broad(track) { width_hz } else { 0.0 };
    let miss_hz = |time_s| weak.line().at(time_s) - track.line_at(time_s).frequency_hz;
    let Span { low, high } = weak.times_s();
    let misses_hz = Span::between(miss_hz(low), miss_hz(high));
    // A path that bends is seldom quite a parabola.
    let slack_hz = track.bin_hz
        + 2.0 * weak.bin_hz
        + track.drift_error_hz_per_s() * (weak.time_s - track.time_s).abs()
        + 0.1 * bend_hz_per_s2.abs() * track.span_s.powi(2) / 8.0;
    let swept_hz = misses_hz.widened(0.5 * weak.bin_hz);
    let rise =
        strength * share_of_lorentzian(width_hz, swept_hz.widened(slack_hz)) / swept_hz.width();

    let is_along = Span::around(0.0, slack_hz + width_hz).holds(misses_hz)
        && (weak.notched || weak.bin_hz <= 8.0 * track.bin_hz.max(width_hz));
    let is_in_wings =
        width_hz > 0.0 && rise >= TELLING_RISE && weak.power <= 1.25 * SPIKE_POWER * (1.0 + rise);
    (is_along || is_in_wings || rise >= TELLING_SHARE * weak.power).then_some((is_along, rise))
}

/// Whether a track's width is resolved. A width that the track's length could hardly resolve says nothing of
/// its wings.
fn is_broad(track: &Detection) -> bool {
    track.width_hz() * track.span_s > RESOLVED_WIDTHS
}

/// The bin in which a cluster of MultiBeam's places a tone. Phases place a part of a notched tone as
/// well as one spectrum of its length would, and it takes three parts for the scatter to show where
/// they fail.
fn resolution_hz(Cluster { lead, marks, .. }: &Cluster) -> f64 {
    if lead.notched && marks.len() >= 3 { lead.span_s.recip() } else { lead.bin_hz }
}

fn shape(track: &Detection) -> &TrackShape {
    track.track.as_ref().expect("hits are checked: a track has a shape")
}

impl Emitter {
    pub(super) fn new(cluster: Cluster) -> Self {
        let notched = cluster.marks.iter().any(|mark| mark.notched);
        Self {
            merged: cluster.merged(),
            excess: cluster.excess(),
            notched,
            is_modulated: false,
            modulated_error_hz_per_s: None,
            absorbed: None,
            finer: None,
            cluster,
        }
    }

    /// Whether this train accounts for a track, as it would for a spike in its place.
    fn has_comb_line(&self, track: &Self, peer_gap_hz: Option<f64>) -> bool {
        let lead = &track.cluster.lead;
        let bin_hz = lead.bin_hz.max(lead.width_hz());
        let spike = Detection {
            kind: SignalKind::Spike,
            bin_hz,
            span_s: bin_hz.recip(),
            power: (shape(lead).strength / bin_hz).max(SPIKE_POWER),
            track: None,
            peer_gap_hz,
            ..lead.clone()
        };
        // A line that merely fades and swells can pass as a train, but is never far above its mean.
        let train = &self.cluster.lead;
        train.power * train.bin_hz >= LEAST_CREST * shape(lead).strength
            && self.cluster.accounts_for(&spike)
    }

    /// Counts a cluster of MultiBeam's as a part of this track. Clusters must come strongest first.
    fn absorb(&mut self, other: &Self) {
        // A spike that holds most of a track's evidence shows that it is clean and straight, and has
        // the longer spectrum. A notch follows a clean tone's phase.
        let (spike, track) = (&other.cluster.lead, &self.cluster.lead);
        let is_finer = match spike.notched {
            false => spike.excess >= CLEAN_SHARE * track.excess,
            true => !is_broad(track) && track.bend_hz_per_s2() == 0.0,
        };
        if self.finer.is_none()
            && spike.kind == SignalKind::Spike
            && is_finer
            && other.cluster.times_s().width() >= 0.5 * self.cluster.times_s().width()
        {
            self.finer = Some(Box::new(other.cluster.clone()));
        }
        self.merged.add(&other.merged);
        self.excess = self.excess.max(other.excess);
        self.notched |= other.notched;
        // An autocorrelation has no frequency of its own, so it cannot stand for a tone.
        if other.cluster.lead.kind != SignalKind::Autocorr
            && other.cluster.lead.excess > self.lead().excess
        {
            self.absorbed = Some(Box::new(other.cluster.lead.clone()));
        }
    }

    /// The detection that gives its kind, its power and its moment.
    pub fn lead(&self) -> &Detection {
        self.absorbed.as_deref().unwrap_or(&self.cluster.lead)
    }

    /// What the track search measured, if it placed this emitter.
    pub fn track(&self) -> Option<&TrackShape> {
        self.cluster.lead.track.as_deref()
    }

    fn finest(&self) -> &Cluster {
        self.finer.as_deref().unwrap_or(&self.cluster)
    }

    /// The fitted line. Bursts in wide bins get a drift of 0 instead: their slope is chance, and would carry
    /// them far from their frequency by the first sample.
    pub fn line(&self) -> Line {
        let fit = self.finest();
        let is_chance = !fit.lead.notched && fit.drift_error_hz_per_s() > 1.0 && self.is_steady();
        if is_chance { Line { drift_hz_per_s: 0.0, ..fit.line() } } else { fit.line() }
    }

    /// The tangent to the signal's path at the time of its lead. For a straight track, that is the fitted
    /// line.
    pub fn tangent(&self) -> Line {
        let time_s = self.lead().time_s;
        let (line, mark) = (self.line(), self.cluster.nearest_mark(time_s));
        let skew = (mark.drift_hz_per_s - line.drift_hz_per_s).abs();
        let bends = mark.bend_hz_per_s2() != 0.0
            || (self.cluster.marks.len() > 1 && skew > STEADY_ERRORS * mark.drift_error_hz_per_s());
        if mark.track.is_some() && bends { mark.line_at(time_s) } else { line }
    }

    /// About one standard deviation of its drift.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        // A MultiBeam detection gives the drift that moves it by a bin, and is good to a third of that.
        let error = |cluster: &Cluster| match cluster.lead.track {
            Some(_) => cluster.drift_error_hz_per_s(),
            None => resolution_hz(cluster) / cluster.times_s().width() / 3.0,
        };
        self.modulated_error_hz_per_s.unwrap_or(error(&self.cluster).min(error(self.finest())))
    }

    /// Whether its drift is known well enough to tell a source in the sky from one on the ground.
    pub fn is_drift_measured(&self) -> bool {
        self.drift_error_hz_per_s() <= self.sidereal_drift_hz_per_s()
    }

    /// The most that the Earth's turning makes a source in the sky drift at this frequency.
    fn sidereal_drift_hz_per_s(&self) -> f64 {
        SIDEREAL_DRIFT_PER_S * self.cluster.lead.frequency_hz.abs().max(HYDROGEN_HZ)
    }

    /// Whether the signal's drift cannot be told from zero.
    ///
    /// A track may move, while it is seen, by its boxcar and half its width, but that allowance is kept
    /// between one and four errors of its drift, and under what the Earth's turning gives if the error is.
    /// MultiBeam's kinds may move by their scatter and two bins, since a steady tone between bins is
    /// strongest in one spectrum at a drift of that much.
    pub fn is_steady(&self) -> bool {
        let Cluster { lead, marks, .. } = self.finest();
        let line = self.finest().line();
        let seen_s = self.finest().times_s().width();
        if self.modulated_error_hz_per_s.is_some() {
            return lead.drift_hz_per_s == 0.0;
        }
        if let Some(track) = &lead.track {
            let bow_hz = track.bend_hz_per_s2.abs() * lead.span_s.powi(2) / 8.0;
            let error_hz = track.drift_error_hz_per_s * lead.span_s;
            let sidereal_hz = self.sidereal_drift_hz_per_s() * lead.span_s;
            let most_hz = sidereal_hz.clamp(error_hz, STEADY_ERRORS * error_hz);
            let blur_hz = (lead.bin_hz + 0.5 * track.width_hz).clamp(error_hz, most_hz);
            return line.drift_hz_per_s.abs() * seen_s + bow_hz <= blur_hz;
        }
        let misses = marks.iter().map(|mark| mark.frequency_hz - line.at(mark.time_s));
        let scatter_hz =
            misses.map(|hz| Span::around(hz, 0.0)).reduce(Span::join).map_or(0.0, Span::width);
        line.drift_hz_per_s.abs() * seen_s <= 2.0 * resolution_hz(self.finest()) + scatter_hz
    }

    /// Whether it is a tone of some kind, and not a train or an echo.
    pub fn is_tone(&self) -> bool {
        self.cluster.lead.period_s.or(self.cluster.lead.delay_s).is_none()
    }
}
