//! What recording programs write into a file's name.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// The facts in a name. A bare number counts only where a known program puts one.
#[derive(Debug, Default, PartialEq)]
pub struct Clues {
    pub sample_rate_hz: Option<f64>,
    pub center_hz: Option<f64>,
    pub start: Option<Timestamp>,
}

impl Clues {
    pub fn in_name(path: &Path) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let words: Vec<&str> = name.split(['_', ' ']).collect();
        let (center_hz, sample_rate_hz) = match words[..] {
            ["gqrx", _, _, center, rate, "fc"] => (plain(center), plain(rate)),
            // KiwiSDR's recorder
            [time, center, .., "iq"] if time_of(time).is_some() && plain(center).is_some() => {
                (plain(center), None)
            }
            // rtl_433
            [.., center, rate] if center.ends_with('m') && rate.ends_with('k') => {
                (scaled(center), scaled(rate))
            }
            _ => (only_one(&words, "hz"), only_one(&words, "sps")),
        };
        let joined = words.windows(2).map(|pair| pair.join("t"));
        let start = words.iter().map(|&word| word.to_owned()).chain(joined).find_map(time_of);
        Self { sample_rate_hz, center_hz, start }
    }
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
    let mut values = words.iter().filter_map(|word| scaled(word.strip_suffix(unit)?));
    values.next().filter(|_| values.next().is_none())
}

/// `20200813t065220`, with or without a `z`, taken as UTC.
fn time_of(word: impl AsRef<str>) -> Option<Timestamp> {
    let digits = Some(word.as_ref().trim_end_matches('z')).filter(|digits| digits.len() == 15)?;
    Offset::UTC.to_timestamp(DateTime::strptime("%Y%m%dt%H%M%S", digits).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_common_recorders_are_understood() {
        let time = "2020-08-13T06:52:20Z".parse().ok();
        for (name, center_hz, sample_rate_hz, start) in [
            ("gqrx_20200813_065220_1420000000_2400000_fc.raw", Some(1.42e9), Some(2.4e6), time),
            ("SDRSharp_20200813_065220Z_1420405752Hz_IQ.wav", Some(1_420_405_752.0), None, time),
            ("20200813T065220Z_77500_HB9ODP_iq.wav", Some(77_500.0), None, time),
            ("g001_433.92M_250k.cu8", Some(433.92e6), Some(250e3), None),
            ("sky 1420.4MHz 2.4Msps.cu8", Some(1420.4e6), Some(2.4e6), None),
            ("sky_1420MHz_2MHz.cu8", None, None, None),
            ("scan_1420_2400000.cu8", None, None, None),
        ] {
            let clues = Clues { sample_rate_hz, center_hz, start };
            assert_eq!(Clues::in_name(Path::new(name)), clues, "{name}");
        }
    }
}
