//! From a piece to its hits: plant, clean, search, and draw what was found.

mod cutouts;
mod findings;
mod inject;
mod multibeam;
mod period;
mod tracks;
mod transmitters;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Condvar, Mutex};

use serde::{Deserialize, Serialize};

pub use cutouts::CUTOUTS_IN_A_PIECE;
pub use inject::{Injection, Planted, Recovery};
pub use multibeam::{MultiBeamSettings, faintest_spike};
pub use tracks::Prediction;

use super::detection::SignalKind;
use super::hits::{Hits, Reason, Shortfall};
use super::piece::Piece;
use super::pulses::PulseSearch;
use crate::compute::device::{Compute, Device};
use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::{self, Analyser};
use crate::recording::{Data, Rectangle, Slot, Subbands};
use crate::sah::signal::Kind;

/// The limits of the settings.
pub const MAX_DRIFTS_HZ_PER_S: RangeInclusive<f64> = 0.0..=1000.0;
pub const COHERENCES_S: RangeInclusive<f64> = 0.1..=120.0;
pub const LENIENCIES: RangeInclusive<f64> = 1e-6..=1e4;

/// The analysers on one GPU, and the free memory that it must have for each.
const MOST_ANALYSERS: usize = 8;
const ANALYSER_BYTES: usize = 1 << 30;

/// How a piece is to be searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    Tracks(crate::tracks::Settings),
    #[serde(rename = "multibeam")]
    MultiBeam(MultiBeamSettings),
    Pulses(Box<PulseSearch>),
    /// Not a search but a question: what lies on these lines, however faint?
    Probe(Vec<Prediction>),
}

impl Search {
    /// Raise this whenever cutting or planting changes what a search is given.
    const CUTTING_METHOD: u32 = 2;

    pub fn name(&self) -> &'static str {
        match self {
            Self::Tracks(_) => "tracks",
            Self::MultiBeam(_) => "multibeam",
            Self::Pulses(_) => "pulses",
            Self::Probe(_) => "probe",
        }
    }

    pub fn title(&self) -> &'static str {
        match self {
            Self::Tracks(_) => "Tracks",
            Self::MultiBeam(_) => "MultiBeam",
            Self::Pulses(_) => "Pieces",
            Self::Probe(_) => "Probes",
        }
    }

    /// The versions of the code that its hits depend on. They are part of every piece's name, so
    /// the hits of one method are never taken for those of another.
    pub fn method(&self) -> [u32; 2] {
        let own = match self {
            Self::Tracks(_) | Self::Probe(_) => crate::tracks::METHOD,
            Self::MultiBeam(_) => multibeam::METHOD,
            Self::Pulses(_) => crate::dispersed::METHOD,
        };
        [Self::CUTTING_METHOD, own]
    }

    /// Its settings, if it is the search for dispersed pulses.
    pub fn pulses(&self) -> Option<&PulseSearch> {
        if let Self::Pulses(search) = self { Some(search) } else { None }
    }

    /// Whether its settings are within what the command line takes, and suit a sound slot.
    pub fn is_sound(&self, slot: &Slot) -> bool {
        let usual = |max_drift: f64, leniency: f64| {
            MAX_DRIFTS_HZ_PER_S.contains(&max_drift) && LENIENCIES.contains(&leniency)
        };
        match self {
            Self::Pulses(search) => search.is_sound(slot),
            _ if matches!(slot.subbands, Subbands::Whole { .. }) => false,
            Self::Tracks(settings) => {
                usual(settings.max_drift_hz_per_s, settings.leniency)
                    && settings.coherence_s.is_none_or(|seconds| COHERENCES_S.contains(&seconds))
            }
            Self::MultiBeam(settings) => {
                usual(settings.max_drift_hz_per_s, settings.leniency)
                    && settings.beam_crossing_s.is_none_or(|seconds| seconds > 0.0)
            }
            // Only a merge makes these, so no file holds one.
            Self::Probe(_) => false,
        }
    }

    /// Whether it has anything to do in a piece.
    pub fn wants(&self, rectangle: &Rectangle) -> bool {
        match self {
            Self::Probe(lines) => lines.iter().any(|line| line.lies_in(rectangle)),
            _ => true,
        }
    }

    /// The nominal seconds of one core that a piece takes, cutting included.
    pub fn cost_s(&self, slot: &Slot) -> f64 {
        const CUTTING_S: f64 = 20e-9;
        let searching_s = match self {
            Self::Tracks(settings) => tracks::cost_s(settings, slot),
            Self::MultiBeam(settings) => settings.cost_s(slot),
            Self::Pulses(search) => return search.cost(slot).all_s,
            Self::Probe(_) => 0.0,
        };
        CUTTING_S * slot.piece_len() as f64 + searching_s
    }
}

impl Shortfall {
    /// Of a polarisation that holds no noise.
    pub fn silent(polarisation: usize, search: &Search) -> Self {
        let kinds = match search {
            Search::MultiBeam(_) => Kind::ALL.map(SignalKind::from).into(),
            _ => [SignalKind::Track].into(),
        };
        Self { polarisation, kinds, reason: Reason::NoNoise }
    }
}

/// An open device, which several threads may search pieces on. It displays as the device.
pub struct Searcher {
    compute: Compute,
    /// Those that no piece is using. One fills the processor by itself. A GPU has several, so that
    /// it screens one piece while another is loaded or confirmed.
    idle: Mutex<Vec<Analyser>>,
    returned: Condvar,
}

impl Searcher {
    /// Requires a GPU to pass the start-up test of each of these searches.
    pub fn new<'a>(
        compute: &Compute,
        mut searches: impl Iterator<Item = &'a Search> + Clone,
    ) -> Result<Self> {
        if searches.clone().any(|search| matches!(search, Search::MultiBeam(_))) {
            analyser::check(compute)?;
        }
        let count = match &compute.device {
            Device::Gpu(gpu) => gpu.resources().memory_bytes / ANALYSER_BYTES,
            _ => 1,
        };
        let idle = (0..count.clamp(1, MOST_ANALYSERS)).map(|_| Analyser::on(compute));
        let idle = Mutex::new(idle.collect::<Result<_>>()?);
        let searcher = Self { compute: compute.clone(), idle, returned: Condvar::new() };
        if searcher.is_gpu() && searches.clone().any(|search| search.pulses().is_some()) {
            crate::dispersed::check(compute)?;
        }
        if searcher.is_gpu() && searches.any(|search| matches!(search, Search::Tracks(_))) {
            crate::tracks::check(compute)?;
        }
        Ok(searcher)
    }

    pub fn compute(&self) -> &Compute {
        &self.compute
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self.compute.device, Device::Gpu(_))
    }

    /// Waits for an idle analyser, and works with it.
    pub(super) fn with_analyser<T>(&self, work: impl FnOnce(&mut Analyser) -> T) -> T {
        const UNPOISONED: &str = "no holder of the lock panics";
        let idle =
            self.returned.wait_while(self.idle.lock().expect(UNPOISONED), |idle| idle.is_empty());
        let mut analyser = idle.expect(UNPOISONED).pop().expect("one is idle");
        let outcome = work(&mut analyser);
        self.idle.lock().expect(UNPOISONED).push(analyser);
        self.returned.notify_one();
        outcome
    }

    /// Searches a piece. Call it from outside the pool, whose threads it waits for. `advanced` is
    /// told the share that is done, where that is known; an error from it ends the search.
    pub fn search(
        &self,
        mut piece: Piece,
        advanced: &(dyn Fn(f64) -> Result<()> + Sync),
    ) -> Result<Hits> {
        let pool = &self.compute.pool;
        let mut hits = Hits::new(piece.name(), piece.source_digest);
        pool.install(|| inject::plant(&mut piece));
        if let Search::Pulses(search) = &piece.pass.search {
            let seed = piece.seed(0);
            hits.pulses = Some(search.search(&piece.pass.slot, piece.data, seed, &self.compute)?);
            return Ok(hits);
        }
        let cleaned = pool.install(|| transmitters::take_out(&piece, &mut hits));
        match (&piece.pass.search, &piece.data) {
            (Search::Pulses(_), _) => unreachable!("it has cleaned and searched for itself"),
            (Search::Tracks(settings), _) => {
                tracks::search(&piece, cleaned, settings, &self.compute, &mut hits)?;
            }
            (Search::Probe(lines), _) => pool.install(|| tracks::probe(&piece, lines, &mut hits)),
            (Search::MultiBeam(settings), Data::Voltages(voltages)) => {
                let quiet = cleaned.as_ref().unwrap_or(voltages);
                multibeam::search(&piece, quiet, settings, self, advanced, &mut hits)?;
            }
            (Search::MultiBeam(_), Data::Powers(_)) => {
                return Err(ErrorKind::Input.because("the MultiBeam search needs voltages"));
            }
        }
        pool.install(|| cutouts::draw(&piece, &mut hits));
        Ok(hits)
    }
}

impl fmt::Display for Searcher {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.compute.fmt(f)
    }
}
