//! The flags that describe a recording and choose a part of it, shared by the subcommands.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::table::Table;
use super::{output, quantity};
use crate::math::Span;
use crate::recording::{BareFormat, Choices, Hints, Ifs, Motion, Position, Samples};
use crate::text::printable;

#[derive(clap::Args)]
#[command(next_help_heading = "What a recording lacks, or has wrong")]
pub struct RecordingFlags {
    /// The type of the samples in a file with no header [default: by its suffix]
    #[arg(long, value_enum)]
    format: Option<BareFormat>,
    /// What the four IFs of a filterbank are [default: as its samples show]
    #[arg(long, value_enum)]
    ifs: Option<Ifs>,
    /// Samples a second, such as 2400000 or 2.4M
    #[arg(long, value_name = "HZ", value_parser = quantity::hertz)]
    sample_rate: Option<f64>,
    /// The sky frequency in the middle of the band, such as 1420.4M
    #[arg(long, value_name = "HZ", value_parser = quantity::hertz)]
    center_frequency: Option<f64>,
    /// The time of the first sample, such as 2026-01-31T23:59:00Z
    #[arg(long, value_name = "TIME", value_parser = start_time)]
    start_time: Option<StartTime>,
    /// The right ascension at the first sample, such as 12.51 or 12:30:36
    #[arg(long, value_name = "HOURS", requires = "dec")]
    #[arg(value_parser = |text: &str| quantity::angle(text, 0.0..=24.0))]
    ra: Option<f64>,
    /// The declination, such as -12.51 or -12:30:36
    #[arg(long, value_name = "DEGREES", requires = "ra", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::angle(text, -90.0..=90.0))]
    dec: Option<f64>,
    /// The beam's width at half power
    #[arg(long, value_name = "DEGREES")]
    #[arg(value_parser = |text: &str| quantity::number(text, 1e-6..=360.0))]
    beam_width: Option<f64>,
    /// How the telescope moved [default: tracking]
    #[arg(long, value_enum)]
    motion: Option<Motion>,
    /// How to take channels of real numbers
    #[arg(long, value_enum)]
    samples: Option<Samples>,
    /// The spectrum is mirrored: I and Q are exchanged, or the oscillator lies above the band
    #[arg(long)]
    mirror: bool,
    /// 2-bit GUPPI samples fill each byte from the bottom up
    #[arg(long)]
    low_bits_first: bool,
    /// The fine channels in each coarse channel of a filterbank, or 1 if it has none [default: by its header, or measured]
    #[arg(long, value_name = "CHANNELS", value_parser = clap::value_parser!(u32).range(1..))]
    coarse_width: Option<u32>,
    /// Use the whole spectra of a SIGPROC, PSRFITS or PRESTO file that is cut off
    #[arg(long)]
    allow_cut_off: bool,
    /// The two channels of a SigMF, WAV or bare file are two polarisations of one band
    #[arg(long, alias = "dual-polarization")]
    dual_polarisation: bool,
    /// First check the samples of a SigMF recording against its SHA-512
    #[arg(long)]
    verify: bool,
}

#[derive(Clone, Copy)]
struct StartTime {
    time: Timestamp,
    zone_assumed: bool,
}

fn start_time(text: &str) -> Result<StartTime, String> {
    Ok(StartTime { time: quantity::time(text)?, zone_assumed: text.parse::<Timestamp>().is_err() })
}

impl RecordingFlags {
    pub fn hints(&self) -> Hints {
        let position = |(ra_hours, dec_degrees)| Position { ra_hours, dec_degrees };
        Hints {
            format: self.format,
            samples: self.samples,
            sample_rate_hz: self.sample_rate,
            center_hz: self.center_frequency,
            ifs: self.ifs,
            start: self.start_time.map(|start| start.time),
            zone_assumed: self.start_time.is_some_and(|start| start.zone_assumed),
            position: self.ra.zip(self.dec).map(position),
            beam_width_degrees: self.beam_width,
            motion: self.motion,
            mirror: self.mirror,
            low_bits_first: self.low_bits_first,
            coarse_width: self.coarse_width.map(|width| width as usize),
            allow_cut_off: self.allow_cut_off,
            dual_polarisation: self.dual_polarisation,
            verify: self.verify,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The part to use")]
pub struct PartFlags {
    /// Channels by their place in the file, such as 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = quantity::indices)]
    channels: Vec<RangeInclusive<usize>>,
    /// Polarisations: 0, 1 or 0,1
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = quantity::indices)]
    #[arg(alias = "polarizations")]
    polarisations: Vec<RangeInclusive<usize>>,
    /// Sky frequencies, such as 1420.3M:1420.5M
    #[arg(long, value_name = "LOW:HIGH", allow_hyphen_values = true)]
    #[arg(value_parser = quantity::hertz_span)]
    frequency_span: Option<Span>,
    /// Seconds from the first sample, such as 60:180
    #[arg(long, value_name = "FROM:TO", value_parser = quantity::seconds_span)]
    time_span: Option<Span>,
    /// The samples in a unit, a power of two [default: 1048576, or what the recording allows]
    #[arg(long, value_name = "N", value_parser = quantity::unit_samples)]
    unit_samples: Option<usize>,
}

impl PartFlags {
    pub fn choices(&self) -> Choices {
        Choices {
            channels: self.channels.clone(),
            polarisations: self.polarisations.clone(),
            frequencies_hz: self.frequency_span.unwrap_or(Span::ALL),
            times_s: self.time_span.unwrap_or(Span::ALL),
            unit_samples: self.unit_samples,
        }
    }
}

pub fn max_drift(text: &str) -> Result<f64, String> {
    quantity::number(text, crate::narrowband::MAX_DRIFTS_HZ_PER_S)
}

/// Prints what was read and what was assumed.
pub fn introduce<'a>(
    facts: Vec<(&'static str, String)>,
    warnings: impl IntoIterator<Item = &'a String>,
) {
    output::say(Table::of_facts(facts));
    warn(warnings);
}

pub fn warn<'a>(warnings: impl IntoIterator<Item = &'a String>) {
    for warning in warnings {
        output::note(format_args!("warning: {}", printable(warning)));
    }
}
