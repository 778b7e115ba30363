//! Taking samples from a radio as fast as they come, whatever the search is doing.
//!
//! The stream is written to disk in overlapping segments, each a short recording of its own. If the
//! segments that wait would pass the limit, a new one is counted and not kept.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;
use tempfile::TempDir;

use crate::files;

/// How a stream is cut, in bytes.
#[derive(Clone)]
pub struct Sizes {
    pub segment: u64,
    /// From the start of one segment to that of the next.
    pub advance: u64,
    /// The shortest last segment that is of use, after a whole one.
    pub least_last: u64,
    /// The segments that may be on the disk at once. At least two are, since they overlap.
    pub most_kept: usize,
    /// The folder for them.
    pub folder: PathBuf,
}

/// A stretch of the stream.
pub struct Segment {
    /// Its place in the stream, counted from 0.
    pub number: u64,
    /// Its file, which goes when this is dropped. `None` if it was skipped.
    pub kept: Option<Kept>,
    pub bytes: u64,
    /// Whether it holds more than one value. A radio that has not started yet may send a constant.
    pub varies: bool,
    /// Its first bytes, as many as the largest sample has.
    head: Vec<u8>,
}

impl Segment {
    /// Counts its next bytes.
    fn note(&mut self, bytes: &[u8]) {
        /// Two polarisations of two floats. The length of every other sample divides this.
        const LARGEST_SAMPLE: usize = 16;
        self.head.extend(bytes.iter().take(LARGEST_SAMPLE - self.head.len()));
        let mut places = bytes.iter().zip(self.bytes as usize..);
        self.varies =
            self.varies || places.any(|(&byte, at)| byte != self.head[at % LARGEST_SAMPLE]);
        self.bytes += bytes.len() as u64;
    }
}

pub struct Kept {
    pub path: PathBuf,
    /// The open file, which is locked so that no other process takes it for a leftover.
    file: File,
    _folder: TempDir,
    /// Every kept segment holds a clone of this, so its reference count tells how many are on the disk.
    _token: Arc<()>,
}

#[derive(Default)]
struct State {
    received: u64,
    /// When the first bytes came, and how many they were.
    first_read: Option<(Timestamp, usize)>,
    /// The segments that the disk has room for, once it has been full.
    room: Option<usize>,
    filling: VecDeque<Segment>,
    ready: VecDeque<Segment>,
    token: Arc<()>,
    has_ended: bool,
    failure: Option<io::Error>,
}

/// The segments of a stream that a thread of its own is reading.
pub struct Spool {
    shared: Arc<(Mutex<State>, Condvar)>,
    sizes: Sizes,
}

impl Spool {
    /// The thread is not waited for, since a silent radio would hold it for ever.
    pub fn start(mut stream: impl Read + Send + 'static, sizes: Sizes) -> Self {
        let spool = Self { shared: Arc::default(), sizes };
        let writer = Self { shared: Arc::clone(&spool.shared), sizes: spool.sizes.clone() };
        std::thread::spawn(move || {
            let mut block = vec![0; 1 << 18];
            let failure = loop {
                match stream.read(&mut block).and_then(|count| writer.take(&block[..count])) {
                    Ok(true) => {}
                    Ok(false) => break None,
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    Err(cause) => break Some(cause),
                }
            };
            writer.state().failure = failure;
            writer.end();
        });
        spool
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().expect("no holder of the lock panics")
    }

    /// Adds bytes to each segment that holds them. False once the stream has ended.
    fn take(&self, mut bytes: &[u8]) -> io::Result<bool> {
        let Sizes { segment, advance, .. } = self.sizes;
        let mut state = self.state();
        let goes_on = !bytes.is_empty() && !state.has_ended;
        if goes_on {
            state.first_read.get_or_insert((Timestamp::now(), bytes.len()));
        }
        while !bytes.is_empty() && goes_on {
            if state.received.is_multiple_of(advance) {
                let next = self.begin(&state);
                state.filling.push_back(next);
            }
            // Up to the next start or end of a segment.
            let room = (advance - state.received % advance).min(segment - state.filling[0].bytes);
            let (now, later) = bytes.split_at(bytes.len().min(room as usize));
            for segment in &mut state.filling {
                // A full disk costs this segment, and not the rest of the night.
                segment.kept.take_if(|kept| kept.file.write_all(now).is_err());
                segment.note(now);
            }
            state.received += now.len() as u64;
            if let Some(whole) = state.filling.pop_front_if(|first| first.bytes == segment) {
                state.ready.push_back(whole);
                self.shared.1.notify_all();
            }
            bytes = later;
        }
        Ok(goes_on)
    }

    fn begin(&self, state: &State) -> Segment {
        let keep = || {
            let folder = files::temporary_folder_in(&self.sizes.folder)?;
            let path = folder.path().join("stream");
            let file = File::create(&path)?;
            _ = file.try_lock_shared();
            io::Result::Ok(Kept { path, file, _folder: folder, _token: Arc::clone(&state.token) })
        };
        let has_room =
            Arc::strong_count(&state.token) <= state.room.unwrap_or(self.sizes.most_kept);
        let kept = has_room.then(keep).and_then(Result::ok);
        Segment {
            number: state.received / self.sizes.advance,
            kept,
            bytes: 0,
            varies: false,
            head: Vec::new(),
        }
    }

    /// Takes no more. What has come since the last whole segment becomes a short one.
    pub fn end(&self) {
        let mut state = self.state();
        if !std::mem::replace(&mut state.has_ended, true) {
            // The first holds all that any later one does.
            let last = std::mem::take(&mut state.filling).pop_front();
            let is_of_use =
                |last: &Segment| last.number == 0 || last.bytes >= self.sizes.least_last;
            state.ready.extend(last.filter(is_of_use));
        }
        self.shared.1.notify_all();
    }

    /// When the first bytes came, and how many they were.
    pub fn first_read(&self) -> Option<(Timestamp, usize)> {
        self.state().first_read
    }

    /// Frees the disk of the newest segment that waits, and keeps the spool that short from now on.
    /// False if none waits.
    pub fn shed(&self) -> bool {
        let state = &mut *self.state();
        let mut waiting = state.ready.iter_mut().chain(&mut state.filling).rev();
        let has_shed = waiting.find_map(|segment| segment.kept.take()).is_some();
        state.room = Some((Arc::strong_count(&state.token) - 1).max(2));
        has_shed
    }

    /// Ends the stream, and removes the files of the segments that still wait.
    pub fn discard(&self) {
        self.end();
        self.state().ready.clear();
    }

    /// Waits for the next segment, and ends the stream if `should_end` says so meanwhile.
    pub fn next(&self, should_end: &dyn Fn() -> bool) -> io::Result<Option<Segment>> {
        loop {
            if should_end() {
                self.end();
            }
            let mut state = self.state();
            match state.ready.pop_front() {
                Some(segment) => return Ok(Some(segment)),
                None if state.has_ended => return state.failure.take().map_or(Ok(None), Err),
                None => _ = self.shared.1.wait_timeout(state, Duration::from_millis(100)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A spool that has read all of a stream.
    fn whole_stream(len: u8, most_kept: usize, folder: &std::path::Path) -> Spool {
        let sizes =
            Sizes { segment: 10, advance: 8, least_last: 3, most_kept, folder: folder.into() };
        let spool = Spool::start(io::Cursor::new(Vec::from_iter(0..len)), sizes);
        while !spool.state().has_ended {
            std::thread::yield_now();
        }
        spool
    }

    /// Each segment's number and bytes.
    fn segments(len: u8, most_kept: usize) -> Vec<(u64, Option<Vec<u8>>)> {
        let folder = tempfile::tempdir().unwrap();
        let spool = whole_stream(len, most_kept, folder.path());
        let read = |kept: Kept| std::fs::read(&kept.path).unwrap();
        let segments = std::iter::from_fn(|| spool.next(&|| false).unwrap());
        segments.map(|segment| (segment.number, segment.kept.map(read))).collect()
    }

    #[test]
    fn segments_overlap_and_the_last_holds_only_what_is_new() {
        let bytes = |range: std::ops::Range<u8>| Some(Vec::from_iter(range));
        assert_eq!(segments(21, 9), [(0, bytes(0..10)), (1, bytes(8..18)), (2, bytes(16..21))]);
        assert_eq!(segments(18, 9).len(), 2);
        assert_eq!(segments(9, 9), [(0, bytes(0..9))]);
    }

    #[test]
    fn a_full_disk_takes_the_newest_segments_first() {
        let folder = tempfile::tempdir().unwrap();
        let spool = whole_stream(26, 9, folder.path());
        assert!(spool.shed());
        let segments = std::iter::from_fn(|| spool.next(&|| false).unwrap());
        assert!(segments.map(|segment| segment.kept.is_some()).eq([true, true, false]));
        assert!(!spool.shed());
    }

    #[test]
    fn a_search_that_falls_behind_loses_whole_segments_and_never_holds_up_the_stream() {
        let kept = Vec::from_iter(segments(42, 2).into_iter().map(|(_, bytes)| bytes.is_some()));
        assert_eq!(kept, [true, true, false, false, false]);
    }
}
