//! Single kernels, set up on one of a unit's FFT lengths, for benchmarks.

use std::hint::black_box;

use super::super::{Limits, StageTimes};
use super::cosines::Cosines;
use super::matrix::Matrix;
use super::samples::Samples;
use super::series::SeriesScreen;
use super::sites::Sites;
use super::spectra::Spectra;
use super::zoom::{Filter, Zoom};
use crate::compute::simd::{Routine, Tier, Vector};
use crate::multibeam::exact::Job;
use crate::multibeam::screen::criteria::FitCriteria;

/// A part of the work on a plan's last pair.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// De-chirping and transforming every spectrum.
    Transform,
    /// Cutting one spectrum into channels.
    Channels,
    /// Transforming one spectrum's channels at one rate.
    Zoom,
    /// That, and then the cosine transform.
    ZoomAndAutocorr,
    /// The pair's searches that follow a bin through time.
    Series,
}

impl Kernel {
    /// A closure that runs the kernel once.
    pub(crate) fn prepare<'a>(
        self,
        tier: Tier,
        job: &'a Job,
        limits: &'a Limits,
    ) -> Box<dyn FnMut() + 'a> {
        tier.run(Prepare { kernel: self, job, limits })
    }
}

struct Prepare<'a> {
    kernel: Kernel,
    job: &'a Job,
    limits: &'a Limits,
}

impl<'a> Routine for Prepare<'a> {
    type Output = Box<dyn FnMut() + 'a>;

    fn run<V: Vector>(self) -> Self::Output {
        let Self { kernel, job, limits } = self;
        let (plan, index) = (&job.plan, job.plan.pairs.len() - 1);
        let (length, chirp) = (plan.length(plan.pairs[index]), plan.chirp(plan.pairs[index]));
        let samples = Samples::<V>::new(&job.samples);
        if let Kernel::Transform | Kernel::Series = kernel {
            let (mut spectra, mut matrix) = (Spectra::new(length.fft_len), Matrix::new());
            matrix.reshape(spectra.order(), length.spectra);
            let mut transform = move |matrix: &mut Matrix<V>| {
                spectra.set_chirp(chirp);
                (0..length.spectra).for_each(|i| _ = spectra.powers(&samples, i, matrix.row(i)));
            };
            transform(&mut matrix);
            if let Kernel::Transform = kernel {
                return Box::new(move || transform(&mut matrix));
            }
            let (mut screen, criteria) = (SeriesScreen::new(plan), FitCriteria::new(plan, limits));
            return Box::new(move || {
                let (sites, times) = (&mut Sites::new(index, limits), &mut StageTimes::default());
                _ = screen.screen(&matrix, &criteria, black_box(sites), &|| Ok(()), times);
            });
        }
        let (filter, mut zoom) = (Filter::new(length.fft_len), Zoom::new(length.fft_len));
        let mut cosines = Cosines::new();
        zoom.aim(&samples, &filter, 0, chirp);
        Box::new(move || match kernel {
            Kernel::Channels => zoom.aim(&samples, &filter, 0, chirp),
            Kernel::Zoom => _ = black_box(zoom.powers(chirp, None)),
            _ => _ = black_box((zoom.powers(chirp, Some(&mut cosines)), cosines.score())),
        })
    }
}
