//! Units and signals in words, for a page or a terminal.

use crate::sah::result::ResultFile;
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::workunit::{Header, Pointing};
use crate::text::{counted, general};
use crate::units::{SECONDS_PER_DAY, UNIX_EPOCH_JD};

/// What a unit recorded, as labels and values.
pub fn observation(header: &Header) -> Vec<(&'static str, String)> {
    let Header { sample_count, sample_rate_hz, angle_range_degrees, .. } = *header;
    let [lowest_mhz, highest_mhz] = [0.0, sample_rate_hz].map(|hz| (header.lowest_hz() + hz) / 1e6);
    let beam = general(header.beam_in_band_degrees(), 3);
    let mut facts = vec![
        ("Telescope", header.receiver.clone()),
        ("Recording", header.tape.clone()),
        ("Date", date(header.start_jd)),
        ("Sky position", sky_position(header.track[0])),
        ("Angle range", format!("{angle_range_degrees:.4}°, with a beam of {beam}°")),
        ("Frequency", format!("{lowest_mhz:.6} to {highest_mhz:.6} MHz")),
        (
            "Length",
            format!("{:.1} s at {} samples/s", header.duration_s(), general(sample_rate_hz, 7)),
        ),
        ("Samples", format!("{sample_count} complex, {} bits each", header.depth.bits())),
    ];
    facts.retain(|(_, value)| !value.is_empty());
    facts
}

/// How many signals of each kind a result reports, and how it ends.
pub fn counts(result: &ResultFile) -> String {
    let counts = Kind::ALL.map(|kind| counted(result.count(kind), noun(kind)));
    let ending = if result.overflowed() {
        " The search overflowed: it ended early, at the unit's limit on signals."
    } else if result.is_cut_off() {
        " The file is cut off: it has no </result>."
    } else {
        ""
    };
    format!("Reported: {}.{ending}", counts.join(", "))
}

/// Noise reaches this significance in one search in a thousand.
pub const CONVINCING: f64 = 3.0;
/// The candidates that a verdict names.
pub const NAMED: usize = 3;

/// The term that every table of candidates explains.
pub const SIGNIFICANCE: (&str, &str) = (
    "Significance",
    "How unlikely noise is to give it anywhere in this search. At 0, noise gives one as good in \
     every search; at 3, in one search in a thousand; at 6, in one in a million.",
);

/// Whether a search found anything. The `worthy` candidates are convincing and have no flag.
pub fn answer(worthy: usize, all: usize) -> String {
    match (worthy, all) {
        (0, 0) => "Nothing was found.".into(),
        (0, _) => "Nothing here stands out: each candidate is flagged, or as weak as those of noise.".into(),
        (1, _) => "One candidate deserves a second look: it is too strong for noise, and has no sign of being local.".into(),
        _ => format!("{worthy} candidates deserve a second look: they are too strong for noise, and have no sign of being local."),
    }
}

/// A significance in words.
pub fn odds(significance: f64) -> String {
    match significance {
        ..1.0 => "noise often gives as much".into(),
        9.0.. => "far beyond what noise gives".into(),
        _ => {
            format!(
                "noise gives as much at most once in {} searches",
                10u32.pow(significance as u32)
            )
        }
    }
}

/// The name of a kind of signal within a sentence.
pub fn noun(kind: Kind) -> &'static str {
    ["spike", "autocorrelation", "Gaussian", "pulse", "triplet"][kind as usize]
}

/// What a kind of signal is.
pub fn meaning(kind: Kind) -> &'static str {
    match kind {
        Kind::Spike => "One frequency that stands far above the rest, in one spectrum.",
        Kind::Autocorr => {
            "An autocorrelation: a waveform that repeats after a delay, as an echo does."
        }
        Kind::Gaussian => {
            "Power that rises and falls as the telescope's beam crosses a point in the sky."
        }
        Kind::Pulse => "A train of evenly spaced bursts, found by folding at their period.",
        Kind::Triplet => "Three evenly spaced bursts at one frequency.",
    }
}

/// A Julian date, to the second.
pub fn date(jd: f64) -> String {
    match jiff::Timestamp::from_second(((jd - UNIX_EPOCH_JD) * SECONDS_PER_DAY).round() as i64) {
        Ok(time) if jd > 0.0 => time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        _ => format!("Julian date {jd}"),
    }
}

fn sky_position(Pointing { ra_hours, dec_degrees, .. }: Pointing) -> String {
    let sixtieths = |seconds: u64| (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let (h, m, s) = sixtieths((ra_hours.rem_euclid(24.0) * 3600.0).round() as u64 % 86_400);
    let (d, minutes, seconds) = sixtieths((dec_degrees.abs() * 3600.0).round() as u64);
    let sign = if dec_degrees < 0.0 { '-' } else { '+' };
    format!("RA {h:02}h{m:02}m{s:02}s, Dec {sign}{d:02}°{minutes:02}′{seconds:02}″")
}

/// What only this kind of signal has.
pub fn details(signal: &Signal) -> String {
    match signal.detail {
        Detail::Spike => String::new(),
        Detail::Autocorr { delay_s } => format!("delay {} s", general(delay_s, 5)),
        Detail::Gaussian { chisqr, null_chisqr, .. } => {
            format!("χ² {chisqr:.3}, flat χ² {null_chisqr:.3}")
        }
        Detail::Pulse { period_s, snr, .. } => {
            format!("period {} s, SNR {snr:.2}", general(period_s, 5))
        }
        Detail::Triplet { period_s } => format!("period {} s", general(period_s, 5)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_julian_day_starts_at_noon() {
        assert_eq!(date(2_451_545.0), "2000-01-01 12:00:00 UTC");
        assert_eq!(date(1e8), "Julian date 100000000");
    }

    #[test]
    fn seconds_carry_and_a_small_southern_declination_keeps_its_sign() {
        let pointing = Pointing { time_jd: 0.0, ra_hours: 5.999_99, dec_degrees: -0.5 };
        assert_eq!(sky_position(pointing), "RA 06h00m00s, Dec -00°30′00″");
    }
}
