//! Searching pieces on this machine, several at a time.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::hits::Hits;
use super::piece::Piece;
use super::plan::{Pass, PieceIndex};
use super::search::Search;
use super::{Catalogue, Searcher, Store, Survey, publish};
use crate::error::{Error, ErrorKind, Result};
use crate::recording::{Cutter, Fetched};

/// What the pieces in hand may take together, so that memory stays under 1 GiB on any machine.
/// The rest is for pieces that must be cleaned of a transmitter, and for a GPU's driver.
const BYTES_IN_HAND: usize = 660 << 20;
/// What a search needs for each sample or power of its piece, the piece itself included.
const BYTES_PER_VALUE: usize = 32;
/// The track search needs less: the piece, its sub-bands, and the cells of one rate.
const TRACK_BYTES_PER_VALUE: usize = 24;

/// The lists are refreshed this often, but so that it takes no more than one part in so many.
pub(super) const REFRESH_PERIOD: Duration = Duration::from_secs(30);
const REFRESH_SHARE: u32 = 20;

/// Some pieces of a survey, cut as they are asked for. They must be in the plan's order.
pub struct Pieces<'a> {
    survey: &'a Survey,
    pool: &'a ThreadPool,
    wanted: &'a [PieceIndex],
    /// The scan in hand, and its cutter.
    cutter: Option<(usize, Cutter<'a>)>,
    /// The pass that has been filtered.
    filtered: Option<usize>,
}

/// A piece whose data are still to be unpacked, which any number of threads can do at once.
struct Packed<'a> {
    index: PieceIndex,
    pass: &'a Pass,
    source_digest: u32,
    fetched: Fetched,
}

impl Packed<'_> {
    fn unpack(self, pool: &ThreadPool) -> Piece {
        let Self { index, pass, source_digest, fetched } = self;
        let data = pool.install(|| fetched.data());
        Piece { pass: pass.clone(), subband: index.subband, source_digest, data }
    }
}

impl<'a> Pieces<'a> {
    pub fn new(survey: &'a Survey, wanted: &'a [PieceIndex], pool: &'a ThreadPool) -> Self {
        Self { survey, pool, wanted, cutter: None, filtered: None }
    }

    /// Cuts the first piece that is wanted.
    fn cut(&mut self) -> Result<Packed<'a>> {
        let PieceIndex { pass: index, subband } = self.wanted[0];
        let Survey { plan, recordings, folder, .. } = self.survey;
        let pass = &plan.passes[index];
        self.cutter.take_if(|(scan, _)| *scan != pass.scan);
        let open = || (pass.scan, Cutter::new(&recordings[pass.scan], &folder.path));
        let (_, cutter) = self.cutter.get_or_insert_with(open);
        if self.filtered.replace(index) != Some(index) {
            let alike = self.wanted.iter().take_while(|piece| piece.pass == index);
            cutter.filter(&pass.slot, &Vec::from_iter(alike.map(|piece| piece.subband)))?;
        }
        let fetched = cutter.fetch(&pass.slot, subband)?;
        let source_digest = cutter.digest(&pass.slot, subband, Some(&fetched))?;
        Ok(Packed { index: self.wanted[0], pass, source_digest, fetched })
    }

    /// Nothing follows an error.
    fn next_packed(&mut self) -> Option<Result<Packed<'a>>> {
        let rest = self.wanted.get(1..)?;
        let packed = self.pool.install(|| self.cut());
        self.wanted = if packed.is_ok() { rest } else { &[] };
        Some(packed)
    }
}

impl Iterator for Pieces<'_> {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_packed()?.map(|packed| packed.unpack(self.pool)))
    }
}

impl Survey {
    /// Searches the pieces, and keeps their hits. `advanced` is told of each step of progress, in
    /// nominal seconds of one core; an error from it ends the search.
    ///
    /// A device that is lost is dropped from `searchers`, and the others go on. It is an error only
    /// if it was the last.
    pub fn run(
        &mut self,
        searchers: &mut Vec<Searcher>,
        advanced: &(dyn Fn(f64) -> Result<()> + Sync),
    ) -> Result<()> {
        while let Some(first) = self.remaining.first() {
            let search = |piece: &PieceIndex| self.plan.passes[piece.pass].search.name();
            let count =
                self.remaining.iter().take_while(|piece| search(piece) == search(first)).count();
            let (done, failure) = self.run_alike(&self.remaining[..count], searchers, advanced);
            self.remaining.retain(|piece| done.binary_search(piece).is_err());
            match failure {
                None => {}
                Some((index, error)) if error.kind() == ErrorKind::DeviceLost => {
                    let lost = searchers.remove(index);
                    if searchers.is_empty() {
                        return Err(error);
                    }
                    tracing::warn!("going on without {lost}: {error}");
                }
                Some((_, error)) => return Err(error),
            }
        }
        Ok(())
    }

    /// Searches pieces of one search until the first error. Gives those that were finished, in
    /// order, and that error with the number of the searcher that met it.
    fn run_alike(
        &self,
        wanted: &[PieceIndex],
        searchers: &[Searcher],
        advanced: &(dyn Fn(f64) -> Result<()> + Sync),
    ) -> (Vec<PieceIndex>, Option<(usize, Error)>) {
        let pool = &searchers[0].compute().pool;
        let pieces = Mutex::new(Pieces::new(self, wanted, pool));
        let done = Mutex::new(Vec::new());
        let failure = Mutex::new(None);
        let has_failed = AtomicBool::new(false);
        let advanced = |cost_s: f64| match has_failed.load(Ordering::Relaxed) {
            true => Err(Error::stopped()),
            false => advanced(cost_s),
        };
        let attempt = |number: usize, step: &dyn Fn() -> Result<()>| {
            if let Err(error) = step() {
                match &mut *lock(&failure) {
                    first @ None => *first = Some((number, error)),
                    Some(_) if error.kind() == ErrorKind::Write => tracing::warn!("{error}"),
                    Some(_) => {}
                }
                has_failed.store(true, Ordering::Relaxed);
            }
        };
        let keep = |index: PieceIndex, hits: &Hits| {
            self.folder.save(&self.plan.passes[index.pass], index.subband, hits)?;
            lock(&done).push(index);
            self.refresh_if_due(pool);
            Ok(())
        };
        // The next piece is searched while the hits of the last wait for the disk.
        let work = |number: usize| {
            thread::scope(|scope| {
                let mut keeping = None;
                loop {
                    advanced(0.0)?;
                    let Some(packed) = lock(&pieces).next_packed().transpose()? else {
                        return Ok(());
                    };
                    let index = packed.index;
                    let hits = search(packed.unpack(pool), &searchers[number], &advanced)?;
                    let next = scope.spawn(move || attempt(number, &|| keep(index, &hits)));
                    if let Some(last) = keeping.replace(next) {
                        last.join().expect("keeping does not panic");
                    }
                }
            })
        };
        thread::scope(|scope| {
            for number in (0..searchers.len()).cycle().take(self.at_once(wanted, searchers)) {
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
            _ = pool.install(|| {
                let store = Store::open([self.folder.clone()])?;
                publish(
                    &Catalogue::new(&store.plan(&mut Vec::new())?, &store)?,
                    &store,
                    &self.folder,
                )
            });
            *due = Some(Instant::now() + REFRESH_PERIOD.max(REFRESH_SHARE * start.elapsed()));
        }
    }

    /// One piece for each thread and each GPU, as far as memory allows. Each search also divides a
    /// piece among the threads, so fewer pieces leave none idle.
    fn at_once(&self, wanted: &[PieceIndex], searchers: &[Searcher]) -> usize {
        let bytes = |piece: &PieceIndex| {
            let pass = &self.plan.passes[piece.pass];
            let is_tracks = matches!(pass.search, Search::Tracks(_));
            pass.slot.piece_len() * if is_tracks { TRACK_BYTES_PER_VALUE } else { BYTES_PER_VALUE }
        };
        let fitting = BYTES_IN_HAND / wanted.iter().map(bytes).max().unwrap_or(1);
        let threads = searchers[0].compute().pool.current_num_threads();
        let gpus = searchers.iter().filter(|searcher| searcher.is_gpu()).count();
        (threads + gpus).min(fitting).max(searchers.len())
    }
}

/// Searches a piece, and tells `advanced` of all its cost.
fn search(
    piece: Piece,
    searcher: &Searcher,
    advanced: &(dyn Fn(f64) -> Result<()> + Sync),
) -> Result<Hits> {
    let cost_s = piece.pass.piece_cost_s();
    let told = Mutex::new(0.0);
    let reached =
        |share: f64| advanced((share - std::mem::replace(&mut *lock(&told), share)) * cost_s);
    let hits = searcher.search(piece, &reached)?;
    // These hits are to be kept, so a request to stop can wait for the next piece.
    _ = reached(1.0);
    Ok(hits)
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no holder of the lock panics")
}
