//! Writing a result as the stock app does.

use std::path::Path;

use super::analysis::{Analysis, tag};
use crate::error::Result;
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::workunit::WorkUnit;
use crate::{files, text};

/// Validators expect a best Gaussian in every finished result, and this one stands for none.
const NO_GAUSSIAN: Signal = Signal {
    peak_power: 0.0,
    mean_power: 0.0,
    time_jd: 0.0,
    ra_hours: 0.0,
    dec_degrees: 0.0,
    frequency_hz: 0.0,
    detection_frequency_hz: 0.0,
    fft_len: 0,
    drift_hz_per_s: 0.0,
    detail: Detail::Gaussian {
        sigma: 0.0,
        chisqr: 0.0,
        null_chisqr: 0.0,
        max_power: 0.0,
        profile: Vec::new(),
    },
};

impl Analysis {
    /// The result file for the unit that was analysed. An overflow's ends after its last signal.
    pub fn to_result(&self, unit: &WorkUnit) -> String {
        let mut file = format!("<result>\n{}", unit.echo());
        for signal in &self.signals {
            file += &block(signal, false);
            if matches!(signal.kind(), Kind::Pulse | Kind::Gaussian) {
                file.push('\n');
            }
        }
        if !self.overflowed {
            for kind in Kind::ALL {
                match self.best.iter().find(|best| best.kind() == kind) {
                    Some(best) => file += &block(best, true),
                    None if kind == Kind::Gaussian => file += &block(&NO_GAUSSIAN, true),
                    None => {}
                }
            }
            file += "<setiathome_version>8.00</setiathome_version>\n</result>";
        }
        file
    }

    /// Writes [`to_result`](Self::to_result) to a file, which appears whole or not at all.
    pub fn save(&self, unit: &WorkUnit, path: impl AsRef<Path>) -> Result<()> {
        files::write(path.as_ref(), self.to_result(unit).as_bytes())
    }
}

/// The fields that are always 0 belong to the project's database.
fn block(signal: &Signal, best: bool) -> String {
    let mut fields = vec![
        ("peak_power", signal.peak_power),
        ("mean_power", signal.mean_power),
        ("time", signal.time_jd),
        ("ra", signal.ra_hours),
        ("decl", signal.dec_degrees),
        ("q_pix", 0.0),
    ];
    if let Detail::Autocorr { delay_s } = signal.detail {
        fields.push(("delay", delay_s));
    }
    fields.extend([
        ("freq", signal.frequency_hz),
        ("detection_freq", signal.detection_frequency_hz),
        ("barycentric_freq", 0.0),
        ("fft_len", signal.fft_len as f64),
        ("chirp_rate", signal.drift_hz_per_s),
        ("rfi_checked", 0.0),
        ("rfi_found", 0.0),
        ("reserved", 0.0),
    ]);
    let mut pot: &[u8] = &[];
    match signal.detail {
        Detail::Spike | Detail::Autocorr { .. } => {}
        Detail::Triplet { period_s } => fields.push(("period", period_s)),
        Detail::Pulse { period_s, snr, threshold, profile_len, ref profile } => {
            fields.extend([("period", period_s), ("snr", snr), ("thresh", threshold)]);
            fields.extend([("score", 0.0), ("len_prof", profile_len as f64)]);
            pot = profile;
        }
        Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, ref profile } => {
            fields.extend([("sigma", sigma), ("chisqr", chisqr), ("null_chisqr", null_chisqr)]);
            fields.extend([("score", 0.0), ("max_power", max_power)]);
            pot = profile;
        }
    }

    let line = |(name, value)| format!("  <{name}>{}</{name}>\n", text::real(value));
    let lines: String = fields.into_iter().map(line).collect();
    let pot = if pot.is_empty() { String::new() } else { text::csv_element("pot", 2, pot) };
    let tag = tag(signal.kind(), best);
    format!("<{tag}>\n{lines}{pot}</{tag}>\n")
}
