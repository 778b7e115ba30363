//! Backends screen pairs for the few sites that are worth an exact search.
//!
//! A backend may work in any order, and at any precision that its margin covers. It may flag too
//! much, never too little.

mod cpu;
mod cuda;
mod demands;
mod limits;
mod margin;
mod reference;
mod stages;

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;

pub use cpu::Kernel;
pub use cuda::Card;
pub use limits::Limits;
pub use stages::{Stage, StageTimes};

use crate::compute::simd::Tier;
use crate::error::Result;
use crate::multibeam::exact::{Job, Site};

/// Asked between pieces of work. It blocks during a pause, and fails to stop the run.
pub type Proceed<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// A device, opened once for any number of units. It displays as its name and hardware.
pub trait Backend: Display + Send {
    /// Makes ready to screen one unit.
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>>;

    /// How long a batch should take: enough to fill the device, and little to lose at a stop.
    fn batch_time(&self) -> Duration;

    /// How many screened batches may wait to be confirmed. With a backend that computes on the
    /// host's threads none may, or confirming would queue behind the next batch.
    fn most_waiting(&self) -> usize {
        0
    }
}

/// A backend with a unit loaded.
pub trait Screen: Send {
    /// Flags, once each and in any order, every site of `pairs` that may matter under `limits`.
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened>;
}

/// What a backend found in a batch of pairs.
#[derive(Debug, Default)]
pub struct Screened {
    /// The sites that may matter.
    pub flags: Vec<Flag>,
    /// One for each pair, in order.
    pub receipts: Vec<Receipt>,
    /// The time spent, where the backend measures it.
    pub times: StageTimes,
}

/// A site that may hold a reportable or a best signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flag {
    /// The site.
    pub site: Site,
    /// No finding there that matters under the limits scores more. It may be infinite, never NaN.
    pub bound: f32,
}

/// Evidence that a pair was searched whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Receipt {
    /// The sum of every power of every spectrum, over the FFT length: the samples' energy.
    pub energy: f64,
    /// The sites examined by all searches, counted as [`crate::multibeam::plan::Plan::sites`] counts them.
    pub sites: u64,
}

/// A backend to open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Device {
    /// The plain yardstick.
    Reference,
    /// The processor, with one tier of vector instructions.
    Cpu(Tier),
    /// A GPU.
    Cuda {
        /// The driver's number for it.
        number: usize,
        /// Whether to time each stage, which keeps stages from overlapping.
        time_stages: bool,
    },
}

impl Device {
    /// Every tuned backend that this machine seems to have: each SIMD tier, and each card
    /// that is new enough.
    pub fn all_tuned() -> Vec<Self> {
        let cards = Card::all().unwrap_or_default().into_iter().filter(Card::is_supported);
        let cards = cards.map(|card| Self::Cuda { number: card.number, time_stages: false });
        Tier::available().into_iter().map(Self::Cpu).chain(cards).collect()
    }

    /// Opens the backend. One that computes on the host does so on `pool`.
    pub fn open(self, pool: &Arc<ThreadPool>) -> Result<Box<dyn Backend>> {
        match self {
            Self::Reference => Ok(Box::new(reference::Reference::new(pool))),
            Self::Cpu(tier) => cpu::open(tier, pool),
            Self::Cuda { number, time_stages } => cuda::open(number, time_stages),
        }
    }
}
