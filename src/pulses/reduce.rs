//! Reading the hits of one segment, and folding their series.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::known::Timing;
use super::screened;
use super::search::{Plan, PulseSearch};
use super::segment::{self, Segment};
use crate::compute::simd::Tier;
use crate::compute::stop::{self, Advanced};
use crate::dispersed::{self, Archive, Folding, Folds, Found, Series, known};
use crate::error::{ErrorKind, Result};
use crate::recording::Slot;
use crate::survey::{Coverage, Folder, Progress, Shard, Store};

/// The pieces whose series are in memory at once, at up to 60 MB each while they are unpacked.
const PIECES_IN_HAND: usize = 16;

/// What one segment gave.
#[derive(Clone)]
pub struct Reduced {
    /// For each piece, its findings less the series, if it has been searched.
    pub found: Vec<Option<Found>>,
    /// The blind folds. Their times run from the segment's start, and their significance is that in the segment alone.
    pub folds: Folds,
    /// The subintegrations of a known pulsar.
    pub parts: Vec<Arc<known::Part>>,
}

/// The finished segments, under the id of the first pass of each. A stream thus reads and folds each once.
pub type Memo = BTreeMap<String, Reduced>;

/// Where the hits of a segment lie, and who follows their folding.
#[derive(Clone, Copy)]
pub struct SegmentHits<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub segment: Segment<'a>,
    pub progress: &'a dyn Progress,
}

/// For each piece of a segment that has been searched, its findings less the series, and the digest of its samples.
type Read = (Vec<Option<Found>>, Vec<Option<u32>>);

impl Reduced {
    /// Folds a segment blindly, or by the `timing` of a known pulsar, unless an earlier merge has.
    pub fn of(
        hits: SegmentHits,
        search: &dispersed::Plan,
        timing: Option<&Timing>,
        coverage: &mut Coverage,
        memo: &mut Memo,
    ) -> Result<Self> {
        let SegmentHits { plan, store, segment, .. } = hits;
        if let Some(reduced) = memo.get(&segment.passes[0].id) {
            plan.pieces_of(segment.indices()).for_each(|piece| coverage.count(plan, piece));
            return Ok(reduced.clone());
        }
        let tier = Tier::chosen()?;
        let reduced = if let Some(timing) = timing {
            let turns = |time_s| timing.turns(time_s, search.band.top_hz());
            let mut subintegrator = known::Subintegrator::new(search, &turns, tier);
            let (found, _) = hits.read(coverage, |slot, piece, series| {
                subintegrator.add(piece.start_s(slot), piece.own_len(), series);
                Ok(())
            })?;
            Self {
                found,
                folds: Folds::default(),
                parts: subintegrator.parts().into_iter().map(Arc::new).collect(),
            }
        } else {
            let (archive, (found, digests)) = hits.archive(search, coverage)?;
            let screened = screened::load(store, &screened::key(segment, &digests));
            let folds = hits.fold(search, |folding, advanced| {
                folding.search(&archive, tier, &screened, advanced)
            })?;
            Self { found, folds, parts: Vec::new() }
        };
        if reduced.found.iter().all(Option::is_some) {
            memo.insert(segment.passes[0].id.clone(), reduced.clone());
        }
        Ok(reduced)
    }
}

/// Makes one shard's part of the first pass of the folding, in every segment.
pub fn share(
    plan: &Plan,
    store: &Store,
    shard: Shard,
    folder: &Folder,
    progress: &dyn Progress,
) -> Result<()> {
    segment::check(plan)?;
    let (tier, refuse) = (Tier::chosen()?, |cause| Err(ErrorKind::Input.because(cause)));
    for segment in Segment::all_of(plan) {
        let (search, hits) = (segment.plan()?, SegmentHits { plan, store, segment, progress });
        if search.settings.period_s.is_none() {
            return refuse(
                "this search had no --period, so there is no folding to share: leave out --shard",
            );
        }
        let (archive, (_, digests)) = hits.archive(&search, &mut Coverage::default())?;
        if digests.contains(&None) {
            return refuse("a fold needs all the pieces: finish every shard of the search first");
        }
        let groups = hits.fold(&search, |folding, advanced| {
            folding.screen(&archive, tier, shard.index, shard.count, advanced)
        })?;
        screened::save(folder, &screened::key(segment, &digests), shard, groups)?;
    }
    Ok(())
}

impl SegmentHits<'_> {
    /// The threshold is that of the segment alone, so that its folds hold however the survey grows.
    fn fold<T>(
        self,
        search: &dispersed::Plan,
        work: impl FnOnce(Folding, Advanced) -> Result<T>,
    ) -> Result<T> {
        let (samples, false_alarms) = (self.segment.samples(), search.settings.false_alarms);
        let progress = if search.folds.octaves.is_empty() { &() } else { self.progress };
        progress.begin(1.0);
        let done = work(Folding { plan: search, samples, false_alarms }, &|share| {
            progress.advanced(share)
        });
        progress.end();
        done
    }

    /// Gives `take` the series of each piece, in order, until it fails.
    fn read(
        self,
        coverage: &mut Coverage,
        mut take: impl FnMut(&Slot, &PulseSearch, Vec<Vec<Series>>) -> Result<()>,
    ) -> Result<Read> {
        let Self { plan, store, segment, .. } = self;
        let (indices, count) = (segment.indices(), segment.passes.len());
        let (mut found, mut digests) = (vec![None; count], vec![None; count]);
        for some in indices.clone().step_by(PIECES_IN_HAND) {
            let mut taken = stop::check();
            coverage.read(
                plan,
                some..indices.end.min(some + PIECES_IN_HAND),
                store,
                |piece, hits| {
                    let (pass, mut pulses) = (&plan.passes[piece.pass], hits.findings.pulses);
                    if taken.is_ok() {
                        taken = take(
                            &pass.slot,
                            pass.search.pulses(),
                            std::mem::take(&mut pulses.series),
                        );
                    }
                    found[piece.pass - indices.start] = Some(pulses);
                    digests[piece.pass - indices.start] = Some(hits.source_digest);
                },
            );
            taken?;
        }
        Ok((found, digests))
    }

    fn archive(self, search: &dispersed::Plan, coverage: &mut Coverage) -> Result<(Archive, Read)> {
        let scratch =
            if search.folds.octaves.is_empty() { Default::default() } else { self.store.scratch() };
        let (mut archive, start) = (Archive::new(&scratch), self.segment.first().1.own.start);
        let read = self.read(coverage, |_, piece, series| {
            archive.add(piece.own.start - start..piece.own.end - start, series).map_err(|cause| {
                ErrorKind::Write
                    .because(format_args!("no room for the series to fold: {cause}"))
                    .in_file(&scratch)
            })
        })?;
        Ok((archive, read))
    }
}
