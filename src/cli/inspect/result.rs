//! What a result found.

use serde_json::json;

use super::Inspect;
use super::header::{observation, observation_json};
use crate::batch::name_of;
use crate::cli::output;
use crate::cli::table::Table;
use crate::error::{ErrorKind, Result};
use crate::report::words;
use crate::sah::result::{Entry, ResultFile, SignalTable};
use crate::sah::workunit::Header;

fn header(result: &ResultFile) -> Option<Header> {
    result.header().inspect_err(|cause| tracing::warn!("warning: {cause}")).ok()
}

pub fn json(result: &ResultFile) -> serde_json::Value {
    json!({
        "type": "result",
        "observation": header(result).as_ref().map(observation_json),
        "overflowed": result.overflowed(),
        "signals": Vec::from_iter(result.found()),
    })
}

pub fn show(result: &ResultFile, flags: &Inspect) -> Result<()> {
    let header = header(result);
    if flags.csv {
        let mut csv = Vec::new();
        SignalTable::new(&mut csv)
            .add(&name_of(&flags.file).to_string_lossy(), result)
            .map_err(|cause| ErrorKind::Write.because(cause))?;
        output::say(String::from_utf8_lossy(&csv).trim_end());
    } else {
        if let Some(header) = &header {
            output::say(format_args!("{}\n", observation(header, None)));
        }
        let time = |time_jd: f64| match &header {
            Some(header) => format!("{:.2} s", header.seconds_to(time_jd)),
            None => words::date(time_jd),
        };
        let row = |Entry { signal, best, .. }: &Entry| {
            vec![
                format!("{}{}", if *best { "best " } else { "" }, signal.kind()),
                format!("{:.3}", signal.peak_power),
                time(signal.time_jd),
                format!("{:.3} Hz", signal.detection_frequency_hz),
                format!("{:+.4} Hz/s", signal.drift_hz_per_s),
                signal.fft_len.to_string(),
                words::details(signal),
            ]
        };
        let headings = ["Signal", ">Power", ">Time", ">Frequency", ">Drift", ">FFT length", ""];
        let table = Table::new(&headings, result.found().map(row));
        output::say(format_args!("{table}\n\n{}", words::counts(result)));
    }
    Ok(())
}
