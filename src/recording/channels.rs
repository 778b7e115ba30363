//! A stretch of a filterbank, turned so that each channel's samples lie together.
//!
//! A file holds one spectrum after another, while cleaning and dedispersion go along one channel
//! at a time. A piece that holds a whole sweep can have 5e8 cells, so bytes stay bytes.

use std::ops::Range;

use rayon::prelude::*;

use crate::compute::gpu::{Plain, bytes_of};
use crate::compute::pages;
use crate::compute::simd::prefetch;
use crate::error::Result;

/// A block is one thread's job. It has at least this many cells, and this many samples, which
/// make a run that is long enough for the processor to fetch ahead.
const BLOCK_CELLS: usize = 1 << 20;
const LEAST_BLOCK_LEN: usize = 1024;
/// Cells are turned in squares of this side, so that a byte's cache line is used whole.
const SQUARE: usize = 64;

/// Powers through time, channel by channel, from the highest frequency down.
#[derive(Clone, Debug, PartialEq)]
pub struct Channels {
    count: usize,
    len: usize,
    cells: Cells,
}

/// Blocks of time, each of which holds one run of each channel. The last block is shorter.
#[derive(Clone, Debug, PartialEq)]
enum Cells {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl Channels {
    /// From `len` spectra of `count` bytes. All threads call `read`, each for some of those spectra.
    pub(super) fn of_bytes(
        count: usize,
        len: usize,
        is_highest_first: bool,
        read: impl Fn(Range<usize>) -> Result<Vec<u8>> + Sync,
    ) -> Result<Self> {
        Ok(Self { count, len, cells: Cells::Bytes(turned(count, len, is_highest_first, read)?) })
    }

    /// The same from floats, with the lowest frequency first.
    pub(super) fn of_floats<S: AsRef<[f32]>>(
        count: usize,
        len: usize,
        read: impl Fn(Range<usize>) -> Result<S> + Sync,
    ) -> Result<Self> {
        Ok(Self { count, len, cells: Cells::Floats(turned(count, len, false, read)?) })
    }

    /// From spectra of `count` channels, each from the lowest frequency up.
    pub fn of_spectra(count: usize, spectra: &[f32]) -> Self {
        let some = |some: Range<usize>| Ok(&spectra[some.start * count..some.end * count]);
        Self::of_floats(count, spectra.len() / count, some).expect("the spectra are in memory")
    }

    /// The number of channels.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The samples in each channel.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Fills `values` with a channel's samples from `first` on. A missing sample is NaN.
    #[inline(always)]
    pub fn copy(&self, channel: usize, mut first: usize, mut values: &mut [f32]) {
        let block_len = block_len(self.count);
        while !values.is_empty() {
            let start = first / block_len * block_len;
            let run_len = block_len.min(self.len - start);
            let (these, rest) = values.split_at_mut(values.len().min(start + run_len - first));
            let place = start * self.count + channel * run_len + (first - start);
            match &self.cells {
                Cells::Floats(floats) => these.copy_from_slice(&floats[place..][..these.len()]),
                Cells::Bytes(bytes) => {
                    // The channel's next run lies a whole block on.
                    let next = bytes.as_ptr().wrapping_add(place + block_len * self.count);
                    prefetch(next.cast::<[u8; LEAST_BLOCK_LEN]>());
                    let bytes = &bytes[place..][..these.len()];
                    for (value, &byte) in these.iter_mut().zip(bytes) {
                        *value = byte.into();
                    }
                }
            }
            first += these.len();
            values = rest;
        }
    }

    /// The same values spectrum by spectrum, and from the lowest frequency up in each.
    pub fn to_spectra(&self) -> Vec<f32> {
        let mut spectra = vec![0.0; self.count * self.len];
        let mut run = [0.0; SQUARE];
        for (index, spectra) in spectra.chunks_mut(SQUARE * self.count).enumerate() {
            let run = &mut run[..spectra.len() / self.count];
            for channel in 0..self.count {
                self.copy(channel, index * SQUARE, run);
                let column = spectra[self.count - 1 - channel..].iter_mut().step_by(self.count);
                column.zip(&*run).for_each(|(cell, &value)| *cell = value);
            }
        }
        spectra
    }

    /// A checksum of every value.
    pub(super) fn digest(&self) -> u32 {
        let bytes = match &self.cells {
            Cells::Bytes(bytes) => bytes,
            Cells::Floats(floats) => bytes_of(floats),
        };
        let of_block = |block| crc32fast::hash(block).to_le_bytes();
        let digests: Vec<_> = bytes.par_chunks(BLOCK_CELLS).map(of_block).collect();
        crc32fast::hash(digests.as_flattened())
    }
}

fn block_len(channels: usize) -> usize {
    (BLOCK_CELLS / channels).max(LEAST_BLOCK_LEN).next_multiple_of(SQUARE)
}

/// The blocks of `len` spectra of `count` channels. `read` gives some of those spectra.
fn turned<T: Cell, S: AsRef<[T]>>(
    count: usize,
    len: usize,
    is_highest_first: bool,
    read: impl Fn(Range<usize>) -> Result<S> + Sync,
) -> Result<Vec<T>> {
    let block_len = block_len(count);
    // So many spectra are read at once as stay in a core's cache while they are turned.
    let batch_len = (BLOCK_CELLS / 4 / count).max(1).next_multiple_of(SQUARE);
    let mut cells = pages::untouched(count * len);
    cells.par_chunks_mut(count * block_len).enumerate().try_for_each(|(index, block)| {
        let (start, run_len) = (index * block_len, block.len() / count);
        let mut runs = Vec::from_iter(block.chunks_mut(run_len));
        if !is_highest_first {
            runs.reverse();
        }
        for first in (0..run_len).step_by(batch_len) {
            let batch = read(start + first..start + run_len.min(first + batch_len))?;
            let squares = batch.as_ref().chunks(SQUARE * count).zip((first..).step_by(SQUARE));
            for (spectra, first) in squares {
                for (runs, column) in runs.chunks_mut(SQUARE).zip((0..).step_by(SQUARE)) {
                    T::turn(&spectra[column..], count, runs, first);
                }
            }
        }
        Result::Ok(())
    })?;
    Ok(cells)
}

trait Cell: Plain + Send + Sync {
    /// Copies a column of `spectra`, which lie `pitch` apart, into each run from `first` on.
    fn turn(spectra: &[Self], pitch: usize, runs: &mut [&mut [Self]], first: usize) {
        turn_singly(spectra, pitch, runs, first);
    }
}

fn turn_singly<T: Copy>(spectra: &[T], pitch: usize, runs: &mut [&mut [T]], first: usize) {
    for (column, run) in runs.iter_mut().enumerate() {
        let cells = spectra[column..].iter().step_by(pitch);
        run[first..].iter_mut().zip(cells).for_each(|(to, &from)| *to = from);
    }
}

impl Cell for f32 {}

impl Cell for u8 {
    /// Four spectra are first woven into words, by vectors, which leaves a quarter of the moves.
    fn turn(spectra: &[u8], pitch: usize, runs: &mut [&mut [u8]], first: usize) {
        if runs.len() < SQUARE || spectra.len().div_ceil(pitch) < SQUARE {
            return turn_singly(spectra, pitch, runs, first);
        }
        let mut words = [[0u32; SQUARE]; SQUARE / 4];
        for (index, words) in words.iter_mut().enumerate() {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|row| &spectra[(4 * index + row) * pitch..][..SQUARE]);
            for column in 0..SQUARE {
                let [a, b, c, d] = [a, b, c, d].map(|row| u32::from(row[column]));
                words[column] = a | b << 8 | c << 16 | d << 24;
            }
        }
        for (column, run) in runs.iter_mut().enumerate().take(SQUARE) {
            for (to, words) in run[first..][..SQUARE].as_chunks_mut().0.iter_mut().zip(&words) {
                *to = words[column].to_le_bytes();
            }
        }
    }
}

#[cfg(test)]
#[test]
fn each_channel_holds_its_column_of_the_spectra_whatever_the_shape() {
    let mut random = crate::math::random::Random::new(1);
    for (count, len) in [(1, 300), (45, 130), (64, 64), (1100, 2100)] {
        let bytes = Vec::from_iter((0..count * len).map(|_| random.bits() as u8));
        let values = Vec::from_iter(bytes.iter().map(|&byte| f32::from(byte)));
        let read = |some: Range<usize>| Ok(&bytes[some.start * count..some.end * count]);
        let cells = Cells::Bytes(turned(count, len, false, read).unwrap());
        for channels in [Channels { count, len, cells }, Channels::of_spectra(count, &values)] {
            assert!(channels.to_spectra() == values, "{count} by {len}");
            let mut lowest = vec![0.0; len - 7];
            channels.copy(count - 1, 7, &mut lowest);
            assert!(lowest.iter().eq(values.iter().step_by(count).skip(7)));
        }
    }
}
