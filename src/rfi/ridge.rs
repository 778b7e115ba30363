//! Following bright tones from frame to frame, however they drift or wander.

use std::f64::consts::PI;

use super::bandpass::Bandpass;
use super::notch::Course;
use crate::compute::fft::Spectrogram;
use crate::math::{Complex32, wrap};

/// A peak's least power over the noise, and over the bins just outside the window's main lobe.
const LEAST_POWER: f32 = 8.0;
const LEAST_SHARPNESS: f32 = 4.0;
/// How far a peak may lie from where a ridge is heading.
const GATE_BINS: f64 = 1.5;
/// A ridge ends after this many frames without a peak, and must have peaks in this share of them.
const LONGEST_GAP: usize = 8;
const LEAST_FILL: f64 = 0.7;
/// No fewer frames make a tone, since neighbouring frames share their noise.
const FEWEST_FRAMES: usize = 12;
/// A tone with this power in a frame would fill the searches with its spikes.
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
    /// Between bins. Along a ridge it does not wrap at the band's edges.
    pub bin: f64,
    /// Over the noise.
    pub power: f32,
    /// At the frame's middle, in half turns. A half-empty frame has none.
    phase: Option<f64>,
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
    fn first(&self) -> Peak {
        self.peaks[0]
    }

    fn last(&self) -> Peak {
        self.peaks[self.peaks.len() - 1]
    }

    /// The bin that the last few peaks point to.
    fn heading(&self, frame: usize) -> f64 {
        let (from, to) = (self.peaks[self.peaks.len().saturating_sub(LONGEST_GAP)], self.last());
        if self.peaks.len() < 3 { to.bin } else { along(from, to, frame) }
    }

    fn is_tone(&self, lasting: Lasting) -> bool {
        let loud_peaks = self.peaks.iter().filter(|peak| peak.power > LOUD_POWER).count();
        let is_loud = 2 * loud_peaks > self.peaks.len();
        let least_samples = if is_loud { lasting.loud } else { lasting.faint };
        let least_frames = (2 * least_samples / self.frame_len).max(FEWEST_FRAMES);
        let frames = self.last().frame + 1 - self.first().frame;
        frames >= least_frames && self.peaks.len() as f64 >= LEAST_FILL * frames as f64
    }

    /// Its course through gaps, and through the frames at each end where it starts and stops.
    pub fn course(&self) -> Course {
        let first_frame = self.first().frame.saturating_sub(Course::END_FRAMES / 2);
        let bin = |frame| {
            let next = self.peaks.partition_point(|peak| peak.frame < frame);
            let next = next.clamp(1, self.peaks.len() - 1);
            along(self.peaks[next - 1], self.peaks[next], frame)
        };
        let frames = first_frame..=self.last().frame + Course::END_FRAMES / 2;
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
    let (spectrogram, noise) = (Spectrogram::new(len), bandpass.in_bins(len));
    let (mut growing, mut found) = (Vec::<Ridge>::new(), Vec::new());
    let frames = spectrogram.frames(samples.len());
    for frame in 0..frames {
        let bins = spectrogram.bins(samples, frame);
        let powers = Vec::from_iter(bins.iter().zip(&noise).map(|(z, noise)| z.norm_sqr() / noise));
        let is_whole = (1..frames - 1).contains(&frame);
        let phase = |bin: usize| {
            is_whole.then(|| f64::from(libm::atan2f(bins[bin].im, bins[bin].re)) / PI + bin as f64)
        };
        let mut peaks = peaks(&powers, frame, phase);
        // The oldest ridges choose first.
        for ridge in &mut growing {
            let heading = ridge.heading(frame);
            let miss = |peak: &Peak| wrap(peak.bin - heading, len as f64);
            if let Some(index) = peaks.iter().position(|peak| miss(peak).abs() <= GATE_BINS) {
                let peak = peaks.swap_remove(index);
                ridge.peaks.push(Peak { bin: heading + miss(&peak), ..peak });
            }
        }
        let ended = growing.extract_if(.., |ridge| frame - ridge.last().frame > LONGEST_GAP);
        found.extend(ended.filter(|ridge| ridge.is_tone(lasting)));
        growing.extend(peaks.into_iter().map(|peak| Ridge { frame_len: len, peaks: vec![peak] }));
    }
    found.extend(growing.into_iter().filter(|ridge| ridge.is_tone(lasting)));
    found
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
