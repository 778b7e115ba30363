//! A dataset that is stored in chunks, each of which may have gone through filters.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5_reader::filters::{
    FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_SCALEOFFSET, FILTER_SHUFFLE,
    apply_pipeline_with_limit,
};
use hdf5_reader::messages::filter_pipeline::FilterDescription;

use super::bitshuffle::{self, Bitshuffle};
use super::errors::{damaged, sorted, unsupported};
use super::index::{Chunk, Index};
use super::unpack::{BOOKMARK_BYTES, Bookmarks, Codec, Unpacker};
use crate::compute::pages;
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::formats::array::Part;
use crate::recording::formats::bytes::read_at;
use crate::recording::unreadable;

/// The largest chunk that is unpacked whole, which every thread may do at once.
const MOST_WHOLE_BYTES: u64 = 1 << 28;

#[derive(Debug)]
pub struct Chunks {
    path: PathBuf,
    index: Index,
    filters: Vec<FilterDescription>,
    bookmarks: Bookmarks,
}

/// How to get at the bytes of a chunk.
enum Route {
    /// They lie in the file as they are.
    Direct,
    /// They are unpacked as far as they are needed. HDF5's shuffle filter leaves as many planes as a
    /// number has bytes: every number's first byte, then every second one, and so on.
    Streamed { codec: Codec, planes: usize },
    /// `hdf5-reader` unpacks them all at once.
    Whole,
}

impl Chunks {
    pub fn new(path: &Path, index: Index, filters: Vec<FilterDescription>) -> Result<Self> {
        let chunks =
            Self { path: path.to_owned(), index, filters, bookmarks: Bookmarks::default() };
        chunks.route(0)?;
        Ok(chunks)
    }

    fn cell_bytes(&self) -> usize {
        self.index.array.cell.bits as usize / 8
    }

    fn unpacked_bytes(&self) -> u64 {
        self.index.array.axes.rows as u64 * self.index.array.row_bits() / 8
    }

    fn route(&self, skipped_filters: u32) -> Result<Route> {
        let is_applied = |place: usize| place >= 32 || skipped_filters >> place & 1 == 0;
        let applied = self.filters.iter().enumerate().filter(|&(place, _)| is_applied(place));
        let applied = Vec::from_iter(applied.map(|(_, filter)| filter));
        let ids = Vec::from_iter(applied.iter().map(|filter| filter.id));
        let is_large = self.unpacked_bytes() > BOOKMARK_BYTES;
        // A checksum at the end covers the whole chunk, so a read of a part passes it over.
        let route = match *ids.strip_suffix(&[FILTER_FLETCHER32]).unwrap_or(&ids) {
            [] if ids.is_empty() || is_large => Route::Direct,
            [bitshuffle::FILTER] => {
                let codec =
                    Codec::Bitshuffle(Bitshuffle::new(&applied[0].client_data, self.cell_bytes())?);
                Route::Streamed { codec, planes: 1 }
            }
            [FILTER_DEFLATE] if is_large => Route::Streamed { codec: Codec::Deflate, planes: 1 },
            [FILTER_SHUFFLE, FILTER_DEFLATE] if is_large => {
                Route::Streamed { codec: Codec::Deflate, planes: self.cell_bytes() }
            }
            _ => Route::Whole,
        };
        if matches!(route, Route::Whole) {
            // The filters that are part of HDF5 itself have the first few numbers.
            if let Some(filter) = applied.iter().find(|filter| filter.id > FILTER_SCALEOFFSET) {
                let name = filter.name.as_deref().and_then(|name| name.split(';').next());
                let name = name.map_or(String::new(), |name| format!(" ({name:?})"));
                return Err(unsupported(format_args!(
                    "the filter {}{name} among {ids:?}",
                    filter.id
                )));
            }
            if self.unpacked_bytes() > MOST_WHOLE_BYTES {
                let mib = self.unpacked_bytes() >> 20;
                return Err(unsupported(format_args!(
                    "chunks of {mib} MiB under the filters {ids:?}"
                )));
            }
        }
        Ok(route)
    }

    /// Decodes a part of a chunk into `values`, whose rows are `stride` apart.
    fn copy(
        &self,
        file: &File,
        chunk: Chunk,
        part: &Part,
        values: &mut [f32],
        stride: usize,
    ) -> Result<()> {
        let (array, len) = (self.index.array, self.unpacked_bytes());
        let too_short = || Err(damaged("a chunk is shorter than its shape"));
        match self.route(chunk.skipped_filters)? {
            Route::Direct if chunk.bytes < len => too_short(),
            Route::Direct => array.copy(part, values, stride, |offset, bytes| {
                read_at(file, chunk.offset + offset, bytes)
            }),
            Route::Streamed { codec, planes } => {
                let unpacker = |_| Unpacker::new(file, chunk, len, codec, &self.bookmarks);
                let mut unpackers = Vec::from_iter((0..planes).map(unpacker));
                array.copy(part, values, stride, |offset, bytes| {
                    interleave(&mut unpackers, len, offset, bytes)
                })
            }
            Route::Whole => {
                let mut packed = vec![0; chunk.bytes as usize];
                read_at(file, chunk.offset, &mut packed)?;
                let (skipped, limit) = (chunk.skipped_filters, Some(len as usize + 1));
                let whole = apply_pipeline_with_limit(
                    &packed,
                    &self.filters,
                    skipped,
                    self.cell_bytes(),
                    None,
                    limit,
                );
                let whole = whole.map_err(sorted)?;
                if whole.len() as u64 != len {
                    return too_short();
                }
                array.copy(part, values, stride, |offset, bytes| {
                    bytes.copy_from_slice(&whole[offset as usize..][..bytes.len()]);
                    Ok(())
                })
            }
        }
    }
}

/// Fills `bytes` from an offset in a chunk of `len` bytes, whose planes have an unpacker each.
fn interleave(unpackers: &mut [Unpacker], len: u64, offset: u64, bytes: &mut [u8]) -> Result<()> {
    if let [only] = unpackers {
        return only.fetch(offset, bytes);
    }
    let planes = unpackers.len();
    let mut plane = vec![0; bytes.len() / planes];
    for (index, unpacker) in unpackers.iter_mut().enumerate() {
        unpacker.fetch((index as u64 * len + offset) / planes as u64, &mut plane)?;
        bytes.chunks_exact_mut(planes).zip(&plane).for_each(|(cell, &byte)| cell[index] = byte);
    }
    Ok(())
}

/// The cells of a chunk that was never written are NaN.
impl Table for Chunks {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        let file = File::open(&self.path).map_err(unreadable)?;
        let (sides, stride) = (self.index.array.axes, columns.len());
        let mut values = pages::untouched(rows.len() * stride);
        if self.index.unwritten() > 0 {
            values.fill(f32::NAN);
        }
        for (down, top, rows) in pieces(&rows, sides.rows) {
            for (across, left, columns) in pieces(&columns, sides.channels) {
                if let Some(chunk) = self.index.chunk([down, if_index / sides.ifs, across]) {
                    let part = Part { rows: rows.clone(), if_index: if_index % sides.ifs, columns };
                    self.copy(&file, chunk, &part, &mut values[top * stride + left..], stride)?;
                }
            }
        }
        Ok(values)
    }
}

/// For each chunk that a range meets along one axis: its place in the grid, how far into the range
/// it begins, and the part of it that the range covers.
fn pieces(range: &Range<usize>, side: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    (range.start / side..range.end.div_ceil(side)).map(move |place| {
        let edge = place * side;
        let (from, to) = (range.start.max(edge), range.end.min(edge + side));
        (place, from - range.start, from - edge..to - edge)
    })
}
