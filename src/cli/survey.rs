//! The flags that say what to search for, shared by `search` and `boinc survey`.

use std::path::PathBuf;

use super::masks::MaskFlags;
use super::quantity;
use super::recording::{self, PartFlags, RecordingFlags};
use crate::error::Result;
use crate::narrowband::{COHERENCES_S, Injection, LENIENCIES, Scope, Searches, Settings};
use crate::sky::Site;
use crate::survey::{Folder, Request};

#[derive(clap::Args)]
pub struct SurveyFlags {
    /// Voltages (GUPPI RAW, SigMF, WAV, bare I/Q and more) or filterbanks (.fil, .h5)
    #[arg(required = true, value_name = "RECORDING")]
    inputs: Vec<PathBuf>,
    /// The folder for candidates.json, candidates.csv and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The recordings are scans of a target and of other parts of the sky, in the order observed
    #[arg(long, conflicts_with = "off")]
    cadence: bool,
    /// The source, or the recording, that is a cadence's target [default: the one that recurs most]
    #[arg(long, value_name = "NAME", requires = "cadence")]
    target: Option<String>,
    /// Recordings of another part of the sky: what is also in them is flagged
    #[arg(long, value_name = "RECORDING", num_args = 1..)]
    off: Vec<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
}

// These hold for every search of a campaign too.
#[derive(clap::Args)]
pub struct SettingFlags {
    /// The fastest drift to search, up and down
    #[arg(long, value_name = "HZ_PER_S", default_value_t = 4.0, value_parser = recording::max_drift)]
    max_drift: f64,
    /// Flag candidates that drift more slowly than this
    #[arg(long, value_name = "HZ_PER_S", value_parser = recording::max_drift)]
    min_drift: Option<f64>,
    /// Run one search [default: both, or tracks for a filterbank]
    #[arg(long, value_enum, value_name = "SEARCH")]
    only: Option<Searches>,
    /// The track search's longest spectrum. Twice as long finds fainter tones, in four times the time
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| quantity::number(text, COHERENCES_S))]
    coherence: Option<f64>,
    /// Lower the thresholds, to let about this many times as many chance candidates through
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    #[arg(value_parser = |text: &str| quantity::number(text, LENIENCIES))]
    leniency: f64,
    /// The telescope's system equivalent flux density, to state the limit as a flux
    #[arg(long, value_name = "JY", value_parser = |text: &str| quantity::number(text, 1e-3..=1e12))]
    sefd: Option<f64>,
    /// Where the telescope stands, in degrees north and east, or its name, for barycentric frequencies [default: as the header says]
    #[arg(long, value_name = "LAT,LON[,HEIGHT]", allow_hyphen_values = true)]
    site: Option<Site>,
    #[command(flatten)]
    masks: MaskFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    part: PartFlags,
    #[command(flatten)]
    injection: InjectionFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring the sensitivity")]
struct InjectionFlags {
    /// Plant tones and broad lines in the data, and report which come back
    #[arg(long)]
    inject: bool,
    /// The signals at each strength, drift rate and width
    #[arg(long, value_name = "N", requires = "inject", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    inject_count: u16,
    /// Their power over that of the noise in 1 Hz [default: 1,1.5,2,3,5,8; with --only tracks, 0.1,0.2,0.3,0.5,1,2]
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(value_parser = |text: &str| quantity::number(text, 1e-3..=1e9))]
    inject_strengths: Option<Vec<f64>>,
    /// Their drift rates [default: those of 0,1,10,100 within --max-drift]
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(value_parser = recording::max_drift)]
    inject_drifts: Option<Vec<f64>>,
    /// Their widths in Hz, where 0 is a clean tone [default: 0,2; with a list of strengths or drifts, 0]
    #[arg(long, value_name = "LIST", requires = "inject", value_delimiter = ',')]
    #[arg(value_parser = |text: &str| quantity::number(text, 0.0..=20.0))]
    inject_widths: Option<Vec<f64>>,
}

impl InjectionFlags {
    fn injection(&self, max_drift: f64, searches: Searches) -> Option<Injection> {
        let ascending = |given: &Option<Vec<f64>>, usual: &[f64]| {
            let mut values = given.as_deref().unwrap_or(usual).to_vec();
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        let strengths = match searches {
            Searches::Tracks => [0.1, 0.2, 0.3, 0.5, 1.0, 2.0],
            _ => [1.0, 1.5, 2.0, 3.0, 5.0, 8.0],
        };
        let drifts =
            Vec::from_iter([0.0, 1.0, 10.0, 100.0].into_iter().filter(|&d| d <= max_drift));
        let has_lists = self.inject_strengths.is_some() || self.inject_drifts.is_some();
        self.inject.then(|| Injection {
            count: self.inject_count.into(),
            strengths: ascending(&self.inject_strengths, &strengths),
            drifts_hz_per_s: ascending(&self.inject_drifts, &drifts),
            widths_hz: ascending(&self.inject_widths, if has_lists { &[0.0] } else { &[0.0, 2.0] }),
        })
    }
}

impl SurveyFlags {
    pub fn request(self) -> Result<Request<Settings>> {
        let mut request = self.settings.request(self.inputs, self.output)?;
        request.off = self.off.into_iter().map(Into::into).collect();
        request.settings.target = self.target;
        request.settings.scope.is_cadence = self.cadence;
        Ok(request)
    }
}

impl SettingFlags {
    /// With no off recordings, and as no cadence.
    pub fn request(self, inputs: Vec<PathBuf>, output: PathBuf) -> Result<Request<Settings>> {
        let searches = self.only.unwrap_or(Searches::All);
        let scope = Scope {
            max_drift_hz_per_s: self.max_drift,
            min_drift_hz_per_s: self.min_drift,
            masks: self.masks.bands_hz()?,
            injection: self.injection.injection(self.max_drift, searches),
            is_cadence: false,
            sefd_jy: self.sefd,
            site: self.site,
        };
        let settings = Settings {
            searches,
            coherence_s: self.coherence,
            leniency: self.leniency,
            target: None,
            scope,
        };
        Ok(Request {
            hints: self.recording.hints(),
            choices: self.part.choices(),
            ..Request::new(inputs, settings, Folder::new(output))
        })
    }
}
