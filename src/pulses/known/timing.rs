//! The phase of a known pulsar through one recording, and the mistakes that would spoil it.

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Observation, Origin, Recording};
use crate::sky::{Observer, Pulsar, Site};
use crate::text::seconds;

/// The fewest samples in a turn.
const LEAST_SAMPLES: f64 = 4.0;
/// The instants of a recording at which the pulsar's elevation is taken.
const SIGHTINGS: u32 = 64;

/// What `--par` and `--site` say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub pulsar: Pulsar,
    /// If there is none, each recording's telescope gives it.
    pub site: Option<Site>,
}

/// A pulsar as one recording has it.
#[derive(Clone)]
pub struct Timing<'a> {
    pulsar: &'a Pulsar,
    observer: Observer,
    /// Whether the recording's times are the barycentre's already.
    is_barycentric: bool,
    times_s: Span,
}

impl Target {
    /// Fails if folding some times of one of the recordings must be a mistake.
    pub fn check(&self, recordings: &[Recording], index: usize, times_s: Span) -> Result<()> {
        let (recording, refuse) =
            (&recordings[index], |cause| Err(ErrorKind::Input.because(cause)));
        let start = recording.observation.start_time;
        for twin in
            recordings[..index].iter().filter(|earlier| earlier.observation.start_time == start)
        {
            if start.origin == Origin::Flag {
                return refuse(
                    "--start-time gives every recording the same start: put the time of UTC in each file's name",
                );
            }
            if twin.checksum_as("")? == recording.checksum_as("")? {
                return refuse(
                    "it is a copy of another recording, and noise that is folded twice looks like a pulsar",
                );
            }
        }
        self.timing(&recording.observation, times_s)?.require_risen()
    }

    /// The pulsar's timing through some times of a recording.
    pub fn timing(&self, observation: &Observation, times_s: Span) -> Result<Timing<'_>> {
        let refuse = |cause: &str| Err(ErrorKind::Input.because(cause));
        if observation.start_time.origin == Origin::Assumed {
            return refuse(
                "it has no start time, which the pulsar's phase depends on: set --start-time, or put the \
                 time of UTC in each file's name, as in b0329_20260131_235900Z.cu8",
            );
        }
        let site = self.site.or_else(|| Site::of_telescope(&observation.telescope));
        // Barycentric times depend on no site, so any will do.
        let anywhere = Site { latitude_degrees: 0.0, longitude_degrees: 0.0, height_m: 0.0 };
        let Some(site) = site.or(observation.barycentric.then_some(anywhere)) else {
            return refuse("it does not say where the telescope stands: set --site LAT,LON");
        };
        if self.pulsar.impossible_parameter().is_some() || !site.is_on_earth() {
            return refuse("the survey's plan is damaged: its pulsar cannot be real");
        }
        let period_s = self.pulsar.period_s();
        if observation.shape.resolution.is_some_and(|cell| period_s < LEAST_SAMPLES * cell.row_s) {
            return refuse(&format!(
                "its spectra come too slowly: a turn of {} needs {LEAST_SAMPLES} or more",
                seconds(period_s)
            ));
        }
        let observer = Observer::new(site, observation.start_time.value, times_s.high)?;
        Ok(Timing {
            pulsar: &self.pulsar,
            observer,
            is_barycentric: observation.barycentric,
            times_s,
        })
    }
}

impl Timing<'_> {
    /// The pulsar's turns at a time of the recording.
    pub fn turns(&self, time_s: f64, frequency_hz: f64) -> f64 {
        match self.is_barycentric {
            true => self.pulsar.turns_at_barycentre(self.observer.clock(time_s)),
            false => self.pulsar.turns(&self.observer, time_s, frequency_hz),
        }
    }

    /// The topocentric period, in the middle of the recording. It is taken from the turns in 1000 s, so that
    /// their rounding leaves it good to 10⁻⁹.
    pub fn period_s(&self) -> f64 {
        let [early, late] =
            [-500.0, 500.0].map(|s| self.turns(self.times_s.middle() + s, f64::INFINITY));
        1000.0 / (late - early)
    }

    /// This timing, as seen from another site.
    fn moved(&self, change: impl Fn(Site) -> Site) -> Self {
        let mut moved = self.clone();
        moved.observer.site = change(self.observer.site);
        moved
    }

    pub fn with_longitude_reversed(&self) -> Self {
        self.moved(Site::with_longitude_reversed)
    }

    /// The share of the time for which the pulsar is under the horizon.
    pub fn share_set(&self) -> f64 {
        let time_s = |n: u32| {
            self.times_s.low + self.times_s.width() * f64::from(n) / f64::from(SIGHTINGS - 1)
        };
        // Refraction lifts a source at the horizon by up to a degree.
        let is_set = |&n: &u32| self.pulsar.elevation_degrees(&self.observer, time_s(n)) < -1.0;
        if self.is_barycentric {
            0.0
        } else {
            (0..SIGHTINGS).filter(is_set).count() as f64 / f64::from(SIGHTINGS)
        }
    }

    /// Fails if the pulsar is never up, and says what would raise it.
    fn require_risen(&self) -> Result<()> {
        if self.share_set() < 1.0 {
            return Ok(());
        }
        let southern = self.moved(|site| Site { latitude_degrees: -site.latitude_degrees, ..site });
        let slips = [("longitude", self.with_longitude_reversed()), ("latitude", southern)];
        let slips =
            slips.iter().filter(|(_, timing)| timing.share_set() < 0.5).map(|(name, _)| *name);
        let hint = match Vec::from_iter(slips).join(" or the ") {
            names if names.is_empty() => names,
            names => format!(". It would be up if the {names} had the other sign"),
        };
        let Site { latitude_degrees, longitude_degrees, .. } = self.observer.site;
        Err(ErrorKind::Input.because(format_args!(
            "{} is under the horizon throughout, from {latitude_degrees}° north and {longitude_degrees}° east: \
             check --site, in which south and west are negative, and that the start time is UTC{hint}",
            self.pulsar.name
        )))
    }
}
