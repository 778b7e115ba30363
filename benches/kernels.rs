//! Times the CPU kernels on 2^20 samples of noise. `WATERHOLE_SIMD` chooses the tier.

use divan::Bencher;
use waterhole::internals::{Kernel, Noise};

const SAMPLES: usize = 1 << 20;

fn main() {
    divan::main();
}

fn time(bencher: Bencher, noise: waterhole::Result<Noise>, kernel: Kernel) {
    bencher.bench_local(noise.unwrap().kernel(kernel).unwrap());
}

/// One pair.
#[divan::bench(args = [64, 1024, 4096, 16_384, 32_768, 131_072])]
fn transform(bencher: Bencher, fft_len: usize) {
    time(bencher, Noise::tracking(fft_len), Kernel::Transform);
}

/// One spectrum, for a whole group of rates.
#[divan::bench(args = [32_768, 131_072])]
fn channels(bencher: Bencher, fft_len: usize) {
    time(bencher, Noise::tracking(fft_len), Kernel::Channels);
}

/// One spectrum at one rate.
#[divan::bench(args = [32_768, 131_072])]
fn zoom(bencher: Bencher, fft_len: usize) {
    time(bencher, Noise::tracking(fft_len), Kernel::Zoom);
}

/// One spectrum at one rate.
#[divan::bench]
fn zoom_and_autocorr(bencher: Bencher) {
    time(bencher, Noise::tracking(131_072), Kernel::ZoomAndAutocorr);
}

/// One pair.
#[divan::bench(args = [128, 512, 2048, 8192, 32_768], max_time = 2)]
fn folds(bencher: Bencher, segment_len: usize) {
    time(bencher, Noise::tracking(SAMPLES / segment_len), Kernel::Series);
}

/// One pair.
#[divan::bench(args = [2048, 8192, 16_384])]
fn gaussians(bencher: Bencher, fft_len: usize) {
    time(bencher, Noise::drifting(fft_len), Kernel::Series);
}
