//! One single pulse or one fold, as the user sees it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::dispersed::{Diagnostics, Dispersion};
use crate::math::Span;
use crate::report::html::Cell;
use crate::report::plot::Symbol;
use crate::survey::listing::{self, Column, Field, Row, words};
use crate::text::{general, spreadsheet_text};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PulseKind {
    DispersedPulse,
    Fold,
}

impl PulseKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::DispersedPulse => "dispersed_pulse",
            Self::Fold => "fold",
        }
    }
}

impl From<PulseKind> for Symbol {
    fn from(kind: PulseKind) -> Self {
        match kind {
            PulseKind::DispersedPulse => Self { name: "spike", title: "Single pulse" },
            PulseKind::Fold => Self { name: "gaussian", title: "Fold" },
        }
    }
}

/// A reason to doubt that a candidate comes from the sky.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Flag {
    Undispersed,
    Negative,
    Narrowband,
    Brief,
    Mains,
    KnownPeriod,
    Injected,
}

impl From<Flag> for &str {
    fn from(flag: Flag) -> Self {
        listing::Flag::name(flag)
    }
}

impl listing::Flag for Flag {
    fn name(self) -> &'static str {
        match self {
            Self::Undispersed => "undispersed",
            Self::Negative => "negative",
            Self::Narrowband => "narrowband",
            Self::Brief => "brief",
            Self::Mains => "mains",
            Self::KnownPeriod => "known_period",
            Self::Injected => "injected",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::Undispersed => {
                "It shows no delay across the band, as interference does not. A fold has this flag only if \
                 a pulsar's delay would have shown."
            }
            Self::Negative => "Its DM is negative, which nature does not make.",
            Self::Narrowband => {
                "It lies in a small part of the band, and is not dispersed within that part."
            }
            Self::Brief => {
                "The fold comes from an eighth of the recording or less, and is not dispersed."
            }
            Self::Mains => {
                "Its period is a harmonic or a multiple of that of the mains, at 50 or 60 Hz."
            }
            Self::KnownPeriod => {
                "Its period is a harmonic or a multiple of one in --known-periods."
            }
            Self::Injected => "It was planted by --inject, to measure the sensitivity.",
        }
    }
}

/// One single pulse, or one fold.
#[derive(Serialize)]
pub struct PulseCandidate {
    pub rank: usize,
    pub recording: String,
    pub kind: PulseKind,
    /// When its middle, or that of a fold's first peak, passes `frequency_hz`.
    pub time_s: f64,
    /// `time_s` as an MJD, if the recording's start is known: in UTC or at the barycentre, as the recording
    /// has it. The day and its fraction are apart, since one f64 would hold only microseconds.
    pub mjd_day: Option<i64>,
    pub mjd_fraction: Option<f64>,
    /// The top of the band.
    pub frequency_hz: f64,
    pub dm: f64,
    pub width_s: f64,
    pub snr: f64,
    pub period_s: Option<f64>,
    /// −log₁₀ of the number as good that noise gives in the whole survey.
    pub significance: f64,
    pub flags: BTreeSet<Flag>,
    /// For a single pulse, the boxcars near it that pass.
    pub members: Option<usize>,
    /// For a single pulse of a pulsar, the rank of its fold.
    pub fold: Option<usize>,
    /// For a fold, the number of single pulses that follow it.
    pub pulses: Option<usize>,
    /// For a single pulse that was found in a quarter of the band, that quarter.
    pub band_hz: Option<Span>,
    /// For a fold, one standard deviation of its period, and of its DM if the band tells anything of that.
    pub period_error_s: Option<f64>,
    pub dm_error: Option<f64>,
    /// For a fold, what the band shows of its DM.
    pub dispersion: Option<Dispersion>,
    /// For a fold, the period and the DM that fit best, if they clearly lie outside those that were asked for.
    pub best_period_s: Option<f64>,
    pub best_dm: Option<f64>,
    /// For a fold, the periods of the weaker folds that are the same signal again.
    pub harmonics_s: Vec<f64>,
    /// For a fold, the profile of each sub-band, from the highest down.
    #[serde(skip)]
    pub by_frequency: Vec<Vec<f32>>,
    #[serde(skip)]
    pub diagnostics: Option<Diagnostics>,
    /// The length of a bin of its plots.
    #[serde(skip)]
    pub bin_s: f64,
    /// The number of its segment among those of the survey.
    #[serde(skip)]
    pub segment: usize,
}

impl PulseCandidate {
    /// The candidate's kind, its time or period, its DM and its S/N.
    pub fn one_line(&self) -> String {
        let Self { time_s, dm, snr, .. } = self;
        let measured_dm = match (self.dispersion, self.dm_error) {
            (Some(Dispersion::Unknown), _) => "DM not measurable".into(),
            (_, Some(error)) => format!("DM {}", with_error(*dm, error)),
            _ => format!("DM {dm:.2}"),
        };
        match self.period_s {
            Some(period_s) => {
                format!(
                    "Fold with a period of {} s, {measured_dm}, S/N {snr:.1}",
                    general(period_s, 8)
                )
            }
            None => format!("Pulse at {time_s:.6} s, DM {dm:.2}, S/N {snr:.1}"),
        }
    }
}

/// A value and its error, both to the second digit of the error.
pub fn with_error(value: f64, error: f64) -> String {
    let decimals = (1.0 - libm::log10(error).floor()).clamp(0.0, 15.0) as usize;
    format!("{value:.decimals$} ± {error:.decimals$}")
}

impl Row for PulseCandidate {
    type Flag = Flag;
    const RANGED: &str = "DM";
    const TERMS: &[(&str, &str)] = &[
        ("Time", "When it passes the top of the band, from the recording's first sample."),
        (
            "DM",
            "The dispersion measure, in pc/cm³: how much plasma it crossed, which sets that delay. A \
         source on the Earth has 0.",
        ),
        ("S/N", "By how many standard deviations its power lies above the noise."),
    ];

    fn fields() -> Vec<Field<Self>> {
        vec![
            ("rank", |c| c.rank.to_string()),
            ("recording", |c| spreadsheet_text(&c.recording)),
            ("kind", |c| c.kind.name().into()),
            ("time_s", |c| format!("{:.9}", c.time_s)),
            ("dm", |c| format!("{:.4}", c.dm)),
            ("width_s", |c| format!("{:.9}", c.width_s)),
            ("snr", |c| format!("{:.2}", c.snr)),
            ("period_s", |c| words(c.period_s.map(|period_s| format!("{period_s:.10}")))),
            ("significance", |c| format!("{:.2}", c.significance)),
            ("flags", |c| c.flag_words()),
            ("mjd_day", |c| words(c.mjd_day)),
            ("mjd_fraction", |c| words(c.mjd_fraction.map(|fraction| format!("{fraction:.14}")))),
            ("frequency_hz", |c| format!("{:.1}", c.frequency_hz)),
            ("members", |c| words(c.members)),
            ("fold", |c| words(c.fold)),
            ("pulses", |c| words(c.pulses)),
            ("period_error_s", |c| words(c.period_error_s.map(|error_s| general(error_s, 2)))),
            ("dm_error", |c| words(c.dm_error.map(|error| general(error, 2)))),
            ("dispersion", |c| words(c.dispersion.map(<&str>::from))),
        ]
    }

    fn columns() -> Vec<Column<Self>> {
        let period = |c: &Self| Cell::Text(words(c.period_s.map(|period_s| general(period_s, 8))));
        vec![
            Column::brief("Time (s)", |c| Cell::Number(c.time_s, 7)),
            Column::brief("DM", |c| Cell::Number(c.dm, 2)),
            Column::brief("Width (ms)", |c| Cell::Number(c.width_s * 1e3, 4)),
            Column::brief("S/N", |c| Cell::Number(c.snr, 1)),
            Column::brief("Period (s)", period),
            Column::full("Recording", |c| Cell::Text(c.recording.clone())),
        ]
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn significance(&self) -> f64 {
        self.significance
    }

    fn flags(&self) -> &BTreeSet<Flag> {
        &self.flags
    }

    fn kind(&self) -> (Symbol, &'static str) {
        let meaning = match self.kind {
            PulseKind::DispersedPulse => {
                "One burst of power, which reaches the lower frequencies later."
            }
            PulseKind::Fold => {
                "Many pulses at a steady period, added up. Those that show by themselves follow it."
            }
        };
        (self.kind.into(), meaning)
    }

    fn time_s(&self) -> f64 {
        self.time_s
    }

    fn file_stem(&self) -> String {
        format!("{}_{:.3}s_DM{:.0}", self.kind.name(), self.time_s, self.dm)
    }

    fn parent(&self) -> Option<usize> {
        self.fold
    }
}
