//! The corner turn. The filter bank gives every sub-band at one instant, and a piece needs one
//! sub-band at every instant: gigabytes lie between, so they pass through temporary files.
//!
//! The files hold a ring of tiles, in order of time. A tile holds one run of each sub-band: a scale,
//! then pairs of 16-bit numbers, which keep noise 80 dB below the run's strongest signal. The tiles
//! take turns at several files, since a system lets one thread at a time write to a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use crate::compute::reused;
use crate::math::{self, Complex32};
use crate::os;

const SCALE_BYTES: usize = 4;
const SAMPLE_BYTES: usize = 4;
/// One thread writes about 3 GB/s, so more files than this would outrun the filter bank.
const MOST_FILES: usize = 16;

/// A sample's I and Q, each the low byte first.
pub type Code = [u8; SAMPLE_BYTES];

/// What a count stands for in a run with this peak, and one over that.
pub fn scale_and_steps(peak: f32) -> [f32; 2] {
    let scale = (peak / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
    [scale, scale.recip()]
}

#[inline(always)]
pub fn code(sample: Complex32, steps: f32) -> Code {
    // Adding 1.5·2²³ rounds to the nearest whole number, in the low bits, with no call or branch.
    let nearest = |part: f32| (part * steps + 12_582_912.0).to_bits() & 0xffff;
    (nearest(sample.re) | nearest(sample.im) << 16).to_le_bytes()
}

#[inline(always)]
pub fn counts([a, b, c, d]: Code) -> Complex32 {
    Complex32::new(i16::from_le_bytes([a, b]).into(), i16::from_le_bytes([c, d]).into())
}

fn run_bytes(run_len: usize) -> usize {
    SCALE_BYTES + run_len * SAMPLE_BYTES
}

fn scale_and_codes(run: &[u8]) -> (f32, &[Code]) {
    let (scale, codes) = run.split_first_chunk().expect("a run starts with its scale");
    (f32::from_le_bytes(*scale), codes.as_chunks().0)
}

/// One run of each sub-band, as they are stored.
pub struct Tile {
    pub bytes: Vec<u8>,
    run_len: usize,
}

impl Tile {
    pub fn new(subbands: usize, run_len: usize) -> Self {
        Self { bytes: vec![0; subbands * run_bytes(run_len)], run_len }
    }

    /// From the outputs of one sub-band after those of another.
    #[inline(always)]
    pub fn pack(&mut self, outputs: &[Complex32]) {
        let runs = self.bytes.chunks_exact_mut(run_bytes(self.run_len));
        for (run, samples) in runs.zip(outputs.chunks(self.run_len)) {
            let [scale, steps] = scale_and_steps(math::peak(samples));
            let (head, codes) = run.split_at_mut(SCALE_BYTES);
            head.copy_from_slice(&scale.to_le_bytes());
            for (to, &sample) in codes.as_chunks_mut().0.iter_mut().zip(samples) {
                *to = code(sample, steps);
            }
        }
    }

    /// The scale and the samples of one run.
    pub fn run(&self, index: usize) -> (f32, &[Code]) {
        let len = run_bytes(self.run_len);
        scale_and_codes(&self.bytes[index * len..][..len])
    }
}

pub struct Scratch {
    files: Vec<File>,
    subbands: usize,
    run_len: usize,
    /// The latest so many tiles are kept.
    ring_len: usize,
    /// The bits of the scale of each run, by sub-band and then by place in the ring. With those at hand, a
    /// run is decoded as soon as it is read.
    scales: Vec<AtomicU32>,
}

impl Scratch {
    /// Files that no one else sees, and that go when the program ends, however it does.
    pub fn new(
        folder: &Path,
        subbands: usize,
        run_len: usize,
        ring_len: usize,
    ) -> io::Result<Self> {
        let files = (0..rayon::current_num_threads().min(MOST_FILES))
            .map(|_| tempfile::tempfile_in(folder));
        let scales = (0..subbands * ring_len).map(|_| AtomicU32::default()).collect();
        Ok(Self { scales, files: files.collect::<io::Result<_>>()?, subbands, run_len, ring_len })
    }

    /// The tiles that hold some outputs of the filter bank.
    pub fn tiles(&self, outputs: &Range<u64>) -> Range<usize> {
        let run_len = self.run_len as u64;
        (outputs.start / run_len) as usize..outputs.end.div_ceil(run_len) as usize
    }

    pub fn ring_len(&self) -> usize {
        self.ring_len
    }

    /// The file that holds a run, and its offset there.
    fn place(&self, tile: usize, subband: usize) -> (&File, u64) {
        let (turn, file) =
            (tile % self.ring_len / self.files.len(), tile % self.ring_len % self.files.len());
        (
            &self.files[file],
            (turn * self.subbands + subband) as u64 * run_bytes(self.run_len) as u64,
        )
    }

    fn scale(&self, tile: usize, subband: usize) -> &AtomicU32 {
        &self.scales[subband * self.ring_len + tile % self.ring_len]
    }

    pub fn store(&self, number: usize, tile: &Tile) -> io::Result<()> {
        for subband in 0..self.subbands {
            self.scale(number, subband).store(tile.run(subband).0.to_bits(), Ordering::Relaxed);
        }
        let (file, offset) = self.place(number, 0);
        os::write_at(file, offset, &tile.bytes)
    }

    /// Some outputs of one sub-band, scaled so that no power under- or overflows.
    pub fn load(&self, subband: usize, outputs: Range<u64>) -> io::Result<Vec<Complex32>> {
        let tiles = self.tiles(&outputs);
        let scales = tiles
            .clone()
            .map(|tile| f32::from_bits(self.scale(tile, subband).load(Ordering::Relaxed)));
        let largest = scales.fold(0.0, f32::max);
        let mut early = (outputs.start % self.run_len as u64) as usize;
        let mut samples = reused::vector(tiles.len() * self.run_len);
        let mut run = vec![0; run_bytes(self.run_len)];
        for tile in tiles {
            let (file, offset) = self.place(tile, subband);
            os::read_at(file, offset, &mut run)?;
            let (scale, codes) = scale_and_codes(&run);
            let (codes, factor) = (&codes[std::mem::take(&mut early)..], scale / largest);
            samples.extend(codes.iter().map(|&code| counts(code) * factor));
        }
        samples.truncate((outputs.end - outputs.start) as usize);
        Ok(samples)
    }
}

impl Drop for Scratch {
    /// Closing a file frees its pages, at about 20 GB/s, so the threads of a pool share that.
    fn drop(&mut self) {
        if rayon::current_thread_index().is_some() {
            self.files.par_drain(..).for_each(drop);
        }
    }
}
