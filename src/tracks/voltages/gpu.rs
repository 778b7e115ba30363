//! The transforms that flatten voltages, on a GPU and with the processor's bits.
//! `kernels/tracks/flatten.cl` draws the steps. The noise is still measured on the host.

use super::amplitudes::Amplitudes;
use super::synthesis::Synthesis;
use crate::compute::audit::audited;
use crate::compute::fft::{Spectrogram, Strip, turn};
use crate::compute::gpu::{Argument, Buffer, Gpu, Launch, Program, Queue, portable, shared};
use crate::compute::simd::MOST_LANES;
use crate::error::Result;
use crate::math::Complex32;
use crate::math::random::Random;

static PROGRAM: Program = portable!("tracks/flatten", "strip.h", "tracks/block.h");

/// These two sizes are fixed in the kernels.
const THREADS: usize = 256;
const BLOCK_POINTS: usize = 2048;

shared! {
    struct Framing { samples, frames, frame_bits, bands, part_bits, tile_bits, time_bins: u32; scale: f32; }
}

/// A queue, and the buffers of one piece.
pub struct Flattener<'a> {
    gpu: &'a dyn Gpu,
    queue: Box<dyn Queue>,
    /// One for each polarisation, as [`powers`](Self::powers) last saw them.
    samples: Vec<Buffer>,
    spectra: Buffer,
    /// A value for each bin of each frame: its power. Later it holds the amplitudes that are listed.
    cells: Buffer,
}

/// The tables of a [`Strip`].
struct Tables {
    turns: Buffer,
    places: Buffer,
    len: usize,
}

impl<'a> Flattener<'a> {
    pub fn new(gpu: &'a dyn Gpu) -> Result<Self> {
        let empty = gpu.allocate(0)?;
        Ok(Self {
            gpu,
            queue: gpu.queue()?,
            samples: Vec::new(),
            spectra: empty.clone(),
            cells: empty,
        })
    }

    /// Sets the powers of all frames of each polarisation. The processor repeats a few, as an audit.
    pub fn powers(&mut self, spectrograms: &[Spectrogram], powers: &mut [f32]) -> Result<()> {
        let gpu = self.gpu;
        audited(&gpu, "spectrograms", || self.try_powers(spectrograms, powers))
    }

    /// `None` if the audit fails.
    fn try_powers(&mut self, spectrograms: &[Spectrogram], all: &mut [f32]) -> Result<Option<()>> {
        self.samples.clear();
        let shares = spectrograms.iter().zip(all.chunks_mut(spectrograms[0].cells()));
        for (polarisation, (spectrogram, powers)) in shares.enumerate() {
            self.samples.push(self.queue.upload(self.gpu, spectrogram.samples)?);
            let (framing, tables) = self.transform_frames(polarisation, spectrogram)?;
            self.cells.reserve(self.gpu, size_of_val(powers))?;
            let Self { queue, spectra, cells, .. } = self;
            launch(
                &mut **queue,
                "square",
                [powers.len(), 1],
                &[spectra, &tables.places, cells, &framing],
            )?;
            queue.read_into(cells, 0, powers)?;

            let first = audit_index(spectrogram, spectrogram.frames());
            let found =
                &powers[first * tables.len..powers.len().min((first + MOST_LANES) * tables.len)];
            let mut expected = vec![0.0; found.len()];
            spectrogram.square(first, &mut expected);
            if *found != expected {
                return Ok(None);
            }
        }
        Ok(Some(()))
    }

    /// Sets `samples` to the sub-bands of each polarisation, and gives the device's copy of them. The
    /// processor repeats the stretch of a few frames, as an audit.
    pub fn bands(
        &mut self,
        syntheses: &[Synthesis],
        time_bins: usize,
        samples: &mut [Complex32],
    ) -> Result<Buffer> {
        let gpu = self.gpu;
        audited(&gpu, "flattened sub-bands", || self.try_bands(syntheses, time_bins, samples))
    }

    /// `None` if the audit fails.
    fn try_bands(
        &mut self,
        syntheses: &[Synthesis],
        time_bins: usize,
        samples: &mut [Complex32],
    ) -> Result<Option<Buffer>> {
        let gpu = self.gpu;
        let bands = gpu.allocate(size_of_val(samples))?;
        let count = samples.len() / syntheses.len() / time_bins;
        let part_tables = self.tables(syntheses[0].strip)?;
        let points = syntheses[0].spectrogram.frames() * count * part_tables.len;
        let parts = gpu.allocate(points * size_of::<Complex32>())?;
        for (polarisation, synthesis) in syntheses.iter().enumerate() {
            let (framing, tables) = self.transform_frames(polarisation, synthesis.spectrogram)?;
            let framing = Framing {
                bands: count as u32,
                part_bits: part_tables.len.ilog2(),
                tile_bits: synthesis.noise.tiles()[0].len().ilog2(),
                time_bins: time_bins as u32,
                scale: synthesis.power_scale(),
                ..framing
            };
            let Self { queue, spectra, cells, .. } = self;
            let queue = &mut **queue;
            let Amplitudes { by_bin, tiles, fillings } =
                Amplitudes::send(synthesis, cells, gpu, queue)?;
            launch(
                queue,
                "divide",
                [points, 1],
                &[spectra, &tables.places, &by_bin, &tiles, cells, &fillings, &parts, &framing],
            )?;
            transform(queue, &parts, points, &part_tables)?;
            let first = (polarisation * count * time_bins) as u32;
            launch(
                queue,
                "overlap",
                [time_bins, count],
                &[&parts, &part_tables.places, &bands, &first, &framing],
            )?;
        }
        self.queue.read_into(&bands, 0, samples)?;

        let hop = part_tables.len / 2;
        for (synthesis, samples) in syntheses.iter().zip(samples.chunks(count * time_bins)) {
            let frame = audit_index(synthesis.spectrogram, time_bins.div_ceil(hop));
            let stretch = frame * hop..time_bins.min((frame + MOST_LANES - 1) * hop);
            let mut expected = vec![Complex32::ZERO; count * stretch.len()];
            synthesis.fill_stretches(frame, expected.chunks_mut(stretch.len()).collect());
            let found = samples.chunks(time_bins).map(|band| &band[stretch.clone()]);
            if found.ne(expected.chunks(stretch.len())) {
                return Ok(None);
            }
        }
        Ok(Some(bands))
    }

    /// Queues the spectra of all frames of one polarisation.
    fn transform_frames(
        &mut self,
        polarisation: usize,
        spectrogram: &Spectrogram,
    ) -> Result<(Framing, Tables)> {
        let tables = self.tables(&spectrogram.strip)?;
        let window = self.queue.upload(self.gpu, &spectrogram.window)?;
        let points = spectrogram.cells();
        self.spectra.reserve(self.gpu, points * size_of::<Complex32>())?;
        let framing = Framing {
            samples: spectrogram.samples.len() as u32,
            frames: spectrogram.frames() as u32,
            frame_bits: tables.len.ilog2(),
            ..Framing::default()
        };
        let Self { queue, samples, spectra, .. } = self;
        launch(
            &mut **queue,
            "window_frames",
            [points, 1],
            &[&samples[polarisation], &window, spectra, &framing],
        )?;
        transform(&mut **queue, spectra, points, &tables)?;
        Ok((framing, tables))
    }

    fn tables(&mut self, strip: &Strip) -> Result<Tables> {
        let len = strip.len();
        let turns = self.queue.upload(self.gpu, &Vec::from_iter((0..len).map(|k| turn(k, len))))?;
        Ok(Tables { turns, places: self.queue.upload(self.gpu, &strip.places)?, len })
    }
}

/// A number under `count`, which the samples choose.
fn audit_index(spectrogram: &Spectrogram, count: usize) -> usize {
    let Complex32 { re, im } = spectrogram.samples[spectrogram.samples.len() / 3];
    Random::new(u64::from(re.to_bits()) << 32 | u64::from(im.to_bits())).bits() as usize % count
}

/// Queues a kernel with at least `x` threads, `y` times over.
fn launch(
    queue: &mut dyn Queue,
    kernel: &str,
    [x, y]: [usize; 2],
    arguments: &[&dyn Argument],
) -> Result<()> {
    let launch = Launch::new(&PROGRAM, kernel, [x.div_ceil(THREADS), y, 1], THREADS);
    // SAFETY: this file's kernels keep to the sizes that they are given, which its buffers were made for.
    unsafe { queue.launch(&launch, arguments) }
}

/// Queues the transforms of `count` points, in place.
fn transform(queue: &mut dyn Queue, points: &Buffer, count: usize, tables: &Tables) -> Result<()> {
    let len_bits = tables.len.ilog2();
    let (threads, mut span_bits) = ([count / (BLOCK_POINTS / THREADS), 1], len_bits);
    while 1 << span_bits > BLOCK_POINTS {
        launch(queue, "long_passes", threads, &[points, &tables.turns, &len_bits, &span_bits])?;
        span_bits -= 3;
    }
    launch(
        queue,
        "short_passes",
        threads,
        &[points, &tables.turns, &len_bits, &span_bits, &(count as u32)],
    )
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_struct_as_the_host_does() {
    crate::compute::gpu::check_layouts("tracks/flatten_layouts.h", &[Framing::FIELDS]);
}
