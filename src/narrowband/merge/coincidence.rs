//! Whether two detections come from one signal.
//!
//! A signal shows at neighbouring drift rates, FFT lengths and kinds, and a bright one shows far
//! from its own track. So the test is physical: could the stronger have put enough power where the
//! weaker was found?

use std::f64::consts::PI;

use crate::math::wrap;
use crate::narrowband::detection::{Detection, SignalKind};

/// A signal explains a detection if it can have put this share of the detection's power there. That much
/// makes the detection thousands of times likelier than noise alone does.
pub const TELLING_SHARE: f64 = 1.0 / 16.0;
/// How fast a drift rate may change, as an oscillator's does, and for how long that is allowed for.
const BEND_HZ_PER_S2: f64 = 0.002;
const LONGEST_BEND_S: f64 = 30.0;
/// The Earth's turning bends a track by up to this much, at 12 GHz.
const UNSEEN_BEND_HZ_PER_S2: f64 = 1e-4;
/// The bins on each side of a notched tone in which its remains may lie.
const NOTCH_BINS: f64 = 3.0;
/// A pulse in a bin this wide may fill many sub-bands.
const WIDE_BIN_HZ: f64 = 30.0;
/// A spectrum must hold more than this many bursts of a train to resolve the train's comb of lines.
const FEWEST_BURSTS: f64 = 3.0;

/// Two detections, the stronger first.
#[derive(Clone, Copy)]
pub struct Coincidence<'a> {
    pub strong: &'a Detection,
    pub weak: &'a Detection,
}

impl Coincidence<'_> {
    /// Whether the stronger accounts for the weaker. `comb_line` is the strongest line that the
    /// stronger is known to make, if it is a train of bursts.
    pub fn is_one_signal(self, comb_line: Option<&Detection>) -> bool {
        let Self { strong, weak } = self;
        match (strong.kind, weak.kind) {
            (SignalKind::Track, _) => self.are_one_track(),
            (SignalKind::Autocorr, _) => self.share_a_delay() && self.share_a_band(),
            _ if strong.notched => {
                weak.kind == SignalKind::Spike && self.gap_hz() <= NOTCH_BINS * strong.bin_hz
            }
            (_, SignalKind::Autocorr) => {
                self.share_a_band() && explains_lag(strong.power * self.bursts(), weak)
            }
            _ => self.power_lent(comb_line) >= TELLING_SHARE * weak.power,
        }
    }

    /// Whether they are the same train or echo, which may be wider than any sub-band.
    pub fn share_a_rhythm(self) -> bool {
        let is_wide = self.strong.bin_hz >= WIDE_BIN_HZ;
        self.share_a_delay() || (is_wide && self.overlap_in_time() && self.share_a_period())
    }

    /// Whether the weaker continues the stronger's track, and measures it about as well.
    pub fn are_in_line(self) -> bool {
        let Self { strong, weak } = self;
        if strong.kind == SignalKind::Track {
            return self.are_one_track();
        }
        let miss_hz = (weak.frequency_hz - strong.line().at(weak.time_s)).abs();
        strong.kind == weak.kind
            && weak.bin_hz <= 2.0 * strong.bin_hz
            && self.skew_hz_per_s() <= BEND_HZ_PER_S2 * self.bend_s()
            && miss_hz <= self.slack_hz()
    }

    /// Whether two pieces' tracks meet, with the same drift, halfway through the time that they
    /// share or that lies between them. Within a piece, the search has given each signal once.
    fn are_one_track(self) -> bool {
        let Self { strong, weak } = self;
        let meeting_s = strong.times_s().within(weak.times_s()).middle();
        // A bend that was too slight to measure, and half of one that was, may be missing.
        let errors = |track: &Detection| {
            let since_s = (meeting_s - track.time_s).abs();
            let bend = UNSEEN_BEND_HZ_PER_S2 + 0.5 * track.bend_hz_per_s2().abs();
            let drift_error = 2.0 * track.drift_error_hz_per_s();
            let blur_hz = track.bin_hz + track.width_hz();
            (blur_hz + (drift_error + 0.5 * bend * since_s) * since_s, drift_error + bend * since_s)
        };
        let ((hz, hz_per_s), (more_hz, more_hz_per_s)) = (errors(strong), errors(weak));
        let (here, there) = (strong.line_at(meeting_s), weak.line_at(meeting_s));
        strong.piece != weak.piece
            && (here.frequency_hz - there.frequency_hz).abs() <= hz + more_hz
            && (here.drift_hz_per_s - there.drift_hz_per_s).abs() <= hz_per_s + more_hz_per_s
    }

    /// Whether the weaker and its peer are lines of the comb that the stronger's bursts make if they
    /// keep their phase: those lie at multiples of one over the period from each other.
    pub fn fits_a_comb(self) -> bool {
        let Self { strong, weak } = self;
        strong.period_s.zip(weak.peer_gap_hz).is_some_and(|(period_s, gap_hz)| {
            let (lines, period_error) =
                (gap_hz * period_s, (strong.bin_hz * strong.span_s).recip());
            let error = weak.bin_hz * period_s + (lines * period_error.max(0.002)).min(0.1);
            self.bursts() > FEWEST_BURSTS && lines > 0.5 && wrap(lines, 1.0).abs() <= error
        })
    }

    /// Whether one period is a multiple of the other: to half a spectrum, if that says enough.
    fn share_a_period(self) -> bool {
        let Some((a, b)) = self.strong.period_s.zip(self.weak.period_s) else { return false };
        let (short, long) = (a.min(b), a.max(b));
        let error_s = (0.5 / self.weak.bin_hz).max(0.005 * long).min(0.1 * short);
        wrap(long, short).abs() <= error_s
    }

    /// Whether two delays lie within two samples of each other.
    pub fn share_a_delay(self) -> bool {
        let delays = self.strong.delay_s.zip(self.weak.delay_s);
        delays.is_some_and(|(a, b)| (a - b).abs() * self.band_hz() < 2.5)
    }

    fn band_hz(self) -> f64 {
        self.weak.bin_hz * self.weak.fft_len as f64
    }

    /// Whether the stronger lies within half a sub-band of the weaker.
    pub fn share_a_band(self) -> bool {
        (self.strong.frequency_hz - self.weak.frequency_hz).abs() <= 0.5 * self.band_hz()
    }

    fn overlap_in_time(self) -> bool {
        self.strong.times_s().gap_to(self.weak.times_s()) <= self.strong.span_s
    }

    /// The power that the stronger gives one bin of one of the weaker's spectra, at most.
    fn power_lent(self, comb_line: Option<&Detection>) -> f64 {
        let Self { strong, weak } = self;
        let lengthening = strong.bin_hz / weak.bin_hz;
        let in_step = match lengthening {
            ..=1.0 => strong.power * lengthening,
            _ if self.overlap_in_time() => {
                strong.power * self.bursts() * self.bursts_in_phase(comb_line) / lengthening
            }
            _ => 0.0,
        };
        // With no window, power falls off as 1 / (π·bins)².
        let leakage = (PI * self.gap_hz() / strong.bin_hz.max(weak.bin_hz)).powi(2);
        in_step / self.bins_swept() / leakage.max(1.0)
    }

    /// How many bursts add in amplitude. Those of sparks and radars add only in power, and must not
    /// claim a tone, so a train has to show its comb first.
    fn bursts_in_phase(self, comb_line: Option<&Detection>) -> f64 {
        let (Self { strong, weak }, bursts) = (self, self.bursts());
        let is_resolved =
            strong.period_s.is_some() && weak.kind == SignalKind::Spike && bursts > FEWEST_BURSTS;
        if !is_resolved || self.fits_a_comb() {
            return bursts;
        }
        comb_line
            .map_or(1.0, |strong| (bursts / Coincidence { strong, weak }.bins_swept()).max(1.0))
    }

    /// The weaker's bins over which the stronger's power is spread.
    fn bins_swept(self) -> f64 {
        (self.skew_hz_per_s() / self.weak.bin_hz.powi(2)).max(1.0)
    }

    /// How many of the stronger's bursts, or spectra of a transit, fall in a spectrum of the weaker.
    fn bursts(self) -> f64 {
        let Self { strong, weak } = self;
        let steady = (strong.kind == SignalKind::Gaussian).then_some(strong.bin_hz.recip());
        strong.period_s.or(steady).map_or(1.0, |period_s| (weak.bin_hz * period_s).recip().max(1.0))
    }

    /// The difference of the drift rates, beyond their errors.
    fn skew_hz_per_s(self) -> f64 {
        let Self { strong, weak } = self;
        let error = strong.drift_error_hz_per_s() + weak.drift_error_hz_per_s();
        ((strong.drift_hz_per_s - weak.drift_hz_per_s).abs() - error).max(0.0)
    }

    /// How near the tracks come while the weaker lasts, beyond their errors.
    fn gap_hz(self) -> f64 {
        let Self { strong, weak } = self;
        let mut miss_hz = weak.frequency_hz - strong.line().at(weak.time_s);
        // Within a unit, what leaves the band on one side comes back on the other.
        if strong.piece == weak.piece && !weak.notched {
            miss_hz = wrap(miss_hz, self.band_hz());
        }
        let sweep_hz = (strong.drift_hz_per_s - weak.drift_hz_per_s).abs() * 0.5 * weak.span_s;
        (miss_hz.abs() - sweep_hz - self.slack_hz()).max(0.0)
    }

    /// How far the weaker may lie from the stronger's line through error alone. A short burst's
    /// drift error is huge, and is cut down so that it does not claim the whole band a minute later.
    fn slack_hz(self) -> f64 {
        let Self { strong, weak } = self;
        let drift_error =
            strong.drift_error_hz_per_s().min(0.1 + 0.02 * strong.drift_hz_per_s.abs());
        strong.bin_hz.max(weak.bin_hz)
            + drift_error * (weak.time_s - strong.time_s).abs()
            + 0.5 * BEND_HZ_PER_S2 * self.bend_s().powi(2)
    }

    fn bend_s(self) -> f64 {
        (self.weak.time_s - self.strong.time_s).abs().min(LONGEST_BEND_S)
    }
}

/// Whether lines of some power in all can have made an autocorrelation. Lines of power S in a spectrum of L bins
/// give lags of up to 0.8·S²/L.
pub fn explains_lag(power: f64, autocorrelation: &Detection) -> bool {
    0.8 * power * power / autocorrelation.fft_len as f64 >= TELLING_SHARE * autocorrelation.power
}
