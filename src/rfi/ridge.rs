//! The bright tones of a unit as *ridges*: chains of sharp peaks, whose phases place them finely.

use std::f64::consts::PI;

use super::bandpass::Bandpass;
use super::chain::{Chain, Sighting, follow};
use super::notch::Course;
use crate::compute::fft::Spectrogram;
use crate::math::{Complex32, Span, wrap};

/// A peak must have the first power over the noise, which noise passes in one bin of 3000. It must also have
/// the second over the bins just outside the window's main lobe, which a hump of noise does not.
const LEAST_POWER: f32 = 8.0;
const LEAST_SHARPNESS: f32 = 4.0;
/// A peak is taken to be this uncertain, so that a ridge accepts one within 1.5 bins of its heading.
/// Noise has a peak so near in one frame of 1000.
const DEVIATION_BINS: f64 = 0.5;
/// A ridge has peaks in this share of its frames or more.
const LEAST_FILL: f64 = 0.7;
/// No fewer frames make a tone, since neighbouring frames share their noise.
const FEWEST_FRAMES: usize = 12;
/// A tone with this power in a frame is over ten times MultiBeam's threshold for spikes, and would
/// fill the searches with them.
const LOUD_POWER: f32 = 300.0;

/// The fewest samples that a tone must last for.
#[derive(Clone, Copy)]
pub struct Lasting {
    pub faint: usize,
    pub loud: usize,
}

impl Lasting {
    pub fn for_all(samples: usize) -> Self {
        Self { faint: samples, loud: samples }
    }
}

/// A tone in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    pub frame: usize,
    /// The tone's place, in bins from the middle of the band. It need not be whole.
    pub bin: f64,
    /// Its power over the noise.
    pub power: f32,
    /// Its phase at the frame's middle, in half turns. A half-empty frame has none.
    phase: Option<f64>,
}

impl Sighting for Peak {
    fn frame(&self) -> usize {
        self.frame
    }

    fn middle(&self) -> f64 {
        self.bin
    }

    fn deviation(&self) -> f64 {
        DEVIATION_BINS
    }

    fn span(&self) -> Span {
        Span::around(self.bin, 0.0)
    }

    fn power(&self) -> f64 {
        self.power.into()
    }
}

impl Peak {
    /// The tone's bin halfway to a later peak, and whether their phases gave it.
    ///
    /// From one frame to the next, bin b loses b half turns. Along a ridge the errors of such steps
    /// cancel, so they place a faint tone ten times better than amplitudes do.
    pub fn bin_towards(self, later: Self) -> (f64, bool) {
        let rough = self.bin.midpoint(later.bin);
        match self.phase.zip(later.phase).filter(|_| later.frame == self.frame + 1) {
            Some((from, to)) => (rough + wrap(from - to - rough, 2.0), true),
            None => (rough, false),
        }
    }
}

/// The peaks of one tone, in order of time.
#[derive(Debug)]
pub struct Ridge {
    pub frame_len: usize,
    pub peaks: Vec<Peak>,
}

impl Ridge {
    /// The ridge's place in every frame: through its gaps too, and through the frames at each end where the
    /// tone starts and stops.
    pub fn course(&self) -> Course {
        let first_frame = self.peaks[0].frame.saturating_sub(Course::END_FRAMES / 2);
        let bin = |frame| {
            let next = self.peaks.partition_point(|peak| peak.frame < frame);
            let next = next.clamp(1, self.peaks.len() - 1);
            along(self.peaks[next - 1], self.peaks[next], frame)
        };
        let frames = first_frame..=self.peaks[self.peaks.len() - 1].frame + Course::END_FRAMES / 2;
        Course { first_frame, bins: frames.map(bin).collect() }
    }
}

fn along(from: Peak, to: Peak, frame: usize) -> f64 {
    let slope = (to.bin - from.bin) / (to.frame - from.frame) as f64;
    to.bin + slope * (frame as f64 - to.frame as f64)
}

pub fn find(
    samples: &[Complex32],
    bandpass: &Bandpass,
    len: usize,
    lasting: Lasting,
) -> Vec<Ridge> {
    let (spectrogram, noise) = (Spectrogram::new(samples, len), bandpass.in_bins(len));
    let frames = spectrogram.frames();
    let peaks_of = |(frame, bins): (usize, Vec<Complex32>)| {
        let powers = Vec::from_iter(bins.iter().zip(&noise).map(|(z, noise)| z.norm_sqr() / noise));
        let is_whole = (1..frames - 1).contains(&frame);
        let phase = |bin: usize| {
            is_whole.then(|| f64::from(libm::atan2f(bins[bin].im, bins[bin].re)) / PI + bin as f64)
        };
        let mut peaks = peaks(&powers, frame, phase);
        peaks.iter_mut().for_each(|peak| peak.bin = wrap(peak.bin, len as f64));
        peaks.sort_by(|a, b| a.bin.total_cmp(&b.bin));
        peaks
    };
    let is_tone = |chain: &Chain<Peak>| {
        let loud_peaks = chain.own.iter().filter(|peak| peak.power > LOUD_POWER).count();
        let is_loud = 2 * loud_peaks > chain.own.len();
        let least_samples = if is_loud { lasting.loud } else { lasting.faint };
        chain.frames() >= (2 * least_samples / len).max(FEWEST_FRAMES) && chain.fill() >= LEAST_FILL
    };
    let chains = follow(spectrogram.spectra(0..frames).enumerate().map(peaks_of), is_tone);
    chains.into_iter().map(|chain| Ridge { frame_len: len, peaks: chain.own }).collect()
}

fn peaks(powers: &[f32], frame: usize, phase: impl Fn(usize) -> Option<f64>) -> Vec<Peak> {
    let peak = |(bin, &power): (usize, &f32)| {
        let near = |step: isize| powers[bin.wrapping_add_signed(step) % powers.len()];
        let is_sharp = power > near(-1)
            && power >= near(1)
            && power >= LEAST_SHARPNESS * 0.5 * (near(-3) + near(3));
        // Under a Hann window, three amplitudes give a tone's place exactly.
        let [below, at, above] = [near(-1), power, near(1)].map(f32::sqrt);
        let shift = 2.0 * (above - below) / (below + 2.0 * at + above);
        is_sharp.then(|| Peak {
            frame,
            bin: bin as f64 + f64::from(shift),
            power,
            phase: phase(bin),
        })
    };
    powers.iter().enumerate().filter(|&(_, &power)| power > LEAST_POWER).filter_map(peak).collect()
}
