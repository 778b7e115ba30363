//! The tolerance of each field.

use std::cmp::Ordering;

use serde::Serialize;

use crate::sah::result::Entry;
use crate::sah::signal::{Detail, Signal};
use crate::units::SECONDS_PER_DAY;

const TOLERANCE: f64 = 0.01;

/// How one field differs between two signals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The field's tag.
    pub field: &'static str,
    /// The two values.
    pub values: [f64; 2],
    /// Whether the signals may still match.
    #[serde(skip)]
    pub tolerated: bool,
    /// The difference as it counts towards Q.
    #[serde(skip)]
    pub error: f64,
    /// Whether the classes Tight, Super and Exact look at it.
    #[serde(skip)]
    pub sets_class: bool,
}

impl Difference {
    fn absolute(field: &'static str, a: f64, b: f64) -> Self {
        let error = (a - b).abs();
        Self { field, values: [a, b], tolerated: error <= TOLERANCE, error, sets_class: true }
    }

    fn relative(field: &'static str, a: f64, b: f64) -> Self {
        let error = if a == b { 0.0 } else { (a - b).abs() / a.abs().max(b.abs()) };
        Self { field, values: [a, b], tolerated: error <= TOLERANCE, error, sets_class: true }
    }

    fn position(field: &'static str, a: f64, b: f64, tolerance: f64, weight: f64) -> Self {
        let gap = (a - b).abs();
        Self {
            field,
            values: [a, b],
            tolerated: gap <= tolerance,
            error: gap * weight,
            sets_class: false,
        }
    }

    pub(super) fn by_error(a: &Self, b: &Self) -> Ordering {
        a.error.total_cmp(&b.error)
    }
}

/// The signals of one result, sorted so that those that may match another are found quickly.
///
/// They go by frequency plus drift rate: all autocorrelations share one frequency, and most
/// interference one drift rate.
pub(super) struct Index<'a>(Vec<&'a Entry>);

impl<'a> Index<'a> {
    pub fn new(entries: &'a [Entry]) -> Self {
        let mut sorted = Vec::from_iter(entries);
        sorted.sort_by(|a, b| Self::key(a).total_cmp(&Self::key(b)));
        Self(sorted)
    }

    /// The signals of the same type and FFT length, and of nearly the same key.
    pub fn near(&self, entry: &Entry) -> impl Iterator<Item = &'a Entry> {
        let (key, reach) = (Self::key(entry), 4.0 * TOLERANCE);
        let first = self.0.partition_point(|other| Self::key(other) < key - reach);
        let end = self.0.partition_point(|other| Self::key(other) <= key + reach);
        let alike = |entry: &Entry| (entry.best, entry.signal.kind(), entry.signal.fft_len);
        self.0[first..end].iter().copied().filter(move |other| alike(other) == alike(entry))
    }

    fn key(Entry { signal, .. }: &Entry) -> f64 {
        signal.frequency_hz + signal.drift_hz_per_s
    }
}

/// Every compared field of two signals of one kind. They match if all are tolerated.
pub fn differences(a: &Signal, b: &Signal) -> Vec<Difference> {
    let peak = Difference::relative("peak_power", a.peak_power, b.peak_power);
    let mean = Difference::relative("mean_power", a.mean_power, b.mean_power);
    let mut fields = vec![
        Difference::position("fft_len", a.fft_len as f64, b.fft_len as f64, 0.0, 1.0),
        Difference::position("ra", a.ra_hours, b.ra_hours, 0.00066, 15.0),
        Difference::position("decl", a.dec_degrees, b.dec_degrees, TOLERANCE, 1.0),
        Difference::position("time", a.time_jd, b.time_jd, 1.0 / SECONDS_PER_DAY, 864.0),
        Difference::absolute("freq", a.frequency_hz, b.frequency_hz),
        Difference::absolute("chirp_rate", a.drift_hz_per_s, b.drift_hz_per_s),
        // Only a Gaussian's peak can break a match.
        Difference {
            tolerated: peak.tolerated || !matches!(a.detail, Detail::Gaussian { .. }),
            ..peak
        },
    ];
    match (&a.detail, &b.detail) {
        (&Detail::Autocorr { delay_s: a }, &Detail::Autocorr { delay_s: b }) => {
            fields.push(Difference::relative("delay", a, b));
        }
        (&Detail::Triplet { period_s: a }, &Detail::Triplet { period_s: b }) => {
            // The validator checks the mean, and rescmpv5 does not.
            fields
                .extend([Difference::relative("period", a, b), Difference { error: 0.0, ..mean }]);
        }
        (
            &Detail::Gaussian { sigma, chisqr, .. },
            &Detail::Gaussian { sigma: b_sigma, chisqr: b_chisqr, .. },
        ) => {
            let sigma =
                Difference { sets_class: false, ..Difference::relative("sigma", sigma, b_sigma) };
            fields.extend([mean, sigma, Difference::relative("chisqr", chisqr, b_chisqr)]);
        }
        (
            &Detail::Pulse { period_s, snr, threshold, .. },
            &Detail::Pulse { period_s: b_period_s, snr: b_snr, threshold: b_threshold, .. },
        ) => fields.extend([
            mean,
            Difference::absolute("period", period_s, b_period_s),
            Difference::relative("snr", snr, b_snr),
            Difference::relative("thresh", threshold, b_threshold),
        ]),
        _ => {}
    }
    fields
}
