//! Searching pieces on this machine, several at a time.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use rayon::ThreadPool;
use tracing::{Dispatch, dispatcher};

use super::hits::Hits;
use super::piece::Piece;
use super::pieces::Pieces;
use super::plan::{Pass, PieceIndex};
use super::resume::{Survey, next_refresh};
use super::science::Science;
use super::searcher::Searcher;
use crate::compute::device::Options;
use crate::compute::reused::Keeper;
use crate::compute::stop::{self, Advanced};
use crate::error::{Error, ErrorKind, Result};

/// The first error of a search, and the number of the searcher that met it.
pub(super) type Failure = (usize, Error);

impl<S: Science> Survey<S> {
    /// Searches the remaining pieces until the first error, and keeps their hits. The pieces in hand
    /// take at most about `memory_bytes` together. `advanced` is told of each step of progress, in
    /// nominal seconds of one core.
    pub(super) fn run(
        &mut self,
        searchers: &[Searcher<S>],
        memory_bytes: usize,
        advanced: Advanced,
    ) -> Option<Failure> {
        let _keeper = Keeper::new();
        while let Some(first) = self.remaining.first() {
            let search = |piece: &PieceIndex| self.plan.passes[piece.pass].search.name();
            let count =
                self.remaining.iter().take_while(|piece| search(piece) == search(first)).count();
            let wanted = &self.remaining[..count];
            let at_once = self.at_once(wanted, searchers, memory_bytes);
            let (done, failure) = self.run_alike(wanted, searchers, at_once, advanced);
            self.remaining.retain(|piece| done.binary_search(piece).is_err());
            if failure.is_some() {
                return failure;
            }
        }
        None
    }

    /// Searches pieces of one search until the first error. Returns those that were finished, in order.
    fn run_alike(
        &self,
        wanted: &[PieceIndex],
        searchers: &[Searcher<S>],
        at_once: usize,
        advanced: Advanced,
    ) -> (Vec<PieceIndex>, Option<Failure>) {
        let pool = &searchers[0].compute().pool;
        let pieces = Mutex::new(Pieces::new(self, wanted, pool));
        let done = Mutex::new(Vec::new());
        let failure = Mutex::new(None);
        let has_failed = AtomicBool::new(false);
        let stop = pool.install(stop::request);
        let advanced = |cost_s: f64| match has_failed.load(Ordering::Relaxed)
            || stop.load(Ordering::Relaxed)
        {
            true => Err(Error::stopped()),
            false => advanced(cost_s),
        };
        let log = dispatcher::get_default(Dispatch::clone);
        let attempt = |number: usize, step: &dyn Fn() -> Result<()>| {
            let _log = dispatcher::set_default(&log);
            if let Err(error) = step() {
                match &mut *lock(&failure) {
                    first @ None => *first = Some((number, error)),
                    Some(_) if error.kind() == ErrorKind::Write => tracing::warn!("{error}"),
                    Some(_) => {}
                }
                has_failed.store(true, Ordering::Relaxed);
            }
        };
        let keep = |index: PieceIndex, hits: &Hits<S>| {
            self.folder.save(&self.plan.passes[index.pass], index.subband, hits)?;
            lock(&done).push(index);
            self.refresh_if_due(pool);
            Ok(())
        };
        // Pieces take about equal times, and so go in rounds. If the last round would leave half of the threads
        // idle, its pieces share them all. In a full round, sharing only slows the pieces that have their own.
        let late = Some(wanted.len() % at_once).filter(|&left| left <= at_once / 2).unwrap_or(0);
        // The next piece is searched while the hits of the last wait for the disk.
        let work = |number: usize| {
            let stop = Arc::clone(&stop);
            let alone = Options { threads: Some(NonZeroUsize::MIN), stop, ..Options::default() };
            let own_pool = has_thread_for_each(pool, at_once).then(|| alone.pool()).transpose()?;
            thread::scope(|scope| {
                let mut keeping = None;
                loop {
                    advanced(0.0)?;
                    let gpu = searchers[number].gpu();
                    let Some(unread) = lock(&pieces).next_unread(gpu).transpose()? else {
                        return Ok(());
                    };
                    let index = unread.index;
                    let is_late = wanted[wanted.len() - late..].contains(&index);
                    let pool = own_pool.as_ref().filter(|_| !is_late).unwrap_or(pool);
                    let hits = search(unread.read(pool)?, &searchers[number], pool, &advanced)?;
                    let next = scope.spawn(move || attempt(number, &|| keep(index, &hits)));
                    if let Some(last) = keeping.replace(next) {
                        last.join().expect("keeping does not panic");
                    }
                }
            })
        };
        thread::scope(|scope| {
            for number in (0..searchers.len()).cycle().take(at_once) {
                scope.spawn(move || attempt(number, &|| work(number)));
            }
        });
        let mut done = std::mem::take(&mut *lock(&done));
        done.sort_unstable();
        (done, lock(&failure).take())
    }

    /// Writes the lists and the report of what has been found so far, now and then. Shards do not,
    /// and a failure is left for the last writing to report.
    fn refresh_if_due(&self, pool: &ThreadPool) {
        let Ok(mut due) = self.refresh_due.try_lock() else { return };
        let start = Instant::now();
        if due.is_some_and(|due| start >= due) {
            _ = pool.install(|| self.publish());
            *due = Some(next_refresh(start.elapsed()));
        }
    }

    /// One piece for each thread, and up to as many again to keep the threads busy while some wait for a GPU, as
    /// far as the host's and the GPUs' memory allow. Each search also divides a
    /// piece among the threads, so fewer pieces leave none idle.
    fn at_once(
        &self,
        wanted: &[PieceIndex],
        searchers: &[Searcher<S>],
        memory_bytes: usize,
    ) -> usize {
        let passes = || {
            wanted.chunk_by(|a, b| a.pass == b.pass).map(|pieces| &self.plan.passes[pieces[0].pass])
        };
        let bytes = |pass: &Pass<S>| {
            pass.cost().memory_bytes - self.recordings[pass.scan].bytes_spared(&pass.slot)
        };
        let fitting = memory_bytes / passes().map(bytes).fold(1, usize::max);
        let gpus = Vec::from_iter(searchers.iter().filter_map(Searcher::gpu));
        let on_each_gpu = gpus.iter().map(|gpu| {
            let bytes = passes().map(|pass| pass.cost().gpu_bytes).fold(1, usize::max);
            gpu.resources().memory_bytes / bytes
        });
        let on_gpus =
            on_each_gpu.min().map_or(usize::MAX, |count| count.saturating_mul(searchers.len()));
        let threads = searchers[0].compute().pool.current_num_threads();
        (threads + gpus.len() * (threads - 1).max(1)).min(fitting).min(on_gpus).max(searchers.len())
    }
}

/// Whether each piece in hand had better have one thread to itself. In a shared pool, a thread that
/// waits for a part of its piece takes up another piece, and its own then stands still until that one is
/// done. Beside a GPU there are more pieces than threads, which is allowed only if all cores are ours.
fn has_thread_for_each(pool: &ThreadPool, at_once: usize) -> bool {
    let threads = pool.current_num_threads();
    let has_all_cores = threads >= Options::default().thread_count();
    // Memory may allow a piece or two fewer than there are threads, whose idling costs less than sharing.
    threads > 2 && 4 * at_once >= 3 * threads && (at_once <= threads || has_all_cores)
}

/// Searches a piece, and tells `advanced` of all its cost.
fn search<S: Science>(
    piece: Piece<S>,
    searcher: &Searcher<S>,
    pool: &Arc<ThreadPool>,
    advanced: Advanced,
) -> Result<Hits<S>> {
    let cost_s = piece.pass.cost().core_s;
    let told = Mutex::new(0.0);
    let reached =
        |share: f64| advanced((share - std::mem::replace(&mut *lock(&told), share)) * cost_s);
    let hits = searcher.search_on(pool, piece, &reached)?;
    // A search that was stopped may have skipped some of its work.
    pool.install(stop::check)?;
    // These hits are to be kept, so a request to stop can wait for the next piece.
    _ = reached(1.0);
    Ok(hits)
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}
