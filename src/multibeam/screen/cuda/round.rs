//! Screening some groups in one precision: from launching their chunks to reading the answers.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::answers::Answers;
use super::chunk::Chunk;
use super::gpu::Gpu;
use super::groups::{Group, sort_of};
use super::memory::Buffer;
use super::precision::Precision;
use super::unit::Unit;
use super::wire::{self, Address, WORD_BYTES};
use crate::error::Result;
use crate::multibeam::screen::demands::Demands;
use crate::multibeam::screen::{Limits, Proceed};
use crate::sah::signal::Kind;

/// A round that would write more than this is split, if it has more than one group.
pub const MOST_OUTPUT_BYTES: usize = 64 << 20;
/// The share of the card that one launch aims at. Launches overlap and costs are rough, so this
/// keeps each under 20 ms, which a desktop does not notice.
const LAUNCH_TIME: Duration = Duration::from_millis(2);

/// What rounds write to, and what they have shown of the card's speed.
pub struct Rounds {
    receipts: Buffer,
    lags: Buffer,
    flags: Buffer,
    /// The number of flags, and then the lengths of each chunk's two lists.
    counts: Buffer,
    /// The plan's cost that the last round did in [`LAUNCH_TIME`], counting lane 0 only.
    launch_cost: f64,
}

/// The groups of a round, and what they are screened under.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub unit: &'a Unit<'a>,
    pub groups: &'a [Group],
    pub precision: Precision,
    pub limits: &'a Limits,
    pub demands: &'a Demands,
    pub proceed: Proceed<'a>,
}

impl Rounds {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let buffer = |bytes| Buffer::new(&gpu.stream, bytes);
        // Small enough that the self-test overfills it.
        let flags = buffer(4096 * size_of::<wire::Flag>())?;
        Ok(Self {
            receipts: buffer(1 << 20)?,
            lags: buffer(1 << 20)?,
            flags,
            counts: buffer(1 << 16)?,
            launch_cost: 0.0,
        })
    }

    /// Screens a round, in parts if its output is large, and hands each part's answers to `take`.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        round: Round,
        take: &mut impl FnMut(Round, Answers) -> Result<()>,
    ) -> Result<()> {
        let lags: usize = round.groups.iter().map(|&group| round.lags_in(group)).sum();
        let mut output_bytes = lags * size_of::<wire::Lags>();
        while output_bytes <= MOST_OUTPUT_BYTES || round.groups.len() == 1 {
            let flagged = self.screen(gpu, round, lags)?;
            let flag_bytes = flagged * size_of::<wire::Flag>();
            if flag_bytes <= self.flags.len() {
                let receipts = self.receipts.read(round.groups.len() * round.precision.lanes())?;
                let (flags, lags) = (self.flags.read(flagged)?, self.lags.read(lags)?);
                return take(round, Answers { receipts, lags, flags });
            }
            tracing::debug!("screening again, for {flagged} flags");
            output_bytes = flag_bytes.next_power_of_two();
            if output_bytes <= MOST_OUTPUT_BYTES || round.groups.len() == 1 {
                self.flags.reserve(output_bytes)?;
            }
        }
        let (first, second) = round.groups.split_at(round.groups.len() / 2);
        self.run(gpu, Round { groups: first, ..round }, take)?;
        self.run(gpu, Round { groups: second, ..round }, take)
    }

    /// Runs every chunk. Returns the number of flags, which may be more than were kept.
    fn screen(&mut self, gpu: &mut Gpu, round: Round, lags: usize) -> Result<usize> {
        let start = Instant::now();
        let chunks = self.cut(round);
        self.receipts
            .clear(round.groups.len() * round.precision.lanes() * size_of::<wire::Receipt>())?;
        self.lags.clear(lags * size_of::<wire::Lags>())?;
        self.counts.clear((1 + 2 * chunks.len()) * WORD_BYTES)?;
        gpu.with_queues(|gpu| {
            let mut lags_before = 0;
            for (number, groups) in chunks.into_iter().enumerate() {
                (round.proceed)()?;
                let (first, count) = (round.groups[groups.start], groups.len());
                let mut chunk = self.chunk(gpu, round, number, groups, lags_before);
                lags_before += count * round.lags_in(first);
                chunk.transform()?;
                if chunk.searches.has(Kind::Gaussian) {
                    chunk.gaussians(round.beam(first))?;
                }
                if chunk.searches.has(Kind::Triplet) || chunk.searches.has(Kind::Pulse) {
                    let floors = [
                        round.unit.job.plan.report_floor[Kind::Triplet],
                        round.limits.floor[Kind::Pulse],
                    ];
                    let slices =
                        (count as f64 * round.cost(first) / self.launch_cost).ceil() as usize;
                    chunk.segments(
                        floors,
                        self.counts.address + ((1 + 2 * number) * WORD_BYTES) as Address,
                        slices,
                    )?;
                }
            }
            Ok(())
        })?;
        let cost: f64 = round.groups.iter().map(|&group| round.cost(group)).sum();
        self.launch_cost = cost * LAUNCH_TIME.div_duration_f64(start.elapsed());
        Ok(self.counts.read::<u32>(1)?[0] as usize)
    }

    /// The groups of each chunk.
    fn cut(&self, round: Round) -> Vec<Range<usize>> {
        let pair = |group: &Group| round.unit.job.plan.pairs[group.pair];
        let (mut chunks, mut start) = (Vec::new(), 0);
        for alike in round.groups.chunk_by(|a, b| sort_of(pair(a)) == sort_of(pair(b))) {
            let most = round.unit.lengths[usize::from(pair(&alike[0]).length)].most_groups;
            let in_time = (self.launch_cost / round.cost(alike[0])) as usize;
            for groups in alike.chunks(in_time.clamp(1, most)) {
                chunks.push(start..start + groups.len());
                start += groups.len();
            }
        }
        chunks
    }

    fn chunk<'a>(
        &self,
        gpu: &'a mut Gpu,
        round: Round<'a>,
        number: usize,
        groups: Range<usize>,
        lags_before: usize,
    ) -> Chunk<'a> {
        let Round { unit, precision, .. } = round;
        let (plan, first_slot) = (&unit.job.plan, groups.start * precision.lanes());
        let groups = &round.groups[groups];
        let pair = plan.pairs[groups[0].pair];
        let (length, tables) = (plan.length(pair), &unit.lengths[usize::from(pair.length)]);
        let (layout, queue) = (&tables.layout, number % unit.queues);
        let space = &gpu.queues[queue].scratch;
        let scratch = layout.scratch(groups.len(), space.address, space.len());
        let chirp = |group: &Group| plan.chirp(plan.pairs[group.pair]);
        let spike_floor =
            precision.spike_slack().least_score(round.limits.floor[Kind::Spike]).min(f32::MAX);
        let argument = wire::Chunk {
            chirps: std::array::from_fn(|i| groups.get(i).map_or(0, chirp)),
            samples: unit.samples(precision),
            roots: unit.roots(precision, layout.route.root_columns(length.fft_len)),
            means: tables.means.address,
            work: scratch.work,
            power: scratch.power,
            receipts: self.receipts.address + (first_slot * size_of::<wire::Receipt>()) as Address,
            lags: self.lags.address + (lags_before * size_of::<wire::Lags>()) as Address,
            flags: self.flags.address,
            flagged: self.counts.address,
            flag_capacity: (self.flags.len() / size_of::<wire::Flag>()) as u32,
            first_slot: first_slot as u32,
            fft_len: length.fft_len as u32,
            spectra: length.spectra as u32,
            first_bin: plan.first_bin as u32,
            spot: [u32::MAX; 4],
            gain: layout.gain,
            largest_mean: layout.largest_mean,
            spike_floor: if pair.searches.has(Kind::Spike) { spike_floor } else { f32::INFINITY },
            relative: precision.margin().relative,
            leakage: precision.margin().leakage,
        };
        let (searches, groups) = (pair.searches, groups.len());
        Chunk { gpu, queue, precision, length, tables, searches, groups, scratch, argument }
    }
}

impl Round<'_> {
    /// The entries of a group in the buffer of lags.
    pub fn lags_in(&self, group: Group) -> usize {
        let plan = &self.unit.job.plan;
        plan.sites(plan.pairs[group.pair], Kind::Autocorr) * self.precision.lanes()
    }

    fn cost(&self, group: Group) -> f64 {
        let plan = &self.unit.job.plan;
        plan.cost(plan.pairs[group.pair])
    }

    fn beam(&self, group: Group) -> wire::Beam {
        let (plan, least_peak) = (&self.unit.job.plan, self.limits.gaussian_peak);
        let (model, length) = (plan.gaussian(), usize::from(plan.pairs[group.pair].length));
        wire::Beam {
            weights: self.unit.beam_weights.address,
            points: model.points as u32,
            half_width: model.half_width as u32,
            first_position: model.positions.start as u32,
            end_position: model.positions.end as u32,
            peak_scale: model.peak_scale,
            power_thresh: model.power_thresh as f32,
            chi_thresh: model.chi_thresh as f32,
            least_null_chi: self.demands.null_chi,
            least_crest: 1.0 + least_peak,
            least_whole_crest: 1.0 + least_peak.max(self.demands.peaks[length]),
            gate_pending: self.limits.gate_pending.into(),
            ..wire::Beam::default()
        }
    }
}
