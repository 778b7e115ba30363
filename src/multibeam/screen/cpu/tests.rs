//! Each tier's kernels against the exact searches. `--nocapture` shows the errors that they measure.

use super::super::sharing::coarse::{self, Run};
use super::super::{Limits, StageTimes};
use super::coarse_screen::{CoarseScreen, CoarseTask, Rough};
use super::cosines::{self, Cosines};
use super::matrix::Matrix;
use super::powers::BinOrder;
use super::samples::Samples;
use super::sites::{MARGIN, PEAK_SLACK};
use super::spectra::Spectra;
use super::table::{self, Table};
use super::work;
use super::zoom::{self, Filter, Zoom};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::{Routine, Tier, Vector, flat};
use crate::math::{self, random::Random};
use crate::multibeam::analyser::Options;
use crate::multibeam::exact::autocorr::lag_powers;
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::exact::pulse::for_each_fold;
use crate::multibeam::exact::{Job, Site};
use crate::multibeam::plan::Length;
use crate::multibeam::screen;
use crate::multibeam::synth::{Planted, Recipe};
use crate::sah::signal::{Kind, PerKind};

/// Noise, with a tone of `power` at some frequency, searched at these lengths.
fn job(seed: u64, lengths: usize, power: f64) -> Job {
    let mut recipe = Recipe { seed, samples: 1 << 18, angle_range_deg: 1.3, ..Recipe::default() };
    recipe.analysis.analysis_fft_lengths = lengths;
    recipe.chirps = Some(vec![(100.0, lengths)]);
    let freq_hz = Random::new(seed).between(0.0, recipe.sample_rate_hz);
    let tone = Planted::Tone { freq_hz, drift_hz_per_s: 0.0, power, start_s: 0.0, end_s: None };
    recipe.signals.extend((power > 0.0).then_some(tone));
    Job::new(&recipe.to_unquantised_unit().unwrap()).unwrap()
}

/// The worst error in a bin's amplitude at the first and last rate of each length, as a share of
/// the amplitude of the whole spectrum.
struct Leakage<'a>(&'a Job);

impl Routine for Leakage<'_> {
    type Output = f32;

    fn run<V: Vector>(self) -> f32 {
        let (job, samples, mut worst) = (self.0, Samples::<V>::new(&self.0.samples), 0.0f32);
        for (index, length) in (0..).zip(&job.plan.lengths) {
            let mut spectra = Spectra::new(length.fft_len);
            let mut powers = vec![V::zero(); spectra.order().vectors::<V>()];
            let mut pairs = job.plan.pairs.iter().filter(|pair| pair.length == index);
            for &pair in [pairs.next(), pairs.next_back()].into_iter().flatten() {
                spectra.set_chirp(job.plan.chirp(pair));
                let summary = spectra.powers(&samples, length.spectra - 1, &mut powers);
                let ours = spectra.order().sorted(&powers);
                assert_eq!(summary.highest, math::largest(&ours));
                for (ours, exact) in ours.iter().zip(job.spectrum(pair, length.spectra - 1)) {
                    worst = worst.max((ours.sqrt() - exact.sqrt()).abs() / summary.total.sqrt());
                }
            }
        }
        worst
    }
}

#[test]
fn transforms_of_every_length_leak_less_than_the_margin() {
    for power in [0.0, 1e4] {
        let job = job(1, (1 << 19) - 2, power);
        for tier in Tier::available() {
            let leakage = tier.run(Leakage(&job));
            println!("{tier}, tone of power {power}: leakage {leakage:.1e}");
            assert!(leakage < MARGIN.leakage, "{tier}, tone of power {power}: {leakage}");
        }
    }
}

/// The worst errors in what the searches through time make of some bins, at the plan's last pair.
struct SeriesErrors<'a>(&'a Job);

impl SeriesErrors<'_> {
    /// A triplet's peak, the best fold's score, and every position's crest and chi-squares.
    fn measures(&self, length: &Length, powers: &[f32]) -> Vec<f32> {
        let segment = &powers[length.segments().spectra(0)];
        let (mean, mut best_fold) = (math::mean(segment), 0.0f32);
        for_each_fold(segment, length.folds(), |fold| {
            best_fold = best_fold.max(fold.rough_score(mean))
        });
        let mut measures = vec![math::largest(segment) / mean, best_fold];
        let series = Series::new(self.0.plan.gaussian(), powers);
        for bump in series.bumps().filter(|bump| bump.peak > 0.5 * bump.baseline) {
            let (chi, null_chi) = series.chi_squares(bump);
            measures.extend([1.0 + bump.peak / bump.baseline, chi as f32, null_chi as f32]);
        }
        measures
    }
}

impl Routine for SeriesErrors<'_> {
    type Output = f32;

    fn run<V: Vector>(self) -> f32 {
        let (job, pair) = (self.0, *self.0.plan.pairs.last().unwrap());
        let (length, samples) = (job.plan.length(pair), Samples::<V>::new(&job.samples));
        let (mut spectra, mut matrix) = (Spectra::new(length.fft_len), Matrix::new());
        spectra.set_chirp(job.plan.chirp(pair));
        matrix.reshape(spectra.order(), length.spectra);
        (0..length.spectra).for_each(|i| _ = spectra.powers(&samples, i, matrix.row(i)));
        let errors = matrix.columns(1).take(32).flat_map(|column| {
            let exact = job.series(pair, column.strip.bin(1), 0..length.spectra);
            let [ours, exact] =
                [column.lane(1), exact].map(|powers| self.measures(length, &powers));
            assert_eq!(ours.len(), exact.len());
            ours.into_iter().zip(exact).map(|(ours, exact)| (ours / exact - 1.0).abs())
        });
        errors.fold(0.0, f32::max)
    }
}

#[test]
fn series_in_noise_err_by_a_small_part_of_the_relative_margin() {
    for fft_len in [128, 1024, 4096] {
        let mut recipe = Recipe::default();
        recipe.analysis.analysis_fft_lengths = fft_len;
        let job = Job::new(&recipe.to_unquantised_unit().unwrap()).unwrap();
        for tier in Tier::available() {
            let error = tier.run(SeriesErrors(&job));
            println!("{tier}, series at {fft_len}: {error:.1e}");
            assert!(error < MARGIN.relative / 5.0, "{tier}, {fft_len}: {error}");
        }
    }
}

/// The worst errors in the scores of spikes and of autocorrelations, over the widest group of rates.
struct ZoomErrors<'a>(&'a Job);

impl Routine for ZoomErrors<'_> {
    type Output = [f32; 2];

    fn run<V: Vector>(self) -> [f32; 2] {
        let (job, plan, mut worst) = (self.0, &self.0.plan, [0.0f32; 2]);
        let (fft_len, spectrum) = (plan.lengths[0].fft_len, plan.lengths[0].spectra - 1);
        let (mut zoom, mut cosines) = (Zoom::<V>::new(fft_len), Cosines::new());
        // Rate 0, where a tone is sharpest, is at the group's edge.
        let widest = zoom::widest_group(fft_len);
        zoom.aim(&Samples::new(&job.samples), &Filter::new(fft_len), spectrum, widest / 2);
        let group = (0..plan.pairs.len()).filter(|&index| plan.chirp(plan.pairs[index]) <= widest);
        for index in group.step_by(11) {
            let error = |kind, score: f32| {
                (score / job.search(Site::new(index, kind, spectrum, 0), &mut 0.0)[0].score - 1.0)
                    .abs()
            };
            let mut cosines = Some(&mut cosines).filter(|_| fft_len == cosines::FFT_LEN);
            let summary = zoom.powers(plan.chirp(plan.pairs[index]), cosines.as_deref_mut());
            worst[0] =
                worst[0].max(error(Kind::Spike, summary.highest / job.spectrum_means[0][spectrum]));
            worst[1] =
                worst[1].max(cosines.map_or(0.0, |cosines| error(Kind::Autocorr, cosines.score())));
        }
        worst
    }
}

#[test]
fn zooms_err_by_a_small_part_of_their_slack() {
    for (seed, (fft_len, power)) in
        (0..).zip([(1 << 15, 0.0), (1 << 16, 1e4), (1 << 17, 0.0), (1 << 17, 1e4)])
    {
        let job = job(seed, fft_len, power);
        for tier in Tier::available() {
            let [spike, autocorr] = tier.run(ZoomErrors(&job));
            let errors =
                format!("{tier}, {fft_len}, tone of power {power}: {spike:.1e}, {autocorr:.1e}");
            println!("{errors}");
            assert!(spike.max(autocorr) < PEAK_SLACK.0 / 5.0, "{errors}");
        }
    }
}

/// The worst error in a bin's amplitude at both ends of a table's reach, as a share of the amplitude of
/// its loudest half bin.
struct TableLeakage<'a>(&'a Job);

impl Routine for TableLeakage<'_> {
    type Output = f32;

    fn run<V: Vector>(self) -> f32 {
        let (job, plan, mut worst) = (self.0, &self.0.plan, 0.0f32);
        let Length { fft_len, spectra, .. } = plan.lengths[0];
        let (mut table, mut matrix) = (Table::<V>::new(), Matrix::new());
        let widest = table::widest_group(fft_len);
        assert!(table.fill(job, 0, &table::Transform::new(fft_len), widest / 2));
        let mut group = plan.pairs.iter().filter(|&&pair| plan.chirp(pair) <= widest);
        for pair in [group.next(), group.next_back()].map(|pair| *pair.unwrap()) {
            let exact = Vec::from_iter((0..spectra).map(|spectrum| job.spectrum(pair, spectrum)));
            let steps = table.steps(plan.chirp(pair));
            for tile in table.tiles() {
                matrix.reshape_to(BinOrder::in_order(fft_len), tile.clone(), spectra);
                table.sweep(&steps, tile.clone(), &mut matrix);
                for (spectrum, exact) in exact.iter().enumerate() {
                    let ours = flat(&matrix.row(spectrum)[..tile.len()]);
                    for (ours, exact) in ours.iter().zip(&exact[tile.start * V::LANES..]) {
                        worst = worst.max((ours.sqrt() - exact.sqrt()).abs());
                    }
                }
            }
        }
        worst / table.loudest.sqrt()
    }
}

#[test]
fn tables_leak_less_than_their_margin() {
    for (seed, (fft_len, means)) in (0..).zip([(4096, 0.0), (16_384, 0.0), (16_384, 25.0)]) {
        let job = job(seed, fft_len, means / fft_len as f64);
        for tier in Tier::available() {
            let leakage = tier.run(TableLeakage(&job));
            println!("{tier}, table at {fft_len}, tone of {means} means: leakage {leakage:.1e}");
            // A power errs by twice its amplitude's share.
            assert!(2.0 * leakage < table::MARGIN.leakage, "{tier}, {fft_len}, {means}: {leakage}");
        }
    }
}

/// What the coarse rates show of the last spectrum of a run, under floors that all of its rates reach.
struct ScreenCoarsely<'a>(&'a Job, &'a Run<'a>);

impl Routine for ScreenCoarsely<'_> {
    type Output = Vec<Rough>;

    fn run<V: Vector>(self) -> Vec<Rough> {
        let Self(job, run) = self;
        let (fft_len, spectrum) = (run.length.fft_len, run.length.spectra - 1);
        let mean = job.spectrum_means[0][spectrum];
        let task = CoarseTask { run, spectrum, mean, spike_floor: 8.0 * mean, lag_floor: 2.6 };
        let (samples, filter) = (Samples::<V>::new(&job.samples), Filter::new(fft_len));
        let aim = |zoom: &mut Zoom<V>, chirp| zoom.aim(&samples, &filter, spectrum, chirp);
        let times = &mut StageTimes::default();
        CoarseScreen::new()
            .screen_coarsely(task, &mut Zoom::new(fft_len), aim, &|| Ok(()), times)
            .unwrap()
    }
}

/// The rates fill two intervals, and a tone at the frequency 0 crosses the band's edge among them.
#[test]
fn coarse_rates_bound_every_rate_between_them() {
    for (fft_len, means) in [(1 << 15, 0.0), (1 << 16, 1e4), (1 << 17, 0.0), (1 << 17, 1500.0)] {
        let mut recipe = Recipe { angle_range_deg: 1.3, ..Recipe::default() };
        let per_bend = (recipe.sample_rate_hz / fft_len as f64).powi(2);
        recipe.analysis.analysis_fft_lengths = fft_len;
        recipe.chirps = Some(vec![(coarse::SPACING * per_bend, fft_len)]);
        let power = means / fft_len as f64;
        let tone =
            Planted::Tone { freq_hz: 0.0, drift_hz_per_s: 0.0, power, start_s: 0.0, end_s: None };
        recipe.signals.extend((power > 0.0).then_some(tone));
        let job = Job::new(&recipe.to_unquantised_unit().unwrap()).unwrap();
        let pairs = work::sorted(&job.plan, 0..job.plan.pairs.len());
        let run = Run::new(&job.plan, &pairs);

        let highest = |&index: &usize| {
            let pair = job.plan.pairs[index];
            let powers = job.spectrum(pair, run.length.spectra - 1);
            let lags = lag_powers(&powers);
            (math::largest(&powers), (math::largest(&lags[1..]) / lags[0] * fft_len as f32).sqrt())
        };
        let exact = Vec::from_iter(pairs.iter().map(highest));
        for tier in Tier::available() {
            let roughs = tier.run(ScreenCoarsely(&job, &run));
            assert_eq!(roughs.len(), exact.len());
            let (mut spike_error, mut least_lead, mut widest) = (0.0f32, f32::INFINITY, 0.0f32);
            for (rough, (power, lag)) in roughs.iter().zip(&exact) {
                spike_error = spike_error.max((rough.powers.highest / power - 1.0).abs());
                if run.has_lags() {
                    let (lead, allowance) = (rough.lag - lag, rough.allowance.of(1));
                    assert!((0.0..=2.0 * allowance).contains(&lead), "{tier}: {rough:?}, {lag}");
                    (least_lead, widest) = (least_lead.min(lead), widest.max(allowance));
                }
            }
            let case = format!("{tier}, coarse rates at {fft_len}, tone of {means} means");
            println!("{case}: spikes err by {spike_error:.1e}");
            if run.has_lags() {
                println!(
                    "{case}: lags are allowed {widest:.2} at most, and lead by {least_lead:.3}"
                );
            }
            assert!(spike_error < PEAK_SLACK.0 / 5.0, "{case}: {spike_error}");
        }
    }
}

/// Under low limits, noise gives many findings near every test that a screen makes.
#[test]
fn every_finding_in_noise_that_passes_low_limits_is_flagged() {
    let pool = Options::default().pool().unwrap();
    let mut covered = PerKind([0; 5]);
    for (seed, angle_range_deg, gauss_pot_length, pot_t_offset) in
        [(0, 0.42, 64, 1.0), (1, 0.23, 50, 0.0), (2, 0.9, 32, 1.0)]
    {
        let mut recipe = Recipe { seed, samples: 1 << 17, angle_range_deg, ..Recipe::default() };
        let settings = &mut recipe.analysis;
        (settings.gauss_pot_length, settings.pot_t_offset) = (gauss_pot_length, pot_t_offset);
        (settings.pot_max_slew, settings.triplet_thresh, settings.pulse_thresh) = (1.0, 5.5, 12.0);
        recipe.chirps = Some(vec![(3.0, (1 << 12) - 8), (0.01, 1 << 15 | 1 << 17)]);
        let job = Job::new(&recipe.to_unquantised_unit().unwrap()).unwrap();
        let model = job.plan.gaussian();
        let floor = PerKind([13.0, 8.0, -9.0, 0.95, 5.5]);
        let limits = Limits { floor, gaussian_peak: model.gate(), gate_pending: false };
        let flags = |device: Device| {
            let mut backend = screen::open(&Compute { device, pool: pool.clone() }).unwrap();
            let mut screen = backend.load(&job).unwrap();
            screen.screen(0..job.plan.pairs.len(), &limits, &|| Ok(())).unwrap().flags
        };

        let sites = flags(Device::Reference).into_iter().map(|flag| flag.site);
        let findings = sites.flat_map(|site| job.search(site, &mut model.gate()));
        let findings: Vec<_> = findings.filter(|finding| limits.cover(finding)).collect();
        findings.iter().for_each(|finding| covered[finding.site.kind] += 1);
        for tier in Tier::available() {
            let flags = flags(Device::Cpu(tier));
            for finding in &findings {
                let bounded = flags
                    .iter()
                    .any(|flag| flag.site == finding.site && flag.bound >= finding.score);
                assert!(bounded, "{tier}, seed {seed}: {finding:?}");
            }
        }
    }
    println!("findings: {covered:?}");
    assert!(covered.0.iter().all(|&count| count > 0), "{covered:?}");
}
