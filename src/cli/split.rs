//! `waterhole split`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use super::recording::{self, PartFlags, RecordingFlags};
use super::{Status, output};
use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::Options;
use crate::narrowband::split::{self, UnitFormat};
use crate::recording::Recording;
use crate::sah::workunit::Depth;
use crate::text::{counted, printable};

/// Cut a recording into work units
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole split scan.0000.raw -o units/ --channels 0-3
  waterhole split sky.cu8 -o units/ --sample-rate 2.4M --center-frequency 1420.4M")]
pub struct Split {
    /// GUPPI RAW, SigMF, WAV, or bare I/Q samples
    #[arg(value_name = "RECORDING")]
    input: PathBuf,
    /// The folder for the units
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The bits in a stored sample, I and Q together: 2, 4 or 8
    #[arg(long, value_name = "N", default_value = "4", value_parser = depth)]
    bits: Depth,
    /// The fastest drift that the units ask to be searched at
    #[arg(long, value_name = "HZ_PER_S", value_parser = recording::max_drift)]
    #[arg(default_value_t = 100.0)]
    max_drift: f64,
    /// The most threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    part: PartFlags,
}

/// The stock app cannot read 16 bits.
fn depth(text: &str) -> std::result::Result<Depth, &'static str> {
    let depth = text.parse().ok().and_then(Depth::from_bits);
    depth.filter(|&depth| depth != Depth::Sixteen).ok_or("not 2, 4 or 8")
}

impl Split {
    pub(super) fn run(self) -> Result<Status> {
        let start = Instant::now();
        let recording = Recording::open(&self.input, &self.recording.hints())?;
        let split = split::Split::new(recording, &self.part.choices())?;
        recording::introduce(split.facts(), split.warnings());
        let format = UnitFormat { depth: self.bits, max_drift_hz_per_s: self.max_drift };

        let pool = Options { threads: self.threads, ..Options::default() }.pool()?;
        let (units, folder) = (split.unit_count(), &self.output);
        let bar = output::progress_bar(units as u64);
        let silent = pool.install(|| split.write(format, folder, &|| bar.inc(1)));
        bar.finish_and_clear();
        let silent = silent?;
        match silent {
            0 => {}
            _ if silent < units => {
                recording::warn([&format!("left out {}", counted(silent, "silent unit"))]);
            }
            _ => return Err(ErrorKind::Input.because("every sample is zero").in_file(&self.input)),
        }
        output::say(format_args!(
            "\nWrote {} to {} in {:.1} s.",
            counted(units - silent, "unit"),
            printable(&folder.to_string_lossy()),
            start.elapsed().as_secs_f64()
        ));
        output::say(
            "A work unit's search stops at 30 signals, so one carrier can hide all the rest. To have \
             volunteers search a recording in full, use `waterhole boinc survey`.",
        );
        Ok(Status::Success)
    }
}
