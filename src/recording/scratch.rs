//! The corner turn. The filter bank gives every sub-band at one instant, and a piece needs one
//! sub-band at every instant: gigabytes lie between, so they pass through a temporary file.
//!
//! The file is a ring of tiles, in order of time. A tile holds one run of each sub-band: a scale,
//! then pairs of 16-bit numbers, which keep noise 80 dB below the run's strongest signal.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use crate::compute::pages;
use crate::math::{self, Complex32};

const SCALE_BYTES: usize = 4;
const SAMPLE_BYTES: usize = 4;

pub struct Scratch {
    file: Mutex<File>,
    subbands: usize,
    run_len: usize,
    /// The latest so many tiles are kept.
    ring_len: usize,
}

impl Scratch {
    /// A file that no one else sees, and that goes when the program ends, however it does.
    pub fn new(
        folder: &Path,
        subbands: usize,
        run_len: usize,
        ring_len: usize,
    ) -> io::Result<Self> {
        let file = Mutex::new(tempfile::tempfile_in(folder)?);
        Ok(Self { file, subbands, run_len, ring_len })
    }

    /// The tiles that hold some outputs of the filter bank.
    pub fn tiles(&self, outputs: &Range<u64>) -> Range<usize> {
        let run_len = self.run_len as u64;
        (outputs.start / run_len) as usize..outputs.end.div_ceil(run_len) as usize
    }

    pub fn ring_len(&self) -> usize {
        self.ring_len
    }

    fn run_bytes(&self) -> usize {
        SCALE_BYTES + self.run_len * SAMPLE_BYTES
    }

    fn at<T>(
        &self,
        (tile, subband): (usize, usize),
        act: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut file = self.file.lock().expect("no holder of the lock panics");
        let run = (tile % self.ring_len * self.subbands + subband) as u64;
        file.seek(SeekFrom::Start(run * self.run_bytes() as u64))?;
        act(&mut file)
    }

    /// Stores a tile, given as the outputs of one sub-band after those of another.
    pub fn store(&self, tile: usize, outputs: &[Complex32]) -> io::Result<()> {
        let mut bytes = vec![0; self.subbands * self.run_bytes()];
        let runs = bytes.chunks_exact_mut(self.run_bytes()).zip(outputs.chunks(self.run_len));
        for (run, samples) in runs {
            let scale = (math::peak(samples) / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
            let (head, codes) = run.split_at_mut(SCALE_BYTES);
            head.copy_from_slice(&scale.to_le_bytes());
            let steps = scale.recip();
            for (code, sample) in codes.as_chunks_mut().0.iter_mut().zip(samples) {
                let [[a, b], [c, d]] = [sample.re, sample.im].map(|part| nearest(part * steps));
                *code = [a, b, c, d];
            }
        }
        self.at((tile, 0), |file| file.write_all(&bytes))
    }

    /// Some outputs of one sub-band.
    pub fn load(&self, subband: usize, outputs: Range<u64>) -> io::Result<Runs> {
        let tiles = self.tiles(&outputs);
        let run_bytes = self.run_bytes();
        let mut bytes = vec![0; tiles.len() * run_bytes];
        for (tile, run) in tiles.zip(bytes.chunks_exact_mut(run_bytes)) {
            self.at((tile, subband), |file| file.read_exact(run))?;
        }
        let early = (outputs.start % self.run_len as u64) as usize;
        Ok(Runs { bytes, run_bytes, early, count: (outputs.end - outputs.start) as usize })
    }
}

/// Runs of one sub-band, as they were stored.
pub struct Runs {
    bytes: Vec<u8>,
    run_bytes: usize,
    /// The samples of the first run that are not wanted, and the number that are in all.
    early: usize,
    count: usize,
}

impl Runs {
    /// Scaled so that no power under- or overflows.
    pub fn samples(self) -> Vec<Complex32> {
        let Self { bytes, run_bytes, mut early, count } = self;
        let runs = bytes.chunks_exact(run_bytes).filter_map(<[u8]>::split_first_chunk);
        let runs = runs.map(|(scale, codes)| (f32::from_le_bytes(*scale), codes));
        let largest = runs.clone().map(|(scale, _)| scale).fold(0.0, f32::max);
        let mut samples = Vec::with_capacity(bytes.len() / SAMPLE_BYTES);
        pages::advise(samples.spare_capacity_mut());
        for (scale, codes) in runs {
            let part = |code| f32::from(i16::from_le_bytes(code)) * (scale / largest);
            let sample = |&[a, b, c, d]: &[u8; 4]| Complex32::new(part([a, b]), part([c, d]));
            samples.extend(codes.as_chunks().0[std::mem::take(&mut early)..].iter().map(sample));
        }
        samples.truncate(count);
        samples
    }
}

/// The nearest 16-bit integer. Adding 1.5·2²³ rounds it into the low bits, with no call or branch.
fn nearest(value: f32) -> [u8; 2] {
    ((value + 12_582_912.0).to_bits() as u16).to_le_bytes()
}
