//! Screening some groups in one precision: from launching their chunks to reading what they wrote.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::groups::{Group, Table, sort_of};
use super::kernels::{Chunk, Kernels, Outputs};
use super::precision::Precision;
use super::spots::{Choice, Spots};
use super::stream::Stream;
use super::wire::{Fit, Lags, RawFlag, RawReceipt, Spot};
use crate::compute::gpu::{self, Buffer, FlagBuffer, Gpu, MOST_OUTPUT_BYTES, Queue};
use crate::error::Result;
use crate::multibeam::exact::Site;
use crate::multibeam::plan::{Pair, Plan};
use crate::multibeam::screen::criteria::FitCriteria;
use crate::multibeam::screen::{Limits, Proceed};
use crate::sah::signal::Kind;

/// While one stream's kernel tails off, another's fills the card.
const STREAMS: usize = 3;
/// The share of the card that one launch aims at. Launches overlap and costs are rough, so this
/// keeps each under 20 ms, which a desktop does not notice.
const LAUNCH_TIME: Duration = Duration::from_millis(2);
/// Enough for a usual unit's first batch, which flags the most.
const FIRST_FLAG_CAPACITY: usize = 1 << 17;
const COUNTERS_PER_CHUNK: usize = 2;

/// What rounds run on and write to, and what they have shown of the card.
pub struct Rounds {
    pub streams: Vec<Stream>,
    pub spots: Spots,
    /// Clears the outputs before the streams start, and reads them after they have ended.
    control: Box<dyn Queue>,
    outputs: Outputs,
    flags: FlagBuffer<RawFlag>,
    /// The plan's cost that the last round did in [`LAUNCH_TIME`], counting lane 0 only.
    launch_cost: f64,
}

/// The groups of a round, and what they are screened under.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub plan: &'a Plan,
    pub kernels: &'a dyn Kernels,
    pub groups: &'a [Group],
    pub precision: Precision,
    pub limits: &'a Limits,
    pub criteria: &'a FitCriteria,
    pub proceed: Proceed<'a>,
}

/// What the kernels of a round wrote, and the sites that they had to flag.
pub struct Written {
    pub receipts: Vec<RawReceipt>,
    pub lags: Vec<Lags>,
    pub flags: Vec<RawFlag>,
    pub spots: Vec<Site>,
}

impl Rounds {
    /// A device that times its launches gets one stream, so that no two kernels overlap.
    pub fn new(gpu: &dyn Gpu) -> Result<Self> {
        let streams = if gpu.resources().time_launches { 1 } else { STREAMS };
        Ok(Self {
            streams: (0..streams).map(|_| Stream::new(gpu)).collect::<Result<_>>()?,
            spots: Spots::new(),
            control: gpu.queue()?,
            outputs: Outputs {
                receipts: gpu.allocate(1 << 19)?,
                lags: gpu.allocate(1 << 19)?,
                counters: gpu.allocate(1 << 16)?,
            },
            flags: FlagBuffer::new(gpu, FIRST_FLAG_CAPACITY)?,
            launch_cost: 0.0,
        })
    }

    /// Screens a round, in parts if its output is large, and hands what each part wrote to `take`.
    pub fn run(
        &mut self,
        gpu: &dyn Gpu,
        round: Round,
        take: &mut impl FnMut(Round, Written) -> Result<()>,
    ) -> Result<()> {
        gpu::in_parts(0..round.groups.len(), &mut |groups| {
            let part = Round { groups: &round.groups[groups], ..round };
            match self.attempt(gpu, part)? {
                Some(written) => take(part, written).map(|()| true),
                None => Ok(false),
            }
        })
    }

    /// `None` if the round would write too much, and can be split.
    fn attempt(&mut self, gpu: &dyn Gpu, round: Round) -> Result<Option<Written>> {
        let can_split = round.groups.len() > 1;
        let slots = round.groups.len() * round.precision.lanes();
        let lags: usize = round.groups.iter().map(|&group| round.lags_in(group)).sum();
        if can_split && lags * size_of::<Lags>() > MOST_OUTPUT_BYTES {
            return Ok(None);
        }
        let chunks = self.cut(round);
        let choices = self.spots.choose(round, &chunks);
        let schedule = Schedule { round, chunks, choices, launch_cost: self.launch_cost };
        let counters = COUNTERS_PER_CHUNK * schedule.chunks.len();
        let cost: f64 = round.groups.iter().map(|&group| round.cost(group)).sum();

        let Self { streams, control, outputs, flags, launch_cost, .. } = self;
        let flags = flags.gather(gpu, &mut **control, can_split, |control, flags| {
            let start = Instant::now();
            clear(gpu, control, &mut outputs.receipts, slots * size_of::<RawReceipt>())?;
            clear(gpu, control, &mut outputs.lags, lags * size_of::<Lags>())?;
            clear(gpu, control, &mut outputs.counters, counters * size_of::<u32>())?;
            control.wait()?;
            // Kernels may be using the job's buffers, so they must end even after a failure.
            let launched = schedule.launch(streams, outputs, flags);
            Stream::wait_for_all(streams)?;
            launched?;
            *launch_cost = cost * LAUNCH_TIME.div_duration_f64(start.elapsed());
            Ok(())
        })?;
        let Some(flags) = flags else { return Ok(None) };
        let receipts: Vec<RawReceipt> = control.read(&outputs.receipts, 0, slots)?;
        let lags = if lags > 0 { control.read(&outputs.lags, 0, lags)? } else { Vec::new() };

        let mut spots = Vec::new();
        for choice in schedule.choices.iter().filter(|choice| receipts[choice.slot].blurred == 0) {
            self.spots.record(choice);
            spots.extend(&choice.sites);
        }
        Ok(Some(Written { receipts, lags, flags, spots }))
    }

    /// The groups of each chunk.
    fn cut(&self, round: Round) -> Vec<Range<usize>> {
        let sort = |&group: &Group| (sort_of(round.pair(group)), group.table);
        let mut chunks = Vec::new();
        let mut start = 0;
        for alike in round.groups.chunk_by(|a, b| sort(a) == sort(b)) {
            let most = round.kernels.profile(usize::from(round.pair(alike[0]).length)).most_groups;
            let most = alike[0].table.map_or(most, |table| table.most_groups);
            let in_time = (self.launch_cost / round.cost(alike[0])) as usize;
            for groups in alike.chunks(in_time.clamp(1, most)) {
                chunks.push(start..start + groups.len());
                start += groups.len();
            }
        }
        chunks
    }
}

/// Makes the first `len` bytes of a buffer exist and be zero.
pub fn clear(gpu: &dyn Gpu, queue: &mut dyn Queue, buffer: &mut Buffer, len: usize) -> Result<()> {
    buffer.reserve(gpu, len.next_power_of_two())?;
    if len > 0 { queue.zero(buffer, len) } else { Ok(()) }
}

/// A round, cut into chunks.
struct Schedule<'a> {
    round: Round<'a>,
    /// The groups of each chunk.
    chunks: Vec<Range<usize>>,
    choices: Vec<Choice>,
    launch_cost: f64,
}

impl Schedule<'_> {
    /// Deals the chunks to the streams in turn, but those of one table to the same.
    fn launch(
        &self,
        streams: &mut [Stream],
        outputs: &Outputs,
        flags: &FlagBuffer<RawFlag>,
    ) -> Result<()> {
        let round @ Round { plan, kernels, precision, limits, .. } = self.round;
        let spike_floor = precision.spike_slack().least_score(limits.floor[Kind::Spike]);
        let mut first_lags = 0;
        let mut table: Option<(Table, usize)> = None;
        let mut turn = 0;
        for (number, range) in self.chunks.iter().enumerate() {
            (round.proceed)()?;
            let groups = &round.groups[range.clone()];
            let pair = round.pair(groups[0]);
            let choice = self.choices.iter().find(|choice| choice.chunk == number);
            let cost = groups.len() as f64 * round.cost(groups[0]);
            let has_spikes = pair.searches.has(Kind::Spike);
            let first_slot = range.start * precision.lanes();
            let sort = sort_of(round.pair(round.groups[range.start.saturating_sub(1)]));
            if table.is_none_or(|(made, _)| Some(made) != groups[0].table || sort != sort_of(pair))
            {
                table = groups[0].table.map(|table| (table, first_slot));
                turn += 1;
            }
            let chunk = Chunk {
                precision,
                pair,
                chirps: groups.iter().map(|&group| plan.chirp(round.pair(group))).collect(),
                table,
                first_slot,
                first_lags,
                first_counter: COUNTERS_PER_CHUNK * number,
                spike_floor: if has_spikes { spike_floor.min(f32::MAX) } else { f32::INFINITY },
                triplet_floor: plan.report_floor[Kind::Triplet],
                pulse_floor: limits.floor[Kind::Pulse],
                fit: pair.searches.has(Kind::Gaussian).then(|| round.fit(pair)),
                spot: choice.map_or(Spot::NONE, |choice| choice.spot),
                slices: (cost / self.launch_cost).ceil().max(1.0) as usize,
                outputs,
                flags,
            };
            kernels.launch(&chunk, &mut streams[turn % kernels.streams()])?;
            first_lags += groups.len() * round.lags_in(groups[0]);
        }
        Ok(())
    }
}

impl Round<'_> {
    /// The pair in a group's lane 0.
    pub fn pair(&self, group: Group) -> Pair {
        self.plan.pairs[group.pair]
    }

    /// The number of the pair in a slot, unless that is the empty lane of a group.
    pub fn pair_in(&self, slot: usize) -> Option<usize> {
        let lanes = self.precision.lanes();
        self.groups[slot / lanes].lane(slot % lanes)
    }

    /// The bin whose powers a slot has in a column.
    pub fn bin(&self, slot: usize, column: usize) -> usize {
        let lanes = self.precision.lanes();
        let (group, lane) = (self.groups[slot / lanes], slot % lanes);
        let fft_len = self.plan.length(self.pair(group)).fft_len;
        match group.table {
            None => self.kernels.bin(usize::from(self.pair(group).length), column),
            Some(_) if lane == 1 && (1..fft_len).contains(&column) => fft_len - column,
            Some(_) => column,
        }
    }

    /// The entries of a group in the buffer of lags.
    pub fn lags_in(&self, group: Group) -> usize {
        self.plan.sites(self.pair(group), Kind::Autocorr) * self.precision.lanes()
    }

    fn cost(&self, group: Group) -> f64 {
        self.plan.cost(self.pair(group))
    }

    fn fit(&self, pair: Pair) -> Fit {
        let model = self.plan.gaussian();
        let least_peak = self.limits.gaussian_peak;
        Fit {
            points: model.points as u32,
            half_width: model.half_width as u32,
            first_position: model.positions.start as u32,
            end_position: model.positions.end as u32,
            spectra_per_point: (self.plan.length(pair).spectra / model.points) as f32,
            peak_scale: model.peak_scale,
            power_thresh: model.power_thresh as f32,
            chi_thresh: model.chi_thresh as f32,
            least_null_chi: self.criteria.null_chi,
            least_crest: 1.0 + least_peak,
            least_whole_crest: 1.0 + least_peak.max(self.criteria.peaks[usize::from(pair.length)]),
            gate_pending: self.limits.gate_pending.into(),
        }
    }
}
