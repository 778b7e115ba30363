//! Telling a GPU what to multiply each bin of each frame by, in few bytes.
//!
//! In most tiles of the noise model, a bin's amplitude is √(`by_bin`·`factor`·`scale`), with one factor for
//! the whole tile. The GPU works those out for itself. Only the other tiles are *listed* bin by bin: those
//! with a step of the gain, or with bins that become noise.

use super::synthesis::Synthesis;
use crate::compute::gpu::{Buffer, Gpu, Queue};
use crate::error::Result;
use crate::math::Complex32;

/// A word with this bit set is no float. Its other bits are an index: in a tile's word that of its first listed
/// amplitude, and in an amplitude's word that of the noise which replaces the bin.
const IS_INDEX: u32 = 1 << 31;
/// The least number whose root is left to a GPU. Rounding that root takes remainders down to 2⁻⁴⁸ of the number,
/// which must be normal floats, since a device may flush the others to zero.
const LEAST_SQUARE: f32 = f32::MIN_POSITIVE * (1_u64 << 48) as f32;
/// About the listed amplitudes that are sent together, which stay in a core's cache.
const LISTED_AT_ONCE: usize = 1 << 18;

/// The tables that the kernel `divide` takes.
pub struct Amplitudes {
    pub by_bin: Buffer,
    /// A word for each tile of each frame: its factor, or an index.
    pub tiles: Buffer,
    pub fillings: Buffer,
}

impl Amplitudes {
    /// The listed amplitudes go into `listed`, which has room for those of every bin.
    pub fn send(
        synthesis: &Synthesis,
        listed: &Buffer,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
    ) -> Result<Self> {
        let (noise, scale) = (synthesis.noise, synthesis.power_scale());
        // A frame has a power of two of bins, so its tiles are all alike, and have a power of two as well.
        let (by_bin, tile_len) = (noise.by_bin(), noise.tiles()[0].len());
        let least = |by_bin: &[f32]| by_bin.iter().copied().fold(f32::MAX, f32::min);
        let least_by_bin = Vec::from_iter(by_bin.chunks(tile_len).map(least));

        let (mut tiles, mut list) = (Vec::new(), List::default());
        let mut factors = vec![0.0; by_bin.len()];
        for (frame, bright) in synthesis.bright.iter().enumerate() {
            let mut plain = Vec::from_iter(noise.tile_factors(frame).zip(&least_by_bin).map(
                |(factor, least)| factor.filter(|factor| least * factor * scale >= LEAST_SQUARE),
            ));
            for run in bright {
                plain[run.start / tile_len..run.end.div_ceil(tile_len)].fill(None);
            }
            if plain.contains(&None) {
                synthesis.factors(frame, &mut factors);
            }
            let mut filling = synthesis.filling(frame);
            for (plain, factors) in plain.into_iter().zip(factors.chunks(tile_len)) {
                let listing = || list.add(factors, scale, &mut filling);
                tiles.push(plain.map_or_else(listing, f32::to_bits));
            }
            if list.unsent.len() >= LISTED_AT_ONCE {
                list.send(listed, queue)?;
            }
        }
        list.send(listed, queue)?;

        // Rounding the size up to a power of two lets the next piece use the same memory.
        let fillings = gpu.allocate(size_of_val(&*list.fillings).next_power_of_two())?;
        queue.write(&fillings, 0, &list.fillings)?;
        Ok(Self { by_bin: queue.upload(gpu, by_bin)?, tiles: queue.upload(gpu, &tiles)?, fillings })
    }
}

/// The listed amplitudes, and the noise for the bins that are replaced.
#[derive(Default)]
struct List {
    sent: usize,
    unsent: Vec<u32>,
    fillings: Vec<Complex32>,
}

impl List {
    /// Lists the bins of a tile, and gives the tile's word.
    fn add(&mut self, factors: &[f32], scale: f32, filling: &mut impl FnMut() -> Complex32) -> u32 {
        let first = self.unsent.len();
        self.unsent.extend(factors.iter().map(|factor| (factor * scale).sqrt().to_bits()));
        for (word, &factor) in self.unsent[first..].iter_mut().zip(factors) {
            if factor <= 0.0 || factor.is_nan() {
                *word = IS_INDEX | self.fillings.len() as u32;
                self.fillings.push(filling());
            }
        }
        IS_INDEX | (self.sent + first) as u32
    }

    fn send(&mut self, listed: &Buffer, queue: &mut dyn Queue) -> Result<()> {
        queue.write(listed, self.sent * size_of::<u32>(), &self.unsent)?;
        self.sent += self.unsent.len();
        self.unsent.clear();
        Ok(())
    }
}
