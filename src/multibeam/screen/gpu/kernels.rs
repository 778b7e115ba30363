//! What the host's logic asks of a set of kernels, whether tuned for CUDA or portable.

use super::answers::Answers;
use super::groups::{Group, Table};
use super::precision::Precision;
use super::stream::Stream;
use super::tuned::CoarseScreen;
use super::wire::{Fit, RawFlag, Spot};
use crate::compute::gpu::{Buffer, FlagBuffer, Gpu};
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Pair;
use crate::multibeam::screen::{Limits, Proceed};

/// Puts a job's samples and tables on a device, and reserves scratch space in its streams.
pub trait Loader: Send {
    fn load<'a>(
        &self,
        job: &'a Job,
        gpu: &'a dyn Gpu,
        streams: &mut [Stream],
    ) -> Result<Box<dyn Kernels + 'a>>;
}

/// A set of kernels with one job loaded. `length` is always an index into the plan's lengths.
pub trait Kernels: Send + Sync {
    /// How they screen one length.
    fn profile(&self, length: usize) -> &Profile;

    /// The bin whose powers a transform leaves in a column. Column 0 holds bin 0.
    fn bin(&self, length: usize, column: usize) -> usize;

    /// How many of the streams, from the first, have scratch space for a chunk.
    fn streams(&self) -> usize;

    /// Makes ready for chunks of a precision, and waits until that is done.
    fn prepare(&mut self, precision: Precision, stream: &mut Stream) -> Result<()>;

    /// Takes out of a list the pairs whose lengths it can screen in f16 from coarse rates.
    fn take_long(&self, _pairs: &mut Vec<usize>, _: &Limits, _: &mut CoarseScreen) -> Vec<usize> {
        Vec::new()
    }

    /// Answers for those of them that pay, and gives back the others.
    fn screen_coarsely(
        &self,
        pairs: Vec<usize>,
        _: &Limits,
        _: Proceed,
        _: &mut CoarseScreen,
    ) -> Result<(Answers, Vec<usize>)> {
        Ok((Answers::default(), pairs))
    }

    /// Gives tables to any groups of f16 that it can screen so.
    fn share(&self, _groups: &mut [Group], _: &Limits) {}

    /// Queues all the searches of a chunk.
    fn launch(&self, chunk: &Chunk, stream: &mut Stream) -> Result<()>;
}

/// What the host must know of how one length is screened.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The most groups in a chunk.
    pub most_groups: usize,
    /// A kernel's powers over the exact ones.
    pub power_scale: f32,
    /// The mean power of each spectrum, as the kernels see it.
    pub means: Vec<f32>,
    /// Whether there are f16 kernels, and f16 has the range for every spectrum.
    pub suits_half: bool,
    /// Names the kernels that follow a bin through time. Each set is checked at its first use.
    pub series_kernels: String,
}

/// Some groups of one length and the same searches, which go through the kernels together.
pub struct Chunk<'a> {
    pub precision: Precision,
    /// The first pair. The others differ only in their drift.
    pub pair: Pair,
    /// For each group, the [`chirp`](crate::multibeam::plan::Plan::chirp) of its lane 0.
    pub chirps: Vec<u64>,
    /// Their table, if they have one, and the first slot of the chunk that makes it. That is this chunk
    /// or one before it in the same stream.
    pub table: Option<(Table, usize)>,
    /// A slot numbers a pair within its round: group · lanes + lane. This is the chunk's first.
    pub first_slot: usize,
    /// The chunk's first entry in [`Outputs::lags`].
    pub first_lags: usize,
    /// The first of two words in [`Outputs::counters`] that are the chunk's own.
    pub first_counter: usize,
    /// The score above which a spike is flagged. It is infinite only if spikes are not searched.
    pub spike_floor: f32,
    /// The power, over its segment's mean, that each burst of a triplet must reach.
    pub triplet_floor: f32,
    /// The bound from which a pulse is flagged.
    pub pulse_floor: f32,
    /// What a Gaussian must show, if they are searched.
    pub fit: Option<Fit>,
    pub spot: Spot,
    /// Folding is cut into this many launches, so that none holds up a desktop.
    pub slices: usize,
    pub outputs: &'a Outputs,
    pub flags: &'a FlagBuffer<RawFlag>,
}

/// What the chunks of a round write to, besides flags. All of it is zero when the round starts.
pub struct Outputs {
    /// A [`RawReceipt`](super::wire::RawReceipt) for each slot.
    pub receipts: Buffer,
    /// [`Lags`](super::wire::Lags) for each spectrum of each slot that searches autocorrelations.
    pub lags: Buffer,
    /// Words in which kernels may count the entries of their lists.
    pub counters: Buffer,
}
