//! Vetting a peak of the FFA: is it periodic at all, what are its period and DM, and is it local?

use std::ops::Range;

use super::ffa::Grid;
use super::profile::{Boxcar, Folded, Line, Profile};
use super::rhythm::Rhythm;
use super::stretch::{Stretch, Subbands, red_noise};
use super::train::{Ephemeris, Train};
use super::verdict::{Dispersion, Fold, Known};
use crate::dispersed::describe::{CURVE_TRIALS, Diagnostics, coarsely};
use crate::dispersed::parts::Brightest;
use crate::error::Result;
use crate::math::{self, Span};
use crate::rfi::excision::hum::{MAINS_HZ, TOLERANCE};
use crate::rfi::excision::series::{part, runs};

/// The most rounds of fitting. One is enough unless clipping has led the FFA to the wrong DM.
const ROUNDS: usize = 5;
/// One round may change the period until the pulse drifts by so many of its widths through the recording.
const PERIOD_REACH: f64 = 4.0;
/// One round may change the DM until the sweep changes by so many widths of the pulse.
const DM_REACH: f64 = 32.0;
/// The error of a time of arrival is TIMING · W/(S/N), for a boxcar of width W. A Gaussian of deviation σ is
/// timed to √2·σ/(S/N), and its best boxcar is 2.8·σ wide. That gives ½, and a fifth more allows for the
/// template not being the pulse's own shape.
const TIMING: f64 = 0.6;
/// No sweep or drift is known better than this share of the width, since the bins and the profile blur it.
const LEAST_ERROR: f64 = 0.03;
/// Most pulsars have a higher DM than this. A fold is called undispersed only if the band
/// rules such a DM out, however far the search goes.
const TYPICAL_DM: f64 = 50.0;
/// A harmonic or a multiple of a fold's period is the true period if its S/N is so many times higher. Folding at
/// n times the true period, or at 1/n of it, loses a factor √n, so the gain without noise is at least √2.
const HARMONIC_GAIN: f64 = 1.2;
/// A fold is a multiple of a known period if it keeps this share of its S/N there. A pulsar keeps 1/√2 at most.
const KNOWN_SHARE: f64 = 0.9;
/// Fitting the period, the DM and the width off the grid tries about so many times more boxcars.
const REFINED_TRIES: f64 = 4.0;
/// A phase is on-pulse if the boxcar there lies this S/N above the median. Noise does at 1 phase in 4000.
const ON_PULSE_SNR: f64 = 3.5;
/// The most phases in a picture.
const DRAWN_PHASES: usize = 128;

/// What vetting makes of a peak.
pub enum Vetted {
    /// The peak is not periodic: it passed only by bursts that keep no rhythm.
    OnlyBursts,
    /// The peak is periodic. The fold is `None` if it is too faint within the periods and DMs that were asked for.
    Periodic(Train, Option<Box<Fold>>),
}

/// Vets the peaks of one octave.
pub struct Vetter<'a> {
    pub stretch: &'a Stretch<'a>,
    pub grid: &'a Grid<'a>,
    /// The octave's number.
    pub octave: usize,
    /// What has been found before.
    pub trains: &'a [Train],
}

/// A recording that is folded on one ephemeris. The train's own bright pulses are kept, and other bursts masked.
struct View<'a> {
    ephemeris: Ephemeris,
    subbands: Subbands<'a>,
    /// The series of the whole band, and the same with no bursts at all.
    series: Vec<f32>,
    quiet: Vec<f32>,
    /// ln of the chance that as many bursts lie on the peak, if they have no rhythm.
    log_rhythm: f64,
    folded: Folded,
    boxcar: Boxcar,
}

impl View<'_> {
    fn phases(&self) -> usize {
        self.folded.total.sums.len()
    }

    fn phase_s(&self) -> f64 {
        self.ephemeris.period_s / self.phases() as f64
    }

    fn width_s(&self) -> f64 {
        self.boxcar.width as f64 * self.phase_s()
    }

    fn duty(&self) -> f64 {
        self.boxcar.width as f64 / self.phases() as f64
    }

    /// The red-noise factor at the boxcar's width. As in riptide, it is measured with the pulsar in the series,
    /// so a very bright pulsar raises it a little.
    fn red_noise(&self) -> f64 {
        red_noise(
            &self.series,
            ((self.width_s() / self.subbands.octave.bin_s).round() as usize).max(1),
        )
    }

    /// The boxcar's excess and variance in each of some parts.
    fn in_each(&self, parts: &[Profile]) -> Vec<(f64, f64)> {
        let red_noise = self.red_noise();
        let measure = |part: &Profile| {
            let (excess, variance) = part.boxcars()(self.boxcar.first, self.boxcar.width);
            (excess / red_noise, variance)
        };
        parts.iter().map(measure).collect()
    }

    /// The ephemeris, moved to the boxcar.
    fn centred(&self) -> Ephemeris {
        let middle =
            self.boxcar.first as f64 + 0.5 * (self.boxcar.width as f64 - self.phases() as f64);
        let epoch_s = self.ephemeris.epoch_s + middle * self.phase_s();
        Ephemeris { epoch_s, width_s: self.width_s(), ..self.ephemeris }
    }

    fn refold(&mut self, ephemeris: Ephemeris) {
        self.ephemeris = ephemeris;
        self.folded = Folded::new(&self.subbands, &ephemeris);
        self.boxcar = self.folded.total.best_boxcar();
    }

    /// The S/N in white noise of the whole band's series at some period.
    fn snr_at_period(&self, period_s: f64) -> f64 {
        let ephemeris = Ephemeris { period_s, ..self.ephemeris };
        Profile::of_series(&self.series, self.subbands.octave.bin_s, &ephemeris).best_boxcar().snr
    }
}

impl<'a> Vetter<'a> {
    pub fn vet(&self, peak: Ephemeris) -> Result<Vetted> {
        let view = self.view(peak)?;
        if !self.is_periodic(&view) {
            return Ok(Vetted::OnlyBursts);
        }
        let mut view = self.refine(view)?;
        let periods_s = self.stretch.plan.settings.period_s.expect("an octave has periods");
        let fundamental_s = self.fundamental_s(&view);
        if fundamental_s != view.ephemeris.period_s
            && periods_s.holds(Span::around(fundamental_s, 0.0))
        {
            let ephemeris = Ephemeris { period_s: fundamental_s, ..view.ephemeris };
            view = self.refine(self.view(self.view(ephemeris)?.centred())?)?;
            return Ok(Vetted::Periodic(
                train(&view),
                self.describe(&view, view.ephemeris.period_s)?,
            ));
        }
        Ok(Vetted::Periodic(train(&view), self.describe(&view, fundamental_s)?))
    }

    fn view(&self, ephemeris: Ephemeris) -> Result<View<'a>> {
        let octave = self.grid.octave;
        let mut subbands =
            self.stretch.load([self.octave, octave.group_near(ephemeris.dm)], self.trains)?;
        let (mut series, bursts) = subbands.dedisperse(ephemeris.dm);
        let mut quiet = series.clone();
        let rhythm = Rhythm::new(&bursts, &ephemeris, octave.bin_s);
        for burst in &bursts {
            quiet[burst.extent.clone()].fill(0.0);
            let gain = rhythm.gain(burst);
            if gain < 1.0 {
                subbands.scale(ephemeris.dm, burst, gain);
                series[burst.extent.clone()].iter_mut().for_each(|bin| *bin *= gain);
            }
        }
        let folded = Folded::new(&subbands, &ephemeris);
        let boxcar = folded.total.best_boxcar();
        Ok(View {
            ephemeris,
            subbands,
            series,
            quiet,
            log_rhythm: rhythm.log_chance,
            folded,
            boxcar,
        })
    }

    /// Whether a fold passes with its bursts masked, given how many of them lie on its peak. So a burst
    /// counts for being on time, and never for being bright.
    fn is_periodic(&self, view: &View) -> bool {
        let profile = Profile::of_series(&view.quiet, self.grid.octave.bin_s, &view.ephemeris);
        let Boxcar { width, snr, .. } = profile.best_boxcar();
        let duty = width as f64 / profile.sums.len() as f64;
        let bins = (duty * view.ephemeris.period_s / self.grid.octave.bin_s).round().max(1.0);
        let log_fold = self.grid.log_chance(duty, snr / red_noise(&view.quiet, bins as usize));
        // Fisher's method: two independent chances have a product under p with a chance of p·(1 − ln p).
        let log_both = log_fold + view.log_rhythm;
        self.grid.is_rare(log_fold.min(log_both + libm::log(1.0 - log_both)))
    }

    /// Fits the period through the subintegrations and the DM across the sub-bands, in turn.
    fn refine(&self, mut view: View<'a>) -> Result<View<'a>> {
        let (length_s, sweep_s) = (self.stretch.length_s(), self.stretch.plan.band.sweep_s());
        for _ in 0..ROUNDS {
            let before = view.ephemeris;
            view.refold(self.with_best_period(&view));
            let after = self.with_best_dm(&view)?;
            view = self.view(after)?;
            let drift_s = (after.period_s / before.period_s - 1.0).abs() * length_s;
            let moved_s = drift_s.max((after.dm - before.dm).abs() * sweep_s);
            if moved_s.max((view.width_s() - before.width_s).abs()) < 0.5 * view.width_s() {
                break;
            }
        }
        view.ephemeris.width_s = view.width_s();
        Ok(view)
    }

    fn with_best_period(&self, view: &View) -> Ephemeris {
        let (parts, length_s) = (&view.folded.by_time, self.stretch.length_s());
        let middle_s = |part: usize| (part as f64 + 0.5) / parts.len() as f64 * length_s;
        let times_s = Vec::from_iter((0..parts.len()).map(middle_s));
        let slopes = Span::around(0.0, PERIOD_REACH * view.boxcar.width as f64 / length_s);
        let Line { offset, slope } = Line::fit(parts, &times_s, view.boxcar.width, slopes);
        // A peak at time t comes (offset + slope·t) phases late.
        let stretch = (1.0 - slope * view.phase_s()).recip();
        let Ephemeris { period_s, epoch_s, dm, .. } = view.ephemeris;
        let epoch_s = (epoch_s + offset * view.phase_s()) * stretch;
        Ephemeris { period_s: period_s * stretch, epoch_s, dm, width_s: view.width_s() }
    }

    fn with_best_dm(&self, view: &View) -> Result<Ephemeris> {
        let plan = self.stretch.plan;
        let Ephemeris { dm, epoch_s, .. } = view.ephemeris;
        let brightest = Brightest::among(&view.in_each(&view.folded.by_subband)).parts;
        if plan.folds.subbands.len() == 1 {
            let curve = self.dm_curve(view)?;
            let best =
                curve.into_iter().max_by(|a, b| a[1].total_cmp(&b[1])).map_or(dm, |[dm, _]| dm);
            return Ok(self.view(self.at_dm(view.centred(), best))?.centred());
        } else if brightest.len() == 1 {
            return Ok(view.centred());
        }
        // The fit may pass the ends of the range and DM 0, or it would be biased there.
        let width_dm = view.width_s() / plan.band.sweep_s();
        let allowed = plan.settings.dm.join(Span::around(0.0, 0.0)).widened(4.0 * width_dm);
        let steps = Span::around(0.0, DM_REACH * width_dm)
            .within(allowed.shifted(-dm).join(Span::around(0.0, 0.0)));
        let delays =
            plan.folds.subbands[brightest.clone()].iter().map(|own| own.delay_s / view.phase_s());
        let Line { offset, slope } = Line::fit(
            &view.folded.by_subband[brightest],
            &Vec::from_iter(delays),
            view.boxcar.width,
            steps,
        );
        let epoch_s = epoch_s + offset * view.phase_s();
        Ok(Ephemeris { dm: dm + slope, epoch_s, width_s: view.width_s(), ..view.ephemeris })
    }

    /// An ephemeris at another DM, with the same times in the middle of the sweep.
    fn at_dm(&self, ephemeris: Ephemeris, dm: f64) -> Ephemeris {
        let late_s = (ephemeris.dm - dm) * 0.5 * self.stretch.plan.band.sweep_s();
        Ephemeris { dm, epoch_s: ephemeris.epoch_s + late_s, ..ephemeris }
    }

    /// Pairs of DM and S/N in white noise, around a fold's own.
    fn dm_curve(&self, view: &View) -> Result<Vec<[f64; 2]>> {
        let (plan, dm) = (self.stretch.plan, view.ephemeris.dm);
        if plan.folds.subbands.len() == 1 {
            let (groups, own) = (&self.grid.octave.groups, self.grid.octave.group_near(dm));
            let near =
                &groups[own.saturating_sub(CURVE_TRIALS)..groups.len().min(own + CURVE_TRIALS + 1)];
            let point = |dm: f64| Ok([dm, self.view(self.at_dm(view.ephemeris, dm))?.boxcar.snr]);
            return near.iter().map(|group| point(group.dm)).collect();
        }
        // Twelve widths of sweep leave under a third of the S/N.
        let near = Span::around(dm, 12.0 * view.width_s() / plan.band.sweep_s());
        let dms = near.within(plan.settings.dm.join(Span::between(0.0, 2.0 * dm)));
        let points = 2 * CURVE_TRIALS;
        let point = |point: usize| {
            let other = dms.low + dms.width() * point as f64 / points as f64;
            let shifts = plan
                .folds
                .subbands
                .iter()
                .map(|own| ((other - dm) * own.delay_s / view.phase_s()).round() as i64);
            [
                other,
                Profile::sum(view.folded.by_subband.iter().zip(shifts), view.phases())
                    .best_boxcar()
                    .snr,
            ]
        };
        Ok((0..=points).map(point).collect())
    }

    /// The harmonic or the multiple of a fold's period at which it is strongest.
    fn fundamental_s(&self, view: &View) -> f64 {
        let (bin_s, length_s) = (self.grid.octave.bin_s, self.stretch.length_s());
        let (mut period_s, mut snr) =
            (view.ephemeris.period_s, view.snr_at_period(view.ephemeris.period_s));
        for ratio in [2.0, 3.0, 1.0 / 2.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0] {
            // With under 8 turns, pulses that merely vary would seem to alternate.
            while (4.0 * bin_s..length_s / 8.0).contains(&(period_s * ratio)) {
                let other = view.snr_at_period(period_s * ratio);
                if other < HARMONIC_GAIN * snr {
                    break;
                }
                (period_s, snr) = (period_s * ratio, other);
            }
        }
        period_s
    }

    /// The known interference of whose period a fold is a simple fraction or multiple.
    fn known(&self, view: &View, period_error_s: f64) -> Option<Known> {
        let period_s = view.ephemeris.period_s;
        let error = 3.0 * period_error_s / period_s;
        let least_snr = KNOWN_SHARE * view.snr_at_period(period_s);
        let matches = |known_s: f64| {
            // The fold has `cycles` cycles of one harmonic in a turn. Any long period has some such
            // number, so the fold must also be as strong at that harmonic itself.
            (1..=16).map(f64::from).any(|harmonic| {
                let cycles = (period_s * harmonic / known_s).round();
                let off = (period_s * harmonic / (cycles * known_s) - 1.0).abs() - error;
                match cycles {
                    // Nothing but the period speaks against this fold, so it must be closer.
                    1.0 => off <= 0.5 * TOLERANCE,
                    _ => {
                        off <= TOLERANCE
                            && harmonic <= 4.0
                            && view.snr_at_period(period_s / cycles) >= least_snr
                    }
                }
            })
        };
        let listed = self.stretch.plan.settings.known_periods_s.iter().copied();
        let mains =
            || MAINS_HZ.into_iter().find(|hz| matches(hz.recip())).map(|hz| Known::Mains { hz });
        listed
            .into_iter()
            .find(|&period_s| matches(period_s))
            .map(|period_s| Known::Listed { period_s })
            .or_else(mains)
    }

    /// The error of the DM, and the sweep of the lit part of the band for each unit of DM.
    fn dm_error(
        &self,
        view: &View,
        parts: &[(f64, f64)],
        brightest: &Brightest,
    ) -> (Option<f64>, f64) {
        let (plan, octave) = (self.stretch.plan, self.grid.octave);
        let (sweep_s, grid_error) = match &plan.folds.subbands[..] {
            [_] if octave.groups.len() > 1 => (plan.band.sweep_s(), octave.dm_step / 12f64.sqrt()),
            subbands => {
                let weighted = || {
                    subbands[brightest.parts.clone()].iter().zip(&parts[brightest.parts.clone()])
                };
                let sum = |term: &dyn Fn(f64) -> f64| {
                    weighted().map(|(own, (_, weight))| weight * term(own.delay_s)).sum::<f64>()
                };
                let mean_s = sum(&|delay_s| delay_s) / sum(&|_| 1.0);
                // Delays that are spread evenly over a sweep have a variance of a twelfth of its square.
                let variance = sum(&|delay_s| (delay_s - mean_s).powi(2)) / sum(&|_| 1.0);
                (if brightest.parts.len() > 1 { (12.0 * variance).sqrt() } else { 0.0 }, 0.0)
            }
        };
        let error = libm::hypot(slope_error_s(view, brightest.snr) / sweep_s, grid_error);
        (Some(error).filter(|error| error.is_finite()), sweep_s)
    }

    /// The fold that is listed for the best fit.
    fn describe(&self, best: &View, fundamental_s: f64) -> Result<Option<Box<Fold>>> {
        let (settings, length_s) = (&self.stretch.plan.settings, self.stretch.length_s());
        let Ephemeris { period_s, dm, width_s, .. } = best.ephemeris;
        let by_subband = best.in_each(&best.folded.by_subband);
        let brightest = Brightest::among(&by_subband);
        let (dm_error, sweep_s) = self.dm_error(best, &by_subband, &brightest);
        let dispersion = Dispersion::of(
            dm,
            dm_error,
            sweep_s / width_s,
            settings.typical_dm().min(TYPICAL_DM.max(settings.nearest_dm())),
        );
        let is_dispersed = dispersion == Dispersion::Positive;
        let during = Brightest::among(&best.in_each(&best.folded.by_time));
        let share = during.parts.len() as f64 / best.folded.by_time.len() as f64;
        let period_error_s = period_s * slope_error_s(best, during.snr) / (share * length_s);
        // Hum whose phase differs between two parts of the band also fits some DM, but leaves the rest dark.
        let bright =
            by_subband.iter().filter(|(excess, variance)| *excess > variance.sqrt()).count();
        let is_pulsar =
            is_dispersed && 4 * bright >= 3 * by_subband.iter().filter(|part| part.1 > 0.0).count();
        let mut fold = Fold {
            period_s,
            period_error_s,
            time_s: 0.0,
            dm,
            dm_error,
            best_period_s: None,
            best_dm: None,
            width_s,
            bin_s: self.grid.octave.bin_s,
            snr: 0.0,
            significance: 0.0,
            dispersion,
            is_narrowband: !is_dispersed && brightest.is_confined(by_subband.len()),
            is_brief: !is_dispersed && during.is_confined(best.folded.by_time.len()),
            known: self
                .known(best, period_error_s)
                .filter(|known| !is_pulsar || matches!(known, Known::Listed { .. })),
            harmonics_s: Vec::new(),
            diagnostics: Diagnostics::default(),
            by_frequency: Vec::new(),
            ephemeris: Ephemeris { period_s: fundamental_s.min(period_s), ..best.ephemeris },
        };

        // What is listed obeys the ranges, and has the S/N that it has there.
        let periods_s = settings.period_s.expect("an octave has periods");
        fold.period_s = period_s.clamp(periods_s.low, periods_s.high);
        if !fold.looks_local() || dispersion == Dispersion::Unknown {
            fold.dm = dm.clamp(settings.dm.low, settings.dm.high);
        }
        fold.best_period_s =
            Some(fundamental_s).filter(|best| (best - fold.period_s).abs() > 3.0 * period_error_s);
        fold.best_dm = Some(dm)
            .filter(|best| dm_error.is_some_and(|error| (best - fold.dm).abs() > 3.0 * error));
        let is_moved = (fold.period_s, fold.dm) != (period_s, dm);
        let moved;
        let view = if is_moved {
            let early_s =
                (fold.period_s / period_s - 1.0) * (0.5 * length_s - best.ephemeris.epoch_s);
            let epoch_s = best.ephemeris.epoch_s - early_s;
            let ephemeris = self
                .at_dm(Ephemeris { period_s: fold.period_s, epoch_s, ..best.ephemeris }, fold.dm);
            moved = self.view(self.view(ephemeris)?.centred())?;
            &moved
        } else {
            best
        };
        let red_noise = view.red_noise();
        fold.snr = view.boxcar.snr / red_noise;
        let log_chance = self.grid.log_chance(view.duty(), fold.snr);
        if is_moved && !self.grid.is_rare(log_chance) {
            return Ok(None);
        }
        fold.significance = self.grid.significance(log_chance + libm::log(REFINED_TRIES));
        fold.time_s = view.ephemeris.epoch_s.rem_euclid(fold.period_s);
        fold.width_s = view.width_s();
        let point = |[dm, snr]: [f64; 2]| [dm as f32, coarsely(snr / red_noise)];
        fold.diagnostics = Diagnostics {
            waterfall: view.folded.by_time.iter().map(drawn).collect(),
            profile: drawn(&view.folded.total),
            dm_curve: self.dm_curve(view)?.into_iter().map(point).collect(),
        };
        fold.by_frequency = view.folded.by_subband.iter().map(drawn).collect();
        Ok(Some(Box::new(fold)))
    }
}

/// The error of the time by which one end of an evenly lit line lags the other: √12 times that of its middle.
fn slope_error_s(view: &View, snr: f64) -> f64 {
    view.width_s() * libm::hypot(12f64.sqrt() * TIMING / snr.max(1.0), LEAST_ERROR)
}

/// A profile in deviations of white noise, in few enough phases to draw.
fn drawn(profile: &Profile) -> Vec<f32> {
    let (phases, boxcars) = (profile.sums.len(), profile.boxcars());
    let count = (phases / 2).min(DRAWN_PHASES);
    let height = |phases: Range<usize>| {
        let (excess, variance) = boxcars(phases.start, phases.len());
        if variance > 1e-6 { coarsely(excess / variance.sqrt()) } else { 0.0 }
    };
    (0..count).map(|number| height(part(phases, count, number))).collect()
}

/// The train of a fold. Its on-pulse windows are the peak and any other bright phases, such as an interpulse.
fn train(view: &View) -> Train {
    let (phases, width, boxcars) = (view.phases(), view.boxcar.width, view.folded.total.boxcars());
    let snr = |middle: usize| {
        let (excess, variance) = boxcars((middle + phases - width / 2) % phases, width);
        (excess / variance.max(1e-6).sqrt()) as f32
    };
    let snrs = Vec::from_iter((0..phases).map(snr));
    let least = math::median(&mut snrs.clone()) + (ON_PULSE_SNR * view.red_noise()) as f32;
    let time_s = |phase: usize| (phase as f64 - 0.5 * phases as f64) * view.phase_s();
    let shining = runs(phases, |phase| snrs[phase] > least);
    let windows_s = shining.iter().map(|run| Span::between(time_s(run.start), time_s(run.end)));
    // A Gaussian has 96% of its power within ¾ of its boxcar's width.
    let peak_s =
        Span::around(view.centred().epoch_s - view.ephemeris.epoch_s, 0.75 * view.width_s());
    Train {
        bin_s: view.subbands.octave.bin_s,
        ephemeris: view.ephemeris,
        windows_s: Span::unite(windows_s.chain([peak_s])),
    }
}
