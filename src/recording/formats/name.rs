//! What recording programs write into a file's name.

use std::path::Path;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::Claims;

/// How recorders write the time, and whether that is sure to be UTC.
const TIME_FORMATS: [(&str, bool); 10] = [
    ("%Y%m%dt%H%M%Sz", true),        // KiwiSDR
    ("%Y%m%d_%H%M%Sz", true),        // SDR#, HDSDR, SDRuno
    ("%Y-%m-%dt%H_%M_%S_%3f", true), // SDRangel
    ("%Y-%m-%d_%H-%M-%S-%3f", true), // SatDump
    ("%Y-%m-%d_%H-%M-%S", true),     // SatDump
    ("%Y%m%d_%H%M%S", false),        // Gqrx
    ("%Y%m%dt%H%M%S", false),        // ISO 8601
    ("%H-%M-%S_%d-%m-%Y", false),    // SDR++
    ("%d-%b-%Y %H%M%S%.f", false),   // SDR Console
    ("t%Y%m%d%H%M%S", false),        // osmocom
];
/// rtl_433 works with receivers that tune no lower.
const LOWEST_RTL_HZ: f64 = 24e6;

/// The facts in a name. A bare number counts only where a known program puts one.
pub fn claims_in_name(path: &Path) -> Claims {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.to_lowercase();
    let words: Vec<&str> = name.split(['_', ' ']).collect();
    let (center_hz, sample_rate_hz) = match words[..] {
        ["gqrx", _, _, center, rate, "fc"] => (plain(center), plain(rate)),
        // KiwiSDR's recorder
        [time, center, .., "iq"] if time_in(time).is_some() && plain(center).is_some() => {
            (plain(center), None)
        }
        // rtl_433. In any other name, `3m` is likelier the size of a dish.
        [.., center, rate] if center.ends_with('m') && rate.ends_with('k') => {
            let is_numbered = words[0].strip_prefix('g').and_then(plain).is_some();
            let is_mega = stem.contains(&center.to_uppercase());
            let is_tuning = |&hz: &f64| is_numbered || is_mega && hz >= LOWEST_RTL_HZ;
            (scaled(center).filter(is_tuning), scaled(rate))
        }
        _ => osmocom(&name).unwrap_or_else(|| (only_one(&words, "hz"), only_one(&words, "sps"))),
    };
    let time = time_in(&name);
    Claims {
        sample_rate_hz,
        center_hz,
        start: time.map(|(time, _)| time),
        zone_assumed: time.is_some_and(|(_, is_utc)| !is_utc),
    }
}

/// The frequency and the rate in `NAME-f1.420400e+09-s2.400000e+06-t20260131123456`.
fn osmocom(name: &str) -> Option<(Option<f64>, Option<f64>)> {
    let number = |mark: &str| {
        let mut words = name.split('-').skip(1).filter(|word| word.contains("e+"));
        words.find_map(|word| word.strip_prefix(mark)?.parse().ok().filter(|n: &f64| n.is_finite()))
    };
    Some((Some(number("f")?), Some(number("s")?)))
}

fn plain(word: &str) -> Option<f64> {
    word.parse().ok().filter(|_| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
}

/// A number that may end in k, m or g.
fn scaled(word: &str) -> Option<f64> {
    let prefixes = [("k", 3), ("m", 6), ("g", 9), ("", 0)];
    let (digits, power) =
        prefixes.iter().find_map(|&(prefix, power)| Some((word.strip_suffix(prefix)?, power)))?;
    plain(digits).and_then(|_| format!("{digits}e{power}").parse().ok())
}

/// The number with this unit. Of two, either might be meant.
fn only_one(words: &[&str], unit: &str) -> Option<f64> {
    let in_word = |word: &str| {
        let value = |part: &str| scaled(part.strip_suffix(unit)?);
        match word.strip_prefix('-').and_then(value) {
            Some(size) => vec![-size],
            // `1420-1421mhz` is a range.
            None if word.split('-').next().and_then(plain).is_some() => Vec::new(),
            None => word.split('-').filter_map(value).collect(),
        }
    };
    let mut values = words.iter().flat_map(|word| in_word(word));
    values.next().filter(|_| values.next().is_none())
}

/// The time in a name, taken as UTC, and whether it is sure to be.
fn time_in(name: &str) -> Option<(Timestamp, bool)> {
    let is_digit = |index: usize| name.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let starts = || (0..name.len()).filter(|&start| start == 0 || !is_digit(start - 1));
    let time_at = |start: usize, format: &str| {
        let text = name.get(start..)?;
        let time = BrokenDownTime::parse_prefix(format, text).ok()?.0.to_datetime().ok()?;
        // The parser forgives missing digits. Printing the time again shows whether all were there.
        let exact = time.strftime(&format.replace("%.f", "")).to_string().to_lowercase();
        let is_exact = text.starts_with(&exact) && !is_digit(start + exact.len());
        Offset::UTC.to_timestamp(time).ok().filter(|_| is_exact && time.year() >= 1970)
    };
    TIME_FORMATS.iter().find_map(|&(format, is_utc)| {
        Some((starts().find_map(|start| time_at(start, format))?, is_utc))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_common_recorders_are_understood() {
        let time = "2020-08-13T06:52:20Z".parse().ok();
        let later = "2020-08-13T06:52:20.25Z".parse().ok();
        let (center, rate) = (Some(1420.4e6), Some(2.4e6));
        for (name, center_hz, sample_rate_hz, start) in [
            ("gqrx_20200813_065220_1420400000_2400000_fc.raw", center, rate, time),
            ("SDRSharp_20200813_065220Z_1420405752Hz_IQ.wav", Some(1_420_405_752.0), None, time),
            ("HDSDR_20200813_065220Z_1420400kHz_RF.wav", center, None, time),
            ("20200813T065220Z_77500_HB9ODP_iq.wav", Some(77_500.0), None, time),
            ("baseband_1420400000Hz_06-52-20_13-08-2020.wav", center, None, time),
            ("2020-08-13_06-52-20_2400000SPS_1420400000Hz.s16", center, rate, time),
            ("2020-08-13_06-52-20-250_2400000SPS_1420400000Hz.f32", center, rate, later),
            ("my-sky-f1.420400e+09-s2.400000e+06-t20200813065220.cfile", center, rate, time),
            ("13-Aug-2020 065220.250 1420.400MHz.wav", center, None, later),
            ("sky.2020-08-13T06_52_20_250.wav", None, None, later),
            ("g001_433.92M_250k.cu8", Some(433.92e6), Some(250e3), None),
            ("door_433.92M_250k.cu8", Some(433.92e6), Some(250e3), None),
            ("dish_3m_250k.cu8", None, Some(250e3), None),
            ("dish_25m_250k.cu8", None, Some(250e3), None),
            ("sky 1420.4MHz 2.4Msps.cu8", center, rate, None),
            ("sky-1420.4MHz-2.4Msps.cu8", center, rate, None),
            ("sky_1420MHz_2MHz.cu8", None, None, None),
            ("sky_1420-1421MHz.cu8", None, None, None),
            ("scan_1420_2400000.cu8", None, None, None),
            ("scan_2020813_65220.cu8", None, None, None),
        ] {
            let claims = claims_in_name(Path::new(name));
            assert_eq!(claims, Claims { sample_rate_hz, center_hz, start, ..claims }, "{name}");
        }
    }
}
