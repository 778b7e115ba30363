//! A survey in its folder: what has been searched already, and what remains.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::folder::{Claim, Folder};
use super::lists::Lists;
use super::plan::{PieceIndex, Plan, Shard};
use super::publish::{Outcome, publish};
use super::request::Request;
use super::science::{Progress, Science};
use super::source::Source;
use super::store::Store;
use crate::compute::stop;
use crate::error::Result;
use crate::recording::{Cutter, Recording};
use crate::text::counted;

/// The least time from one refresh of the lists to the next, while a search runs.
const REFRESH_PERIOD: Duration = Duration::from_secs(30);
/// Refreshing the lists takes no more than one part in so many of a search's time.
const REFRESH_SHARE: u32 = 20;

/// When the lists are next to be refreshed, if a merge takes so long.
pub(super) fn next_refresh(merge: Duration) -> Instant {
    Instant::now() + REFRESH_PERIOD.max(REFRESH_SHARE * merge)
}

/// A search of some recordings into one folder, which may be partly done.
pub struct Survey<S: Science> {
    pub plan: Plan<S>,
    pub folder: Folder,
    /// The pieces of this process's share that have no hits yet, in the plan's order.
    pub remaining: Vec<PieceIndex>,
    /// All the pieces of that share.
    pub piece_count: usize,
    /// One for each of the plan's scans.
    pub(super) recordings: Vec<Recording>,
    /// When the lists are next written during a search. `None` if they are not.
    pub(super) refresh_due: Mutex<Option<Instant>>,
    /// About how long a merge takes. It is 0 for a shard, and for a search that keeps no files.
    pub(super) merge_s: f64,
    memo: Mutex<S::Memo>,
    _claim: Option<Claim>,
}

impl<S: Science> Survey<S> {
    /// Reads the recordings' headers, plans the pieces and claims the folder. Hits that the folder
    /// has already are used if the recordings still hold what they were made from.
    pub fn open(request: &Request<S::Settings>, pool: &ThreadPool) -> Result<Self> {
        let (recordings, plan) = pool.install(|| {
            let (recordings, scans) = request.open()?;
            S::lay_out(request, &recordings, scans).map(|plan| (recordings, plan))
        })?;
        let folder = request.folder.clone();
        let claim = || Self::claim(request, &recordings, &plan);
        let _claim = folder.is_on_disk().then(claim).transpose()?;

        let share = plan.share(request.shard);
        let is_refreshed = request.shard == Shard::WHOLE && folder.is_on_disk();
        let merge_s = if is_refreshed { pool.install(|| S::merge_s(&plan))? } else { 0.0 };
        // A merge may take as long with a few pieces as with all, as folding does.
        let refresh_due = is_refreshed.then(|| next_refresh(Duration::from_secs_f64(merge_s)));
        let mut survey = Self {
            plan,
            folder,
            remaining: Vec::new(),
            piece_count: share.len(),
            recordings,
            refresh_due: Mutex::new(refresh_due),
            merge_s,
            memo: Mutex::default(),
            _claim,
        };
        pool.install(|| {
            S::migrate(&survey.plan, &survey.recordings, &survey.folder)?;
            survey.find_remaining(&share)
        })?;
        Ok(survey)
    }

    /// Takes the request's folder for a plan, unless that would lose anything that the folder holds.
    fn claim(
        request: &Request<S::Settings>,
        recordings: &[Recording],
        plan: &Plan<S>,
    ) -> Result<Claim> {
        let sources = recordings.iter().map(|recording| Source::of(recording, &request.hints));
        let sources: Vec<_> = sources.collect::<Result<_>>()?;
        let (folder, lists) = (&request.folder, Lists::new(&request.folder));
        folder.require_no_stream()?;
        lists.require_same_survey(plan, &sources)?;
        lists.reserve::<S::Listing<'_>>(plan)?;
        let claim = folder.claim(plan)?;
        folder.set_sources(&sources)?;
        folder.clear_leftovers().map(|()| claim)
    }

    /// Sets `remaining` to those of `pieces` that have no valid and current hits.
    pub(super) fn find_remaining(&mut self, pieces: &[PieceIndex]) -> Result<()> {
        let store = Store::open([self.folder.clone()])?;
        let mut damaged = Vec::new();
        let mut stale = 0;
        self.remaining.clear();
        for pieces in pieces.chunk_by(|a, b| a.pass == b.pass) {
            let pass = &self.plan.passes[pieces[0].pass];
            let mut cutter = Cutter::new(&self.recordings[pass.scan], &self.folder.path);
            for &piece in pieces {
                if let Some(hits) = store.load(pass, piece.subband, &mut damaged) {
                    if hits.source_digest == cutter.digest(&pass.slot, piece.subband)? {
                        continue;
                    }
                    stale += 1;
                    self.folder.discard(pass, piece.subband)?;
                }
                self.remaining.push(piece);
            }
        }
        damaged
            .iter()
            .for_each(|warning| tracing::warn!("warning: {warning}; searching that piece again"));
        if stale > 0 {
            let pieces = counted(stale, "piece");
            tracing::warn!("warning: the recording has changed: searching {pieces} again");
        }
        Ok(())
    }

    /// The nominal seconds of one core that the remaining pieces take.
    pub fn remaining_cost_s(&self) -> f64 {
        let passes = self.remaining.chunk_by(|a, b| a.pass == b.pass);
        passes
            .map(|pieces| pieces.len() as f64 * self.plan.passes[pieces[0].pass].cost().core_s)
            .sum()
    }

    /// Merges the hits in the folder, on the current thread pool, and gives the listing to `then`.
    pub(super) fn merged<T>(
        &self,
        progress: &dyn Progress,
        then: impl FnOnce(&S::Listing<'_>) -> Result<T>,
    ) -> Result<T> {
        let store = Store::open([self.folder.clone()])?;
        let mut memo = self.memo.lock().expect("no holder of the lock panics");
        let listing = S::merge(&self.plan, &store, &mut memo, progress)?;
        stop::check()?;
        then(&listing)
    }

    /// Merges the hits in the folder, on the current thread pool, and writes the lists.
    pub(super) fn publish(&self) -> Result<Outcome> {
        self.merged(&(), |listing| publish(listing, &self.plan, &self.folder))
    }
}
