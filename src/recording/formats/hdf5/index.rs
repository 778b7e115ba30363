//! Where the chunks of a dataset lie in the file.

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::layout::ChunkIndexing;
use hdf5_reader::{Dataset, Hdf5File};

use super::errors::{damaged, sorted};
use crate::error::Result;
use crate::recording::formats::array::{Array, Axes};

/// No file holds a larger chunk, and sums of a few such sizes fit in 64 bits.
const MOST_CHUNK_BYTES: u128 = 1 << 48;

#[derive(Debug)]
pub struct Index {
    /// The shape of every chunk. Those at the dataset's edges reach beyond it.
    pub array: Array,
    /// How many chunks there are along time, IF and frequency.
    pub grid: [usize; 3],
    /// Those that were written, in the order of their places.
    chunks: Vec<Chunk>,
}

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    /// In the grid.
    pub place: [usize; 3],
    pub offset: u64,
    /// As it is stored.
    pub bytes: u64,
    /// Bit n is set if the writer left out filter n for this chunk.
    pub skipped_filters: u32,
}

impl Index {
    pub fn chunk(&self, place: [usize; 3]) -> Option<Chunk> {
        let found = self.chunks.binary_search_by_key(&place, |chunk| chunk.place);
        found.ok().map(|index| self.chunks[index])
    }

    pub fn unwritten(&self) -> usize {
        self.grid.iter().product::<usize>() - self.chunks.len()
    }
}

/// Reads the index at `address`, of a dataset that has the shape `whole`.
pub fn read(
    file: &Hdf5File,
    dataset: &Dataset,
    whole: Array,
    address: u64,
    indexing: Option<&ChunkIndexing>,
) -> Result<Index> {
    let stated = dataset.chunks().and_then(|sides| <[u32; 3]>::try_from(sides).ok());
    let bytes_of = |sides: [u32; 3]| {
        sides.map(u128::from).iter().product::<u128>() * u128::from(whole.cell.bits / 8)
    };
    let stated = stated.filter(|&sides| (1..MOST_CHUNK_BYTES).contains(&bytes_of(sides)));
    let stated = stated.ok_or_else(|| damaged("its chunks have an impossible shape"))?;
    let sides @ [rows, ifs, channels] = stated.map(|side| side as usize);
    let grid = std::array::from_fn(|axis| (dataset.shape()[axis] as usize).div_ceil(sides[axis]));

    let mut chunks = Vec::new();
    for entry in entries(file, dataset, &stated, whole, address, indexing).map_err(sorted)? {
        let corner = <[u64; 3]>::try_from(entry.offsets).ok();
        let corner = corner
            .filter(|corner| (0..3).all(|axis| corner[axis].is_multiple_of(sides[axis] as u64)));
        let corner = corner.ok_or_else(|| damaged("a chunk lies off the grid of chunks"))?;
        let place: [usize; 3] = std::array::from_fn(|axis| corner[axis] as usize / sides[axis]);
        // An index may leave out the size of a chunk that has no filter.
        let bytes = if entry.size > 0 { entry.size } else { bytes_of(stated) as u64 };
        // A dataset that has shrunk may keep chunks beyond its edge.
        if (0..3).all(|axis| place[axis] < grid[axis]) {
            if bytes > file.storage().len().saturating_sub(entry.address) {
                return Err(damaged("a chunk lies beyond its end"));
            }
            chunks.push(Chunk {
                place,
                offset: entry.address,
                bytes,
                skipped_filters: entry.filter_mask,
            });
        }
    }
    chunks.sort_by_key(|chunk| chunk.place);
    if chunks.array_windows().any(|[one, next]| one.place == next.place) {
        return Err(damaged("two chunks have one place"));
    }
    Ok(Index { array: Array { axes: Axes { rows, ifs, channels }, ..whole }, grid, chunks })
}

/// HDF5 has six kinds of index.
fn entries(
    file: &Hdf5File,
    dataset: &Dataset,
    sides: &[u32],
    whole: Array,
    address: u64,
    indexing: Option<&ChunkIndexing>,
) -> hdf5_reader::error::Result<Vec<ChunkEntry>> {
    let storage = file.storage();
    let (offsets, lengths) = (file.superblock().offset_size, file.superblock().length_size);
    // Arrays number their chunks by the greatest shape that the dataset may grow to. For the two
    // kinds of fixed size, `hdf5-reader` would use the present shape, and so misplace them.
    let greatest = dataset.max_dims().unwrap_or(dataset.shape());
    match indexing {
        _ if Cursor::is_undefined_offset(address, offsets) => Ok(Vec::new()),
        None => {
            let leaves = collect_btree_v1_leaves_storage(
                storage,
                address,
                offsets,
                lengths,
                Some(3),
                sides,
                None,
            )?;
            let entry = |(key, address)| match key {
                BTreeV1Key::RawData { chunk_size, filter_mask, mut offsets } => {
                    offsets.truncate(3);
                    Some(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
                }
                _ => None,
            };
            Ok(leaves.into_iter().filter_map(entry).collect())
        }
        Some(&ChunkIndexing::SingleChunk { filtered_size, filters }) => {
            Ok(vec![chunk_index::single_chunk_entry(address, filtered_size, filters, 3)])
        }
        Some(ChunkIndexing::Implicit) => {
            let cell_bytes = whole.cell.bits as usize / 8;
            chunk_index::collect_implicit_chunk_entries(
                address,
                greatest,
                sides,
                cell_bytes,
                None,
                storage.len(),
            )
        }
        Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
            storage, address, offsets, lengths, greatest, sides, None,
        ),
        Some(ChunkIndexing::ExtensibleArray { .. }) => {
            let (shape, greatest) = (dataset.shape(), dataset.max_dims());
            collect_extensible_array_chunk_entries_storage(
                storage, address, offsets, lengths, shape, greatest, sides, None,
            )
        }
        Some(ChunkIndexing::BTreeV2) => chunk_index::collect_v2_chunk_entries_storage(
            storage, address, offsets, lengths, 3, sides, None,
        ),
    }
}
