//! HDF5's bitshuffle filter, in which most of Breakthrough Listen's data is stored.
//!
//! A chunk is a run of blocks. Each holds bit 0 of its elements, then bit 1, and so on, with the first
//! element in the lowest bit of a byte. The last block is cut to a multiple of 8 elements, and those
//! left over follow as they are. With LZ4, the chunk starts with its length (u64) and that of a block
//! (u32), in bytes and big-endian, and each block is a u32 length and raw LZ4.

use super::errors::unsupported;
use crate::error::Result;

/// The filter's registered number.
pub const FILTER: u16 = 32008;
/// The size of a block where the filter's parameters leave it open.
const USUAL_BLOCK_BYTES: usize = 8192;
/// Blocks are meant to fit in a core's cache. One of over this size is damage.
const MOST_BLOCK_BYTES: usize = 1 << 26;

#[derive(Clone, Copy)]
pub struct Bitshuffle {
    pub has_lz4: bool,
    element_bytes: usize,
    /// The elements in a block by the parameters, or 0.
    block_len: usize,
}

impl Bitshuffle {
    /// The filter's fourth parameter is the length of a block, and the fifth its compression.
    pub fn new(parameters: &[u32], element_bytes: usize) -> Result<Self> {
        let parameter = |index: usize| parameters.get(index).copied().unwrap_or(0);
        let has_lz4 = match parameter(4) {
            0 => false,
            2 => true,
            3 => return Err(unsupported("bitshuffle with zstd")),
            other => return Err(unsupported(format_args!("bitshuffle with compression {other}"))),
        };
        Ok(Self { has_lz4, element_bytes, block_len: parameter(3) as usize })
    }

    pub fn header_bytes(self) -> usize {
        if self.has_lz4 { 12 } else { 0 }
    }

    /// The size of the blocks in a chunk of `len` bytes, unless its header is damaged.
    pub fn block_bytes(self, header: &[u8], len: u64) -> Option<usize> {
        let bytes = match header.split_first_chunk() {
            Some((total, _)) if u64::from_be_bytes(*total) != len => return None,
            Some((_, block)) => u32::from_be_bytes(*block.first_chunk()?) as usize,
            None if self.block_len > 0 => self.block_len * self.element_bytes,
            None => USUAL_BLOCK_BYTES,
        };
        ((1..=MOST_BLOCK_BYTES).contains(&bytes) && bytes.is_multiple_of(8 * self.element_bytes))
            .then_some(bytes)
    }

    /// The size of the next block when so many bytes are `left`, and whether it is shuffled.
    pub fn next_block(self, block_bytes: usize, left: u64) -> (usize, bool) {
        let len = left.min(block_bytes as u64) as usize;
        match len - len % (8 * self.element_bytes) {
            0 => (len, false),
            whole => (whole, true),
        }
    }

    /// Fills `elements` from a shuffled block, unless it is damaged.
    pub fn unpack(self, packed: &[u8], planes: &mut Vec<u8>, elements: &mut [u8]) -> Option<()> {
        planes.resize(elements.len(), 0);
        if !self.has_lz4 {
            planes.copy_from_slice(packed);
        } else if lz4_flex::block::decompress_into(packed, planes).ok()? != elements.len() {
            return None;
        }
        match self.element_bytes {
            1 => unshuffle::<1>(planes, elements),
            2 => unshuffle::<2>(planes, elements),
            4 => unshuffle::<4>(planes, elements),
            _ => unshuffle::<8>(planes, elements),
        }
        Some(())
    }
}

/// Turns 8·N bit planes into elements, and leaves the planes spoilt.
fn unshuffle<const N: usize>(planes: &mut [u8], elements: &mut [u8]) {
    let plane_len = planes.len() / (8 * N);
    for eight in planes.chunks_exact_mut(8 * plane_len) {
        exchange_bits::<4>(eight, plane_len, 0x0f);
        exchange_bits::<2>(eight, plane_len, 0x33);
        exchange_bits::<1>(eight, plane_len, 0x55);
    }
    // Now plane 8j + k holds byte j of elements k, k + 8, k + 16 and so on.
    let groups = &mut elements.as_chunks_mut::<N>().0.as_chunks_mut::<8>().0[..plane_len];
    for k in 0..8 {
        let rows: [&[u8]; N] =
            std::array::from_fn(|j| &planes[(8 * j + k) * plane_len..][..plane_len]);
        for (index, group) in groups.iter_mut().enumerate() {
            group[k] = std::array::from_fn(|j| rows[j][index]);
        }
    }
}

/// The bytes at one place in eight planes are a square of bits. This is one of the three steps that
/// transpose every such square: it exchanges the off-diagonal blocks whose side is `SIDE`.
fn exchange_bits<const SIDE: usize>(eight: &mut [u8], plane_len: usize, mask: u8) {
    for pair in eight.chunks_exact_mut(2 * SIDE * plane_len) {
        let (upper, lower) = pair.split_at_mut(SIDE * plane_len);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let difference = ((*upper >> SIDE) ^ *lower) & mask;
            *lower ^= difference;
            *upper ^= difference << SIDE;
        }
    }
}
