//! The stock app's words, which validators and volunteers' scripts look for.

use super::flags::Verbosity;
use super::log;
use crate::boinc::app::{Finished, Task};
use crate::error::{Error, ErrorKind};
use crate::multibeam::exact::Finding;
use crate::sah::signal::{Detail, Kind};
use crate::text::general;

const OURS: &str = concat!("waterhole ", env!("CARGO_PKG_VERSION"));

/// An exit code with its message.
#[derive(Clone, Copy)]
pub struct Failure(pub i32, pub &'static str);

impl Failure {
    pub const CANNOT_CREATE: Self = Self(-1, "Can't create file -- disk full?");
    pub const CANNOT_OPEN: Self = Self(-5, "Can't open file");

    pub fn of(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Write => Self(-3, "Can't write to file -- disk full?"),
            ErrorKind::Read => Self::CANNOT_OPEN,
            ErrorKind::Header => Self(-6, "Bad workunit header"),
            ErrorKind::Payload | ErrorKind::Input => Self(-7, "Garbled encoded workunit"),
            ErrorKind::TooOld => Self(-112, "This job is for an earlier version"),
            _ => Self(-112, "Unknown error"),
        }
    }

    pub fn log(self, detail: impl std::fmt::Display) {
        log::line(format_args!("SETI@home error {} {}\n{}", self.0, self.1, log::plain(detail)));
    }
}

pub fn version() -> String {
    format!("{OURS}\nSETI@home client.\nVersion: 8.00")
}

pub fn log_banner() {
    log::line(format_args!("setiathome_v8 8.00 {OURS}"));
}

pub fn log_start(task: &Task) {
    log::line(format_args!("Searching on {}", log::plain(&task.analyser)));
    match task.resumed_at() {
        Some(fraction) => log_restart(fraction),
        None => log::line(format_args!(
            "\nWork Unit Info:\n...............\nWU true angle range is :  {:.6}",
            task.job.setup.angle_range
        )),
    }
}

pub fn log_restart(fraction: f64) {
    log::line(format_args!("Restarted at {:.2} percent.", 100.0 * fraction));
}

/// Signals are listed only here, so that no restart doubles one.
pub fn log_end(Finished { analysis, tally, flops, summary }: &Finished, verbosity: Verbosity) {
    let listing = verbosity >= Verbosity::Signals;
    for finding in tally.reported.iter().filter(|_| listing) {
        log::line(format_args!("{}: {}", finding.site.kind.title(), describe(finding)));
    }
    if analysis.overflowed {
        log::line("SETI@Home Informational message -9 result_overflow");
        log::line("NOTE: The number of results detected equals the storage space allocated.");
    } else if listing {
        log::line("");
        for best in tally.best.0.iter().flatten() {
            log::line(format_args!("Best {}: {}", best.site.kind, describe(best)));
        }
    }
    log::line(format_args!("\nFlopcounter: {flops:.6}\n"));
    for kind in [Kind::Spike, Kind::Autocorr, Kind::Pulse, Kind::Triplet, Kind::Gaussian] {
        let label = format!("{} count:", kind.title());
        log::line(format_args!("{label:<15} {}", analysis.count(kind)));
    }
    let early = if analysis.overflowed {
        " That is the unit's limit, so the search ended early."
    } else {
        ""
    };
    log::line(log::plain(summary.sentence() + early));
}

pub fn log_finish(code: i32) {
    let (time, pid) = (jiff::Timestamp::now().strftime("%H:%M:%S"), std::process::id());
    log::line(format_args!("{time} ({pid}): called boinc_finish({code})"));
}

fn describe(Finding { signal, score, offset_s, .. }: &Finding) -> String {
    let field = |name, value, digits| format!("{name}={}", general(value, digits));
    let (peak, time) = (field("peak", signal.peak_power, 7), field("time", *offset_s, 4));
    let frequency = field("d_freq", signal.detection_frequency_hz, 12);
    let score = |digits| field("score", f64::from(*score), digits);
    let particular = match signal.detail {
        Detail::Spike => vec![time, frequency],
        Detail::Autocorr { delay_s } => vec![time, field("delay", delay_s, 5), frequency],
        Detail::Triplet { period_s } => vec![time, field("period", period_s, 4), frequency],
        Detail::Pulse { period_s, .. } => {
            vec![time, field("period", period_s, 4), frequency, score(4)]
        }
        Detail::Gaussian { chisqr, null_chisqr, .. } => vec![
            field("mean", signal.mean_power, 7),
            field("ChiSq", chisqr, 7),
            time,
            format!("{frequency},\n\t{}", score(7)),
            field("null_hyp", null_chisqr, 7),
        ],
    };
    let chirp = field("chirp", signal.drift_hz_per_s, 5);
    let length = match signal.fft_len {
        length if length > 1024 => format!("{}k", length / 1024),
        length => format!("{length} "),
    };
    format!("{peak}, {}, {chirp}, fft_len={length}", particular.join(", "))
}
