//! `waterhole pulses`

use std::path::PathBuf;

use super::masks::MaskFlags;
use super::recording::{PartFlags, RecordingFlags};
use super::share::ShareFlags;
use super::{Status, quantity};
use crate::dispersed::{FALSE_ALARMS, MOST_DM, MOST_KNOWN_PERIODS, Settings, TIMES_S};
use crate::error;
use crate::math::Span;
use crate::pulses::{self, PulseInjection, Scope, Target};
use crate::sky::{Pulsar, Site};
use crate::survey::{Folder, Request};

/// Search recordings for dispersed pulses, single and repeating
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole pulses sky.cu8 -o found/ --sample-rate 2.4M --center-frequency 408M --dm 0:100 --period 0.5:2
  waterhole pulses crab.sigmf-meta -o found/ --dm 56.77 --resolution 0.42us
  waterhole pulses night*.fil -o found/ --par B0329+54.par --site 52.81,6.40
  waterhole pulses burst.fil -o found/ --dm 0:1000
  waterhole pulses sky.0000.raw -o check/ --dm -200:200 --inject

Run the same command again to resume an interrupted search.")]
pub struct Pulses {
    #[command(flatten)]
    share: ShareFlags,
    #[command(flatten)]
    survey: PulseFlags,
}

impl Pulses {
    pub(super) fn run(self) -> error::Result<Status> {
        self.share.run::<pulses::Pulses>(self.survey.request()?)
    }
}

#[derive(clap::Args)]
pub struct PulseFlags {
    /// Voltages (GUPPI RAW, SigMF, WAV, bare I/Q and more), filterbanks or SIGPROC time series
    #[arg(required = true, value_name = "RECORDING")]
    inputs: Vec<PathBuf>,
    /// The folder for candidates.json, candidates.csv and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The dispersion measures in pc/cm³, such as 0:1000, -800:800 or 26.76
    #[arg(long, value_name = "LOW:HIGH", allow_hyphen_values = true, value_parser = dms)]
    #[arg(required_unless_present = "par")]
    dm: Option<Span>,
    /// Also fold at these periods, such as 0.5:2 or 30ms:40ms
    #[arg(long, value_name = "LOW:HIGH", value_parser = periods)]
    period: Option<Span>,
    /// Fold the pulsar of this ephemeris through all the recordings together, at its DM
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dm", "period"])]
    par: Option<PathBuf>,
    /// Where the telescope stands, in degrees north and east, or its name [default: as the header says]
    #[arg(long, value_name = "LAT,LON[,HEIGHT]", allow_hyphen_values = true, requires = "par")]
    site: Option<Site>,
    /// The finest bins are the longest within this, such as 1ms or 0.4us
    #[arg(long, value_name = "TIME", default_value = "64us", value_parser = time)]
    resolution: f64,
    /// The widest single pulse
    #[arg(long, value_name = "TIME", default_value = "0.1", value_parser = time)]
    max_width: f64,
    /// Slower changes of power are taken for the receiver's [default: twice the longest period, and at least 2 s]
    #[arg(long, value_name = "TIME", value_parser = time)]
    baseline: Option<f64>,
    /// The most single pulses, and the most folds, that noise alone may give on average
    #[arg(long, value_name = "N", default_value_t = 0.1)]
    #[arg(value_parser = |text: &str| quantity::number(text, FALSE_ALARMS))]
    false_alarms: f64,
    /// Keep bursts that light the whole band at once, which are otherwise taken out as radar or sparks
    #[arg(long)]
    no_blank: bool,
    /// Mask no bad channels, remove no hum, and apply no zero-DM filter
    #[arg(long)]
    no_excision: bool,
    /// The periods of known interference beside the mains, such as 1,12.04,2.5ms. Their folds are flagged
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = time)]
    known_periods: Vec<f64>,
    #[command(flatten)]
    masks: MaskFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    part: PartFlags,
    #[command(flatten)]
    injection: PulseInjectionFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring the sensitivity")]
struct PulseInjectionFlags {
    /// Plant dispersed pulses in the data, and report which come back
    #[arg(long)]
    inject: bool,
    /// The pulses at each S/N and width
    #[arg(long, value_name = "N", requires = "inject", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    inject_count: u16,
    /// Their S/N in a box of just their width, at just their DM
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(default_value = "6,8,10,15,30", value_parser = |text: &str| quantity::number(text, 0.1..=1e6))]
    inject_strengths: Vec<f64>,
    /// Their widths [default: 4, 64 and 1024 of the finest bins, as far as they fit]
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',', value_parser = time)]
    inject_widths: Option<Vec<f64>>,
}

/// `0.001`, `1ms` or `1000 us`.
fn time(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let units = [("ns", -9), ("us", -6), ("µs", -6), ("μs", -6), ("ms", -3), ("s", 0)];
    let with_unit = units.iter().find_map(|(unit, power)| Some((text.strip_suffix(unit)?, *power)));
    let (number, power) = with_unit.unwrap_or((text, 0));
    let value_s =
        quantity::number(number, 0.0..=f64::MAX).ok().map(|number| number / 10f64.powi(-power));
    let value_s = value_s.filter(|value_s| TIMES_S.contains(value_s));
    value_s.ok_or_else(|| {
        format!("not a time from 1ns to {}s, such as 0.5, 1ms or 0.4us", TIMES_S.end())
    })
}

/// `LOW:HIGH`, or one value for both.
fn range(text: &str, parse: impl Fn(&str) -> Result<f64, String>) -> Result<Span, String> {
    let (low, high) = text.split_once(':').unwrap_or((text, text));
    let span = Span { low: parse(low)?, high: parse(high)? };
    if span.width() >= 0.0 { Ok(span) } else { Err("the first value must be the lower".into()) }
}

fn dms(text: &str) -> Result<Span, String> {
    // Adding 0 turns -0 into 0.
    range(text, |text| quantity::number(text, -MOST_DM..=MOST_DM).map(|dm| dm + 0.0))
}

fn periods(text: &str) -> Result<Span, String> {
    range(text, time)
}

impl PulseFlags {
    pub fn request(self) -> error::Result<Request<pulses::Settings>> {
        if self.known_periods.len() > MOST_KNOWN_PERIODS {
            return Err(error::ErrorKind::Input
                .because(format_args!("--known-periods takes up to {MOST_KNOWN_PERIODS}")));
        }
        let pulsar = self.par.as_deref().map(Pulsar::read).transpose()?;
        let usual = match &pulsar {
            Some(pulsar) => Settings::for_pulsar(pulsar.dm, pulsar.period_s()),
            None => Settings {
                baseline_s: Settings::baseline_for(
                    self.period.map_or(0.0, |periods_s| periods_s.high),
                ),
                ..Settings::new(self.dm.expect("it is required without --par"))
            },
        };
        let search = Settings {
            period_s: self.period,
            resolution_s: self.resolution,
            max_width_s: self.max_width,
            baseline_s: self.baseline.unwrap_or(usual.baseline_s),
            false_alarms: self.false_alarms,
            blank: !self.no_blank,
            masks_hz: self.masks.bands_hz()?,
            excise: !self.no_excision,
            known_periods_s: self.known_periods,
            ..usual
        };
        let PulseInjectionFlags { inject, inject_count, inject_strengths, inject_widths } =
            self.injection;
        let injection = PulseInjection {
            count: inject_count.into(),
            snrs: inject_strengths,
            widths_s: inject_widths,
        };
        let scope = Scope { known_pulsar: pulsar.map(|pulsar| Target { pulsar, site: self.site }) };
        let settings = pulses::Settings { search, injection: inject.then_some(injection), scope };
        Ok(Request {
            hints: self.recording.hints(),
            choices: self.part.choices(),
            ..Request::new(self.inputs, settings, Folder::new(self.output))
        })
    }
}
