//! HDF5's bitshuffle filter with LZ4, in which most of Breakthrough Listen's data is stored.
//!
//! A chunk starts with its length (u64) and that of a block (u32), in bytes and big-endian. Each
//! block follows as a u32 length and raw LZ4. Unpacked, it holds bit 0 of every element, then bit 1,
//! and so on, with the first element in the lowest bit of a byte. The last block is cut to a
//! multiple of 8 elements, and those left over follow as they are.

/// The filter's registered number.
pub const FILTER: u16 = 32008;
/// The filter's fifth parameter says how blocks are compressed.
const LZ4: u32 = 2;
/// LZ4 unpacks one byte into at most this many.
const MOST_GROWTH: usize = 255;

/// The elements of a chunk, or what is wrong with it.
pub fn decode(parameters: &[u32], chunk: &[u8], element_bytes: usize) -> Result<Vec<u8>, String> {
    if parameters.get(4) != Some(&LZ4) {
        return Err("its bitshuffle filter does not use LZ4".into());
    }
    let elements = match element_bytes {
        1 => unpack::<1>(chunk),
        2 => unpack::<2>(chunk),
        4 => unpack::<4>(chunk),
        8 => unpack::<8>(chunk),
        _ => None,
    };
    elements.ok_or_else(|| "a compressed chunk cannot be unpacked".into())
}

/// For elements of `N` bytes.
fn unpack<const N: usize>(chunk: &[u8]) -> Option<Vec<u8>> {
    let (total, rest) = chunk.split_first_chunk()?;
    let (block, mut rest) = rest.split_first_chunk()?;
    let total_bytes = usize::try_from(u64::from_be_bytes(*total)).ok()?;
    let block_bytes = u32::from_be_bytes(*block) as usize;
    if block_bytes == 0 || !block_bytes.is_multiple_of(8 * N) {
        return None;
    }
    if total_bytes > MOST_GROWTH.saturating_mul(chunk.len()) {
        return None;
    }
    let mut elements = vec![0; total_bytes];
    let (shuffled, left_over) = elements.split_at_mut(total_bytes - total_bytes % (8 * N));
    let mut planes = vec![0; block_bytes.min(shuffled.len())];
    for block in shuffled.chunks_mut(block_bytes) {
        let (len, after) = rest.split_first_chunk()?;
        let (packed, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        let planes = &mut planes[..block.len()];
        if lz4_flex::block::decompress_into(packed, planes).ok()? != block.len() {
            return None;
        }
        unshuffle::<N>(planes, block);
        rest = after;
    }
    left_over.copy_from_slice(rest.get(..left_over.len())?);
    Some(elements)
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

#[cfg(test)]
mod tests {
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

    #[test]
    fn a_chunk_with_a_short_last_block_and_odd_elements_comes_back_and_a_cut_one_does_not() {
        for size in [1, 2, 4, 8] {
            let bytes = Vec::from_iter((0..size * 173).map(|n| (n * n / 7) as u8));
            let chunk = encode(&bytes, size, 64 * size);
            let parameters = [0, 3, size as u32, 0, LZ4];
            assert_eq!(decode(&parameters, &chunk, size), Ok(bytes));
            assert!((0..chunk.len()).all(|len| decode(&parameters, &chunk[..len], size).is_err()));
        }
    }
}
