//! The filter bank on a GPU, with the processor's bits. `kernels/filter_bank.cl` draws its steps.

use super::filter_bank::FilterBank;
use super::scratch::{self, Tile};
use crate::compute::audit::audited;
use crate::compute::gpu::{Argument, Buffer, Gpu, Launch, Program, Queue, portable, shared};
use crate::compute::simd::MOST_LANES;
use crate::error::Result;
use crate::math::random::Random;
use crate::math::{self, Complex32};

static PROGRAM: Program = portable!("filter_bank", "strip.h");

/// The threads of a block of `fold`, and of the other kernels.
const FOLD_THREADS: usize = 128;
const THREADS: usize = 256;

shared! {
    struct Bank { subbands, decimation, weights, instants, rotation: u32; sign: f32; }
}

/// What one of the host's threads has on the device, to filter one tile after another.
pub struct GpuFilter<'a> {
    gpu: &'a dyn Gpu,
    bank: &'a FilterBank,
    subbands: &'a [isize],
    instants: usize,
    /// What each input's Q is multiplied by.
    sign: f32,
    queue: Box<dyn Queue>,
    weights: Buffer,
    roots: Buffer,
    places: Buffer,
    inputs: Buffer,
    /// The passes go from one to the other.
    points: [Buffer; 2],
    /// Each run's peak, and then its scale.
    scales: Buffer,
}

impl<'a> GpuFilter<'a> {
    /// Whether tiles of so many instants repay the waits for a device, and fit its kernels.
    pub fn suits(bank: &FilterBank, instants: usize) -> bool {
        bank.division.subbands >= FOLD_THREADS && instants.is_multiple_of(THREADS)
    }

    /// For tiles of so many instants of some sub-bands. If it `conjugates`, the conjugates of the inputs are filtered.
    pub fn new(
        gpu: &'a dyn Gpu,
        bank: &'a FilterBank,
        subbands: &'a [isize],
        instants: usize,
        conjugates: bool,
    ) -> Result<Self> {
        let division = bank.division;
        let mut queue = gpu.queue()?;
        let places = Vec::from_iter(subbands.iter().map(|&number| division.place(number) as u32));
        let complexes = |count: usize| gpu.allocate(count * size_of::<Complex32>());
        Ok(Self {
            weights: queue
                .upload(gpu, &Vec::from_iter(bank.weights.iter().map(|weight| weight.re)))?,
            roots: queue.upload(gpu, &bank.transform.roots)?,
            places: queue.upload(gpu, &places)?,
            inputs: complexes(division.inputs_for(0, instants).1)?,
            points: [
                complexes(division.subbands * (instants + 1))?,
                complexes(division.subbands * (instants + 1))?,
            ],
            scales: complexes(subbands.len())?,
            gpu,
            bank,
            subbands,
            instants,
            sign: if conjugates { -1.0 } else { 1.0 },
            queue,
        })
    }

    /// Turns inputs from index `first` on into a tile, and audits it.
    pub fn filter(&mut self, inputs: &[Complex32], first: i64, tile: &mut Tile) -> Result<()> {
        let gpu = self.gpu;
        audited(&gpu, "filtered sub-bands", || {
            let peaks = self.unaudited(inputs, first, tile)?;
            Ok(self.agrees(inputs, first, &peaks, tile).then_some(()))
        })
    }

    /// Gives the peak of each run.
    fn unaudited(&mut self, inputs: &[Complex32], first: i64, tile: &mut Tile) -> Result<Vec<f32>> {
        let Self { queue, weights, roots, places, points, scales, instants, .. } = self;
        let (division, wanted) = (self.bank.division, self.subbands.len());
        let bank = Bank {
            subbands: division.subbands as u32,
            decimation: division.decimation as u32,
            weights: self.bank.weights.len() as u32,
            instants: *instants as u32,
            rotation: first.rem_euclid(division.subbands as i64) as u32,
            sign: self.sign,
        };
        let launch = |queue: &mut dyn Queue,
                      kernel,
                      [x, y]: [usize; 2],
                      arguments: &[&dyn Argument]| {
            let threads = if kernel == "fold" { FOLD_THREADS } else { THREADS };
            // SAFETY: `new` made room for a tile in each buffer, and the kernels keep to `bank`.
            unsafe { queue.launch(&Launch::new(&PROGRAM, kernel, [x, y, 1], threads), arguments) }
        };
        let (queue, [mut from, mut to]) = (&mut **queue, points.each_ref());
        queue.write(&self.inputs, 0, inputs)?;
        let grid = [division.subbands.div_ceil(FOLD_THREADS), *instants];
        launch(queue, "fold", grid, &[&self.inputs, weights, from, &bank])?;
        let mut stride = 1;
        for &prime in &self.bank.transform.factors {
            let grid = [division.subbands / prime, *instants / THREADS];
            launch(queue, "pass", grid, &[from, to, roots, &(prime as u32), &stride, &bank])?;
            (from, to, stride) = (to, from, stride * prime as u32);
        }
        launch(queue, "measure_runs", [wanted, 1], &[from, places, scales, &bank])?;
        let peaks = queue.read::<f32>(scales, 0, wanted)?;
        queue.write(
            scales,
            0,
            &Vec::from_iter(peaks.iter().map(|&peak| scratch::scale_and_steps(peak))),
        )?;
        launch(queue, "round_runs", [wanted, 1], &[from, places, scales, to, &bank])?;
        queue.read_bytes(to, 0, &mut tile.bytes)?;
        Ok(peaks)
    }

    /// The processor repeats a few instants of every sub-band, at a place that differs from tile to
    /// tile. It also requires one whole run to reach its peak, to within the rounding.
    fn agrees(&self, inputs: &[Complex32], first: i64, peaks: &[f32], tile: &Tile) -> bool {
        let mut random = Random::new(first as u64);
        let instant = random.bits() as usize % (self.instants - MOST_LANES);
        let skipped = instant * self.bank.division.decimation;
        let mut outputs = vec![Complex32::ZERO; MOST_LANES * self.subbands.len()];
        let inputs = &inputs[skipped..][..self.bank.division.inputs_for(0, MOST_LANES).1];
        let inputs = Vec::from_iter(inputs.iter().map(|z| Complex32::new(z.re, self.sign * z.im)));
        self.bank.filter(&inputs, first + skipped as i64, self.subbands, &mut outputs);
        let agrees = |(run, (outputs, &peak)): (usize, (&[Complex32], &f32))| {
            let [scale, steps] = scratch::scale_and_steps(peak);
            let (stored_scale, codes) = tile.run(run);
            let expected = outputs.iter().map(|&sample| scratch::code(sample, steps));
            math::peak(outputs) <= peak
                && stored_scale == scale
                && expected.eq(codes[instant..][..MOST_LANES].iter().copied())
        };
        let run = random.bits() as usize % peaks.len();
        let largest =
            tile.run(run).1.iter().map(|&code| scratch::counts(code).l1_norm()).fold(0.0, f32::max);
        outputs.chunks(MOST_LANES).zip(peaks).enumerate().all(agrees)
            && (largest - peaks[run] * scratch::scale_and_steps(peaks[run])[1]).abs() < 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::device::gpus_to_test;
    use crate::compute::gpu::faulty::Faulty;
    use crate::error::ErrorKind;
    use crate::recording::filter_bank::Division;

    const INSTANTS: usize = 256;
    const SUBBANDS: [isize; 4] = [-60, -1, 0, 17];

    /// The tile that a device makes of some noise, and the processor's.
    fn tiles(gpu: &dyn Gpu, subbands: usize) -> Result<[Vec<u8>; 2]> {
        let bank = FilterBank::new(Division { subbands, decimation: subbands * 17 / 20 })?;
        let (first, len) = bank.division.inputs_for(3, INSTANTS);
        let mut random = Random::new(1);
        let inputs = Vec::from_iter((0..len).map(|_| random.noise() * 20.0));
        let mut outputs = vec![Complex32::ZERO; SUBBANDS.len() * INSTANTS];
        bank.filter(
            &Vec::from_iter(inputs.iter().map(Complex32::conj)),
            first,
            &SUBBANDS,
            &mut outputs,
        );
        let [mut found, mut expected] = [(); 2].map(|()| Tile::new(SUBBANDS.len(), INSTANTS));
        expected.pack(&outputs);
        GpuFilter::new(gpu, &bank, &SUBBANDS, INSTANTS, true)?
            .filter(&inputs, first, &mut found)?;
        Ok([found.bytes, expected.bytes])
    }

    #[test]
    fn a_gpu_filters_to_the_very_bytes_that_the_processor_does() {
        for gpu in gpus_to_test() {
            for subbands in [363, 175] {
                let [found, expected] = tiles(&*gpu, subbands).unwrap();
                assert!(found == expected, "{subbands} sub-bands on {gpu}");
            }
        }
    }

    #[test]
    fn a_gpu_that_leaves_out_any_step_of_filtering_is_caught_by_the_audit() {
        for gpu in gpus_to_test() {
            for kernel in ["fold", "pass", "measure_runs", "round_runs"] {
                let error = tiles(&*Faulty::without(&gpu, kernel), 175).err();
                assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Fault), "{kernel}");
            }
        }
    }

    #[test]
    fn the_kernels_lay_out_their_struct_as_the_host_does() {
        crate::compute::gpu::check_layouts("filter_bank_layouts.h", &[Bank::FIELDS]);
    }
}
