//! Unpacking a part of a compressed chunk, at a cost that does not grow with the chunk.
//!
//! Some writers make one chunk of each spectrum, or of the whole file, and every piece of the band
//! then needs a little of each. A compressed chunk can only be followed from its start. So whoever
//! follows one first leaves bookmarks, from which later reads go on.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::sync::{Mutex, MutexGuard};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};

use super::bitshuffle::Bitshuffle;
use super::errors::damaged;
use super::index::Chunk;
use crate::error::{Error, Result};
use crate::recording::formats::bytes::read_at;

/// The unpacked bytes between two bookmarks. Deflate's hold 43 kB each, which is 2% of this.
pub const BOOKMARK_BYTES: u64 = 1 << 21;
/// The bytes that are read from the file at once, and that deflate gives at once.
const STEP_BYTES: usize = 1 << 17;

#[derive(Clone, Copy)]
pub enum Codec {
    Bitshuffle(Bitshuffle),
    Deflate,
}

/// A place between two blocks of a chunk, with all that is needed to go on from there.
#[derive(Clone, Default)]
struct Bookmark {
    packed: u64,
    unpacked: u64,
    /// Bitshuffle's, once its header has been read.
    block_bytes: usize,
    /// Deflate's, once it has begun.
    window: Option<Box<InflateState>>,
}

/// Those of all chunks, by the chunk's offset in the file and the unpacked bytes before them.
#[derive(Default)]
pub struct Bookmarks(Mutex<BTreeMap<(u64, u64), Bookmark>>);

impl Bookmarks {
    /// The lock is held only to copy a bookmark in or out.
    fn lock(&self) -> MutexGuard<'_, BTreeMap<(u64, u64), Bookmark>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

impl fmt::Debug for Bookmarks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bookmarks", self.lock().len())
    }
}

/// Moves forward through one chunk, a block at a time.
pub struct Unpacker<'a> {
    packed: Packed<'a>,
    /// The chunk's length when it is unpacked.
    len: u64,
    codec: Codec,
    bookmarks: &'a Bookmarks,
    place: Bookmark,
    /// The unpacked bytes that end at `place`.
    block: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'a> Unpacker<'a> {
    pub fn new(
        file: &'a File,
        chunk: Chunk,
        len: u64,
        codec: Codec,
        bookmarks: &'a Bookmarks,
    ) -> Self {
        let packed = Packed { file, chunk, start: 0, buffer: Vec::new() };
        Self {
            packed,
            len,
            codec,
            bookmarks,
            place: Bookmark::default(),
            block: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Fills `bytes` from an unpacked offset, which is not before the end of the last fetch.
    pub fn fetch(&mut self, mut offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        let chunk = self.packed.chunk.offset;
        if offset / BOOKMARK_BYTES > self.place.unpacked / BOOKMARK_BYTES {
            let ahead = (chunk, self.place.unpacked + 1)..=(chunk, offset);
            if let Some((_, nearest)) = self.bookmarks.lock().range(ahead).next_back() {
                self.place = nearest.clone();
            }
        }
        while !bytes.is_empty() {
            while self.place.unpacked <= offset {
                let before = self.place.unpacked;
                match self.codec {
                    Codec::Bitshuffle(filter) => self.next_of_bitshuffle(filter, offset)?,
                    Codec::Deflate => self.next_of_deflate()?,
                }
                let after = self.place.unpacked;
                if after / BOOKMARK_BYTES > before / BOOKMARK_BYTES && after < self.len {
                    self.bookmarks
                        .lock()
                        .entry((chunk, after))
                        .or_insert_with(|| self.place.clone());
                }
            }
            let ready = &self.block[self.block.len() - (self.place.unpacked - offset) as usize..];
            let (filled, rest) = bytes.split_at_mut(ready.len().min(bytes.len()));
            filled.copy_from_slice(&ready[..filled.len()]);
            offset += filled.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    /// Moves past one block, and unpacks it only if it reaches the offset that is `wanted`.
    fn next_of_bitshuffle(&mut self, filter: Bitshuffle, wanted: u64) -> Result<()> {
        let place = &mut self.place;
        if place.block_bytes == 0 {
            let header = self.packed.take(&mut place.packed, filter.header_bytes())?;
            place.block_bytes = filter.block_bytes(header, self.len).ok_or_else(broken)?;
        }
        let (len, is_shuffled) = filter.next_block(place.block_bytes, self.len - place.unpacked);
        let mut packed_len = len;
        if is_shuffled && filter.has_lz4 {
            let prefix = self.packed.take(&mut place.packed, 4)?;
            packed_len = u32::from_be_bytes(std::array::from_fn(|index| prefix[index])) as usize;
        }
        place.unpacked += len as u64;
        if place.unpacked <= wanted {
            place.packed += packed_len as u64;
            return Ok(());
        }
        let packed = self.packed.take(&mut place.packed, packed_len)?;
        self.block.resize(len, 0);
        match is_shuffled {
            true => filter.unpack(packed, &mut self.scratch, &mut self.block).ok_or_else(broken)?,
            false => self.block.copy_from_slice(packed),
        }
        Ok(())
    }

    /// Blocks end at multiples of a step, so that all readers leave the same bookmarks.
    fn next_of_deflate(&mut self) -> Result<()> {
        let place = &mut self.place;
        let window = place.window.get_or_insert_with(|| InflateState::new_boxed(DataFormat::Zlib));
        self.block.resize((self.len - place.unpacked).min(STEP_BYTES as u64) as usize, 0);
        let is_last = place.unpacked + self.block.len() as u64 == self.len;
        let mut filled = 0;
        let mut has_ended = false;
        // The stream ends with a checksum of the whole chunk.
        while filled < self.block.len() || (is_last && !has_ended) {
            let packed = self.packed.from(place.packed, 0)?;
            let step = inflate(window, packed, &mut self.block[filled..], MZFlush::None);
            has_ended = step.status.map_err(|_| broken())? == MZStatus::StreamEnd;
            place.packed += step.bytes_consumed as u64;
            filled += step.bytes_written;
            if step.bytes_consumed + step.bytes_written == 0
                && !(has_ended && filled == self.block.len())
            {
                return Err(broken());
            }
        }
        place.unpacked += filled as u64;
        Ok(())
    }
}

/// The stored bytes of a chunk, read a step at a time.
struct Packed<'a> {
    file: &'a File,
    chunk: Chunk,
    /// Where in the chunk the buffer begins.
    start: u64,
    buffer: Vec<u8>,
}

impl Packed<'_> {
    /// At least `len` bytes from an offset on, and some unless the chunk ends there.
    fn from(&mut self, offset: u64, len: usize) -> Result<&[u8]> {
        let left = self.chunk.bytes.checked_sub(offset).filter(|&left| left >= len as u64);
        let left = left.ok_or_else(broken)?;
        if offset < self.start || offset + len.max(1) as u64 > self.start + self.buffer.len() as u64
        {
            self.buffer.resize(left.min(len.max(STEP_BYTES) as u64) as usize, 0);
            self.start = offset;
            read_at(self.file, self.chunk.offset + offset, &mut self.buffer)?;
        }
        Ok(&self.buffer[(offset - self.start) as usize..])
    }

    /// Exactly `len` bytes from an offset, which moves past them.
    fn take(&mut self, offset: &mut u64, len: usize) -> Result<&[u8]> {
        let bytes = self.from(*offset, len)?;
        *offset += len as u64;
        Ok(&bytes[..len])
    }
}

fn broken() -> Error {
    damaged("a compressed chunk cannot be unpacked")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// The format's definition, a bit at a time.
    fn encode(bytes: &[u8], size: usize, block_bytes: usize) -> Vec<u8> {
        let (shuffled, left_over) = bytes.split_at(bytes.len() - bytes.len() % (8 * size));
        let mut chunk = Vec::from((bytes.len() as u64).to_be_bytes());
        chunk.extend((block_bytes as u32).to_be_bytes());
        for block in shuffled.chunks(block_bytes) {
            let mut planes = vec![0; block.len()];
            for bit in 0..8 * block.len() {
                let place = bit % (8 * size) * (block.len() / size) + bit / (8 * size);
                planes[place / 8] |= (block[bit / 8] >> (bit % 8) & 1) << (place % 8);
            }
            let packed = lz4_flex::block::compress(&planes);
            chunk.extend((packed.len() as u32).to_be_bytes().into_iter().chain(packed));
        }
        [&chunk, left_over].concat()
    }

    /// Fetches a part of a chunk of `whole` bytes, after spoiling its first `spoilt` stored bytes.
    fn fetch(
        packed: &[u8],
        spoilt: usize,
        codec: Codec,
        marks: &Bookmarks,
        whole: usize,
        part: std::ops::Range<usize>,
    ) -> Result<Vec<u8>> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[&vec![0xff; spoilt], &packed[spoilt..]].concat()).unwrap();
        let chunk =
            Chunk { place: [0; 3], offset: 0, bytes: packed.len() as u64, skipped_filters: 0 };
        let mut bytes = vec![0; part.len()];
        Unpacker::new(&file, chunk, whole as u64, codec, marks)
            .fetch(part.start as u64, &mut bytes)?;
        Ok(bytes)
    }

    fn with_lz4(size: usize) -> Codec {
        Codec::Bitshuffle(Bitshuffle::new(&[0, 3, size as u32, 0, 2], size).unwrap())
    }

    #[test]
    fn a_chunk_with_a_short_last_block_and_odd_elements_comes_back_and_a_cut_one_does_not() {
        for size in [1, 2, 4, 8] {
            let bytes = Vec::from_iter((0..size * 173).map(|n| (n * n / 7) as u8));
            let (chunk, len) = (encode(&bytes, size, 64 * size), bytes.len());
            let all = |chunk| fetch(chunk, 0, with_lz4(size), &Bookmarks::default(), len, 0..len);
            assert_eq!(all(&chunk).unwrap(), bytes);
            assert!((0..chunk.len()).step_by(7).all(|cut| all(&chunk[..cut]).is_err()));
        }
    }

    #[test]
    fn a_second_read_deep_in_a_chunk_does_not_go_through_its_start() {
        let len = 5 * BOOKMARK_BYTES as usize / 2;
        let bytes = Vec::from_iter((0..len).map(|n| (n * n / 70_001) as u8));
        let deflated = miniz_oxide::deflate::compress_to_vec_zlib(&bytes, 1);
        for (codec, packed) in [(with_lz4(4), encode(&bytes, 4, 8192)), (Codec::Deflate, deflated)]
        {
            let marks = Bookmarks::default();
            for (spoilt, part) in [(0, len - 999..len), (1000, len / 2..len - 5)] {
                assert!(
                    fetch(&packed, spoilt, codec, &marks, len, part.clone()).unwrap()
                        == bytes[part]
                );
            }
            assert!(fetch(&packed, 1000, codec, &marks, len, 0..10).is_err());
        }
    }
}
