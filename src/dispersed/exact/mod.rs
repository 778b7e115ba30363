//! The one routine whose numbers are reported. It has the same bits on every processor.

pub mod chirp;
pub mod coherent;
pub mod plane;
pub mod rows;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::piece::{Piece, Samples};
use super::plan::{BOXCAR_REACH, Grouping, Octave, Plan, Stage};
use super::prepare::{self, Cleaning, Stream};
use crate::compute::simd::Tier;
use crate::math::{self, Span};
use coherent::Coherent;
use plane::Plane;
use rows::Rows;

/// The bins of a series that share one red-noise factor. The last tile also takes what is left over.
pub const TILE: usize = 4096;

/// A piece that is ready to be searched.
pub struct Prepared<'a> {
    pub plan: &'a Plan,
    pub tier: Tier,
    /// The samples of each channel that are the piece's own.
    pub own: usize,
    pub cleaning: Cleaning,
    streams: Vec<Stream>,
    /// A filterbank's cleaned samples, and how many come before the piece's own.
    plane: Option<(Arc<Plane>, usize)>,
    /// For each octave of the whole band that has one group, its rows over all that its series need.
    kept: Vec<Option<Rows>>,
    /// For each octave, the variance of the noise in one bin of a series.
    pub noises: Vec<f64>,
    /// The thresholds: for each octave and each of its widths, the excess that a boxcar needs in white noise.
    pub thresholds: Vec<Vec<f64>>,
}

impl<'a> Prepared<'a> {
    pub fn new(plan: &'a Plan, piece: Piece, tier: Tier) -> Self {
        let Piece { samples, own, seed, planted } = piece;
        let (streams, plane, cleaning) = match samples {
            Samples::Voltages(streams) => {
                let (streams, cleaning) = prepare::clean(plan, streams, &own, seed, &planted, tier);
                (streams, None, cleaning)
            }
            Samples::Powers(channels) => {
                let (plane, cleaning) = prepare::standardise(plan, &channels, &own, &planted, tier);
                (Vec::new(), Some((Arc::new(plane), own.start)), cleaning)
            }
        };
        // A quarter of the band holds more or less than its share of the noise, if channels are dead.
        let noise_of = |octave: &Octave| match (&plane, octave.quarter_of) {
            (Some((plane, _)), Some(_)) => {
                octave.noise * f64::from(math::mean(&plane.variances[octave.rows.clone()]))
            }
            _ => octave.noise,
        };
        let noises = Vec::from_iter(plan.octaves.iter().map(noise_of));
        let thresholds_of = |(octave, &noise): (&Octave, &f64)| {
            let need = |&width: &usize| match noise > 0.0 {
                true => {
                    let terms = width as f64 * noise * cleaning.terms_share;
                    plan.least_snr(octave, terms, own.len() as u64) * (width as f64 * noise).sqrt()
                }
                false => f64::INFINITY,
            };
            octave.widths.iter().map(need).collect()
        };
        let thresholds = plan.octaves.iter().zip(&noises).map(thresholds_of).collect();
        let mut prepared = Self {
            plan,
            tier,
            own: own.len(),
            cleaning,
            streams,
            plane,
            kept: Vec::new(),
            noises,
            thresholds,
        };
        prepared.kept = prepared.rows_to_keep();
        prepared
    }

    fn rows_to_keep(&self) -> Vec<Option<Rows>> {
        let plan = self.plan;
        let mut kept: Vec<Option<Rows>> = Vec::new();
        let whole_band = &plan.octaves[..plan.whole_band_octaves().count()];
        for octaves in whole_band.chunk_by(|a, b| a.stage == b.stage) {
            let stage = plan.stage_of(&octaves[0]);
            let Grouping::One { dm } = stage.grouping else {
                kept.push(None);
                continue;
            };
            let mut rows = match &self.plane {
                Some((plane, lead)) => {
                    let samples = Rows::of_plane(Arc::clone(plane), *lead);
                    (0..stage.level).fold(samples, |rows, _| rows.in_pairs())
                }
                None => {
                    let reach = |octave: &Octave| {
                        let bins = 0..(self.bins(octave) + BOXCAR_REACH) as i64;
                        let bins = plan.reach(octave, &(0..octave.trials), &bins);
                        [bins.start, bins.end].map(|bin| bin << (octave.level - stage.level))
                    };
                    let ends = || octaves.iter().flat_map(reach);
                    self.coherent(stage)
                        .rows(dm, ends().min().unwrap_or(0)..ends().max().unwrap_or(0))
                }
            };
            for pair in octaves.windows(2) {
                let coarser = (pair[0].level + 1..pair[1].level)
                    .fold(rows.in_pairs(), |rows, _| rows.in_pairs());
                kept.push(Some(std::mem::replace(&mut rows, coarser)));
            }
            kept.push(Some(rows));
        }
        kept
    }

    /// The piece's own bins in an octave.
    pub fn bins(&self, octave: &Octave) -> usize {
        self.own >> octave.level
    }

    /// The rows of an octave that has one group.
    pub fn kept(&self, octave: usize) -> Option<&Rows> {
        self.kept[self.plan.octaves[octave].quarter_of.unwrap_or(octave)].as_ref()
    }

    /// A filterbank's cleaned samples, and how many come before the piece's own.
    pub fn plane(&self) -> Option<(&Plane, usize)> {
        self.plane.as_ref().map(|(plane, lead)| (&**plane, *lead))
    }

    /// A filterbank's cleaned samples, as rows with a bin for each sample.
    pub fn samples(&self) -> Option<Rows> {
        self.plane.as_ref().map(|(plane, lead)| Rows::of_plane(Arc::clone(plane), *lead))
    }

    /// The voltages, as a stage takes them.
    pub fn coherent<'b>(&'b self, stage: &'b Stage) -> Coherent<'b> {
        Coherent { band: &self.plan.band, stage, streams: &self.streams, tier: self.tier }
    }

    /// What `make(rows, trial)` gives for each of some ascending trials, from the rows of the
    /// trial's group over all that some bins of its series need.
    pub fn with_rows<T: Send>(
        &self,
        number: usize,
        trials: &[usize],
        bins: &Range<i64>,
        make: impl Fn(&Rows, usize) -> T + Sync,
    ) -> Vec<T> {
        let plan = self.plan;
        let octave = &plan.octaves[number];
        let coherent = self.coherent(plan.stage_of(octave));
        let mut made = Vec::new();
        for trials in trials.chunk_by(|&a, &b| plan.batch(octave, a) == plan.batch(octave, b)) {
            let [first, last] =
                [trials[0], trials[trials.len() - 1]].map(|trial| plan.group(octave, trial));
            let reach = plan.reach(octave, &first.trials, bins);
            let spectra = self.kept(number).is_none().then(|| {
                let dms = Span::between(first.dm, last.dm);
                coherent.spectra(plan.batch(octave, trials[0]).dm, dms, reach.clone())
            });
            for trials in trials.chunk_by(|&a, &b| plan.group(octave, a) == plan.group(octave, b)) {
                let mut rows = self.kept(number).map_or(Cow::Owned(Rows::default()), Cow::Borrowed);
                if let Some(spectra) = &spectra {
                    spectra.rows(plan.group(octave, trials[0]).dm, reach.clone(), rows.to_mut());
                }
                made.par_extend(trials.par_iter().map(|&trial| make(&rows, trial)));
            }
        }
        made
    }

    /// The excess in some bins of a trial's series, by a plain sum over its group's rows.
    pub fn series(
        &self,
        octave: &Octave,
        rows: &Rows,
        trial: usize,
        bins: &Range<i64>,
    ) -> Vec<f32> {
        let shifts = self.plan.shifts(octave, trial);
        self.tier.vectorise(
            #[inline(always)]
            || rows.sum(octave.rows.clone(), &shifts, bins),
        )
    }

    /// The tile that holds a bin.
    pub fn tile(&self, octave: &Octave, bin: usize) -> Range<usize> {
        let last = (self.bins(octave) / TILE).max(1) - 1;
        let tile = (bin / TILE).min(last);
        tile * TILE..if tile == last { self.bins(octave) } else { (tile + 1) * TILE }
    }
}
