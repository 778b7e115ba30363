//! One thread's tables and buffers, and how it does an item of work.

use std::sync::OnceLock;

use super::super::{Limits, Proceed, Stage, StageTimes};
use super::autocorr::Autocorr;
use super::coarse_screen::{CoarseScreen, CoarseTask};
use super::matrix::Matrix;
use super::powers::BinOrder;
use super::samples::Samples;
use super::series::SeriesScreen;
use super::sites::Sites;
use super::spectra::Spectra;
use super::table::{self, Rate, Table};
use super::work::{self, RateGroup, WorkItem};
use super::zoom::{self, Filter, Zoom};
use crate::compute::simd::Vector;
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::multibeam::screen::criteria::FitCriteria;
use crate::multibeam::screen::sharing::coarse::Run;
use crate::sah::signal::Kind;

/// What all threads read.
pub struct Shared<'a, V> {
    samples: Samples<'a, V>,
    /// One for each of the plan's lengths that is zoomed.
    filters: Vec<OnceLock<Filter<V>>>,
    /// One for each that has tables.
    transforms: Vec<OnceLock<table::Transform>>,
}

impl<'a, V: Vector> Shared<'a, V> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            samples: Samples::new(&job.samples),
            filters: for_each_length(job),
            transforms: for_each_length(job),
        }
    }
}

/// The terms on which a batch is screened.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub limits: &'a Limits,
    pub criteria: &'a FitCriteria,
    pub proceed: Proceed<'a>,
}

/// Its tables for each of the plan's lengths are made when they are first needed.
pub struct Worker<'a, V: Vector> {
    job: &'a Job,
    spectra: Vec<Option<Spectra<V>>>,
    zooms: Vec<Option<Zoom<V>>>,
    autocorr: Option<Autocorr<V>>,
    coarse_screen: Option<CoarseScreen<V>>,
    table: Table<V>,
    series: SeriesScreen<'a, V>,
    matrix: Matrix<V>,
}

impl<'a, V: Vector> Worker<'a, V> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            spectra: for_each_length(job),
            zooms: for_each_length(job),
            autocorr: None,
            coarse_screen: None,
            table: Table::new(),
            series: SeriesScreen::new(&job.plan),
            matrix: Matrix::new(),
        }
    }

    /// Screens an item of work, and gives its part of each of its pairs' sites.
    pub fn screen<'t>(
        &mut self,
        item: WorkItem,
        shared: &Shared<V>,
        terms: Terms<'t>,
        times: &mut StageTimes,
    ) -> Result<Vec<Sites<'t>>> {
        match item {
            WorkItem::Pair(index) => Ok(vec![self.pair(index, shared, terms, times)?]),
            WorkItem::Zoom(group, spectrum) => self.zoom(group, spectrum, shared, terms, times),
            WorkItem::Table(group) => self.table(group, shared, terms, times),
            WorkItem::CoarseScreen(run, spectrum) => {
                self.coarse_screen(run, spectrum, shared, terms, times)
            }
        }
    }

    fn pair<'t>(
        &mut self,
        index: usize,
        shared: &Shared<V>,
        terms: Terms<'t>,
        times: &mut StageTimes,
    ) -> Result<Sites<'t>> {
        (terms.proceed)()?;
        let (plan, pair) = (&self.job.plan, self.job.plan.pairs[index]);
        let (length, mut sites) = (plan.length(pair), Sites::new(index, terms.limits));
        let spectra = self.spectra[usize::from(pair.length)]
            .get_or_insert_with(|| Spectra::new(length.fft_len));
        let (order, follows_bins) = (spectra.order(), pair.searches.follow_bins());
        self.matrix.reshape(order, if follows_bins { length.spectra } else { 1 });
        times.measure_rest(Stage::Spectra, |times| {
            spectra.set_chirp(plan.chirp(pair));
            for spectrum in 0..length.spectra {
                let powers = self.matrix.row(if follows_bins { spectrum } else { 0 });
                let summary = spectra.powers(&shared.samples, spectrum, powers);
                sites.spikes(self.job, spectrum, summary);
                if pair.searches.has(Kind::Autocorr) {
                    let autocorr =
                        self.autocorr.get_or_insert_with(|| Autocorr::new(length.fft_len));
                    let score =
                        times.measure(Stage::Autocorrs, || autocorr.score(&order.sorted(powers)));
                    sites.peak(Kind::Autocorr, spectrum, score);
                }
            }
        });
        if follows_bins {
            self.series.screen(&self.matrix, terms.criteria, &mut sites, terms.proceed, times)?;
        }
        Ok(sites)
    }

    /// Beside a signal too loud for a table, each pair has transforms of its own.
    fn table<'t>(
        &mut self,
        group: RateGroup,
        shared: &Shared<V>,
        terms: Terms<'t>,
        times: &mut StageTimes,
    ) -> Result<Vec<Sites<'t>>> {
        (terms.proceed)()?;
        let (job, first) = (self.job, self.job.plan.pairs[group.pairs[0]]);
        let (index, length) = (usize::from(first.length), job.plan.length(first));
        let transform =
            shared.transforms[index].get_or_init(|| table::Transform::new(length.fft_len));
        let fill = || self.table.fill(job, index, transform, group.middle_chirp);
        if !times.measure(Stage::Spectra, fill) {
            return group.pairs.iter().map(|&pair| self.pair(pair, shared, terms, times)).collect();
        }

        let Self { table, matrix, series, .. } = self;
        times.measure_rest(Stage::Spectra, |times| {
            let rates = group.pairs.iter().map(|&pair| Rate::new(job, table, pair, terms.limits));
            let mut rates = Vec::from_iter(rates);
            for tile in table.tiles() {
                (terms.proceed)()?;
                matrix.reshape_to(BinOrder::in_order(length.fft_len), tile.clone(), length.spectra);
                for rate in &mut rates {
                    rate.sweep(table, tile.clone(), matrix);
                    series.screen(matrix, terms.criteria, &mut rate.sites, terms.proceed, times)?;
                }
            }
            Ok(rates.into_iter().map(|rate| rate.finish(job)).collect())
        })
    }

    /// The rates that the coarse ones do not settle are zoomed.
    fn coarse_screen<'t>(
        &mut self,
        run: &Run,
        spectrum: usize,
        shared: &Shared<V>,
        terms: Terms<'t>,
        times: &mut StageTimes,
    ) -> Result<Vec<Sites<'t>>> {
        let (job, fft_len) = (self.job, run.length.fft_len);
        let length = usize::from(job.plan.pairs[run.pairs[0]].length);
        let task =
            CoarseTask::new(run, spectrum, job.spectrum_means[length][spectrum], terms.limits);
        let roughs = times.measure_rest(Stage::Spectra, |times| {
            let filter = shared.filters[length].get_or_init(|| Filter::new(fft_len));
            let zoom = self.zooms[length].get_or_insert_with(|| Zoom::new(fft_len));
            let aim =
                |zoom: &mut Zoom<V>, chirp| zoom.aim(&shared.samples, filter, spectrum, chirp);
            self.coarse_screen.get_or_insert_with(CoarseScreen::new).screen_coarsely(
                task,
                zoom,
                aim,
                terms.proceed,
                times,
            )
        })?;

        let (mut settled, mut suspects) = (Vec::new(), Vec::new());
        for (rate, &pair) in run.pairs.iter().enumerate() {
            let Some(rough) = roughs.get(rate).filter(|rough| rough.lag == 0.0) else {
                suspects.push(pair);
                continue;
            };
            let mut sites = Sites::new(pair, terms.limits);
            sites.spikes(job, spectrum, rough.powers);
            if run.has_lags() {
                sites.peak(Kind::Autocorr, spectrum, 0.0);
            }
            settled.push(sites);
        }
        for group in work::groups(&job.plan, &suspects, zoom::widest_group(fft_len), usize::MAX) {
            settled.extend(self.zoom(group, spectrum, shared, terms, times)?);
        }
        Ok(settled)
    }

    fn zoom<'t>(
        &mut self,
        group: RateGroup,
        spectrum: usize,
        shared: &Shared<V>,
        terms: Terms<'t>,
        times: &mut StageTimes,
    ) -> Result<Vec<Sites<'t>>> {
        (terms.proceed)()?;
        let (plan, pair) = (&self.job.plan, self.job.plan.pairs[group.pairs[0]]);
        let (length, fft_len) = (usize::from(pair.length), plan.length(pair).fft_len);
        times.measure_rest(Stage::Spectra, |times| {
            let filter = shared.filters[length].get_or_init(|| Filter::new(fft_len));
            let zoom = self.zooms[length].get_or_insert_with(|| Zoom::new(fft_len));
            zoom.aim(&shared.samples, filter, spectrum, group.middle_chirp);
            let mut cosines = pair
                .searches
                .has(Kind::Autocorr)
                .then(|| self.autocorr.get_or_insert_with(|| Autocorr::new(fft_len)))
                .and_then(Autocorr::cosines);
            let screen = |&index: &usize| {
                (terms.proceed)()?;
                let mut sites = Sites::new(index, terms.limits);
                let summary = zoom.powers(plan.chirp(plan.pairs[index]), cosines.as_deref_mut());
                sites.spikes(self.job, spectrum, summary);
                if let Some(cosines) = &mut cosines {
                    sites.peak(
                        Kind::Autocorr,
                        spectrum,
                        times.measure(Stage::Autocorrs, || cosines.score()),
                    );
                }
                Ok(sites)
            };
            group.pairs.iter().map(screen).collect()
        })
    }
}

fn for_each_length<T: Default>(job: &Job) -> Vec<T> {
    job.plan.lengths.iter().map(|_| T::default()).collect()
}
