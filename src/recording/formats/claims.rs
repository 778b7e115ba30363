//! Settling what the flags, the header and the name say of a recording, and saying where they differ.

use jiff::Timestamp;

use crate::recording::{Fact, Hints, Origin};
use crate::text::general;

/// Where a count of hertz in 32 bits comes round to zero.
const WRAP_HZ: f64 = 4_294_967_296.0;
/// Names give whole seconds, and are made a moment before or after the header.
const TIME_SLACK_S: f64 = 2.0;
/// Every time zone lies a multiple of this from UTC, and at most 14 hours.
const ZONE_STEP_S: f64 = 900.0;

/// What one source says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Claims {
    pub sample_rate_hz: Option<f64>,
    pub center_hz: Option<f64>,
    pub start: Option<Timestamp>,
    /// Whether `start` came with no zone, and is taken as UTC.
    pub zone_assumed: bool,
}

/// What is believed.
pub struct Settled {
    pub sample_rate_hz: Option<Fact<f64>>,
    pub center_hz: Option<Fact<f64>>,
    pub start: Option<Fact<Timestamp>>,
    pub zone_assumed: bool,
}

/// A flag comes first, then the header, then the name, unless the name shows the header's fault.
pub fn settle(
    hints: &Hints,
    mut header: Claims,
    mut name: Claims,
    warnings: &mut Vec<String>,
) -> Settled {
    if hints.center_hz.is_none() {
        mend_frequency(&mut header, &mut name, warnings);
    }
    if let (None, Some(stored), Some(named)) = (hints.start, header.start, name.start)
        && !name.zone_assumed
        && are_zones_apart(stored, named)
    {
        warnings.push(format!("the header's start, {stored}, is local time: the name's is used"));
        header.start = None;
    }

    let rates = [hints.sample_rate_hz, header.sample_rate_hz, name.sample_rate_hz];
    let rates_agree = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-3;
    let centers = [hints.center_hz, header.center_hz, name.center_hz];
    let centers_agree = |a: f64, b: f64| (a - b).abs() < last_digit_hz(b);
    let starts = [hints.start, header.start, name.start];
    let starts_agree = |a, b| seconds_between(a, b).abs() <= TIME_SLACK_S;
    let hertz = |hz| format!("{} Hz", general(hz, 12));
    let zone_assumed = match starts {
        [Some(_), ..] => hints.zone_assumed,
        // A name in UTC vouches for a header that agrees with it.
        [None, Some(stored), Some(named)] if !name.zone_assumed && starts_agree(stored, named) => {
            false
        }
        [None, Some(_), _] => header.zone_assumed,
        [None, None, _] => name.zone_assumed,
    };
    Settled {
        zone_assumed,
        sample_rate_hz: choose("--sample-rate", rates, rates_agree, hertz, warnings),
        center_hz: choose("--center-frequency", centers, centers_agree, hertz, warnings),
        start: choose("--start-time", starts, starts_agree, |time| time.to_string(), warnings),
    }
}

/// The first that there is of a flag's value, a header's and a name's.
fn choose<T: Copy>(
    flag: &str,
    values: [Option<T>; 3],
    agree: impl Fn(T, T) -> bool,
    words: impl Fn(T) -> String,
    warnings: &mut Vec<String>,
) -> Option<Fact<T>> {
    let sources =
        [(Origin::Flag, flag), (Origin::Header, "the header"), (Origin::Name, "the name")];
    let mut stated = values.into_iter().zip(sources).filter_map(|(v, source)| Some((v?, source)));
    let (value, (origin, source)) = stated.next()?;
    for (other, (_, other_source)) in stated.filter(|&(other, _)| !agree(value, other)) {
        let advice = if origin == Origin::Flag { String::new() } else { format!(" (see {flag})") };
        warnings.push(format!(
            "{source} and {other_source} disagree: {} is used, and not {}{advice}",
            words(value),
            words(other)
        ));
    }
    Some(Fact { value, origin })
}

/// Undoes what 32 bits have done to a frequency: made it negative, or taken 2^32 Hz off.
fn mend_frequency(header: &mut Claims, name: &mut Claims, warnings: &mut Vec<String>) {
    /// A baseband recording may lie a little below zero.
    const LOWEST_HZ: f64 = -1e8;
    for center_hz in [&mut header.center_hz, &mut name.center_hz].into_iter().flatten() {
        if (-0.5 * WRAP_HZ..LOWEST_HZ).contains(center_hz) {
            let mended_hz = *center_hz + WRAP_HZ;
            warnings.push(format!(
                "the frequency, {center_hz} Hz, has wrapped in 32 bits: it is taken as {mended_hz} Hz"
            ));
            *center_hz = mended_hz;
        }
    }
    let (Some(stored_hz), Some(named_hz)) = (header.center_hz, name.center_hz) else { return };
    let wraps = ((named_hz - stored_hz) / WRAP_HZ).round();
    let unwrapped_hz = stored_hz + wraps * WRAP_HZ;
    let is_saturated = [0.5 * WRAP_HZ - 1.0, 0.5 * WRAP_HZ, WRAP_HZ - 1.0].contains(&stored_hz);
    if wraps > 0.0 && (unwrapped_hz - named_hz).abs() < last_digit_hz(named_hz) {
        header.center_hz = Some(unwrapped_hz);
    } else if is_saturated && named_hz > stored_hz {
        header.center_hz = None;
    } else {
        return;
    }
    warnings.push(format!(
        "the header's frequency, {stored_hz} Hz, has overflowed its 32 bits: by the name it is {} Hz",
        header.center_hz.unwrap_or(named_hz)
    ));
}

/// The place of a frequency's last digit, up to 1 MHz. A name may round off the rest.
fn last_digit_hz(hz: f64) -> f64 {
    [1e6, 1e5, 1e4, 1e3, 1e2, 1e1].into_iter().find(|place| hz % place == 0.0).unwrap_or(1.0)
}

fn seconds_between(one: Timestamp, other: Timestamp) -> f64 {
    one.duration_since(other).as_secs_f64()
}

fn are_zones_apart(one: Timestamp, other: Timestamp) -> bool {
    let apart_s = seconds_between(one, other).abs();
    let steps = (apart_s / ZONE_STEP_S).round();
    (1.0..=56.0).contains(&steps) && (apart_s - steps * ZONE_STEP_S).abs() <= TIME_SLACK_S
}
