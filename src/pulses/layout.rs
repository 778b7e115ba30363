//! Dividing a recording into pieces for the search for dispersed pulses.

use std::ops::Range;

use super::search::{MOST_SERIES_IN_PIECE, Pass, Plan, PulseSearch};
use super::segment::{check_series, dedispersed_at, too_many_series};
use super::settings::Settings;
use crate::dispersed;
use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Choices, Origin, Recording, Slot, Stretch};
use crate::text::{general, seconds};

/// The samples or powers of all channels in a usual piece.
const PIECE_VALUES: u64 = 1 << 24;
/// A piece's own samples last at least twice as long as its overlaps, if it then holds no more values than this.
const ROOMY_VALUES: u64 = 1 << 26;
/// The powers up to which a large piece of a filterbank grows. An 8-bit power takes 3 bytes with its cleaned copy,
/// so two such pieces take 3 GB, which fits the memory budget of sixteen threads.
const LARGE_POWERS: u64 = 500_000_000;
/// No piece holds more.
const MOST_VALUES: u64 = 1 << 30;
/// Thirty years of one core, beyond which a search is taken for a mistake.
const MOST_COST_S: f64 = 1e9;

fn refusal(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Input.because(cause)
}

impl Settings {
    /// Adds the pieces of one recording to a plan.
    pub(super) fn add_to(
        &self,
        plan: &mut Plan,
        scan: usize,
        recording: &Recording,
        choices: &Choices,
    ) -> Result<()> {
        let stretches = Stretch::all_of(recording, choices)?;
        if recording.observation.center_frequency_hz.origin == Origin::Assumed {
            return Err(refusal(
                "its sky frequency is not recorded, and dispersion depends on that: set --center-frequency",
            ));
        }
        let mut warnings = Vec::new();
        let mut settings = self.search.clone();
        if let Some(dm) = dedispersed_at(&recording.observation) {
            let is_named = |dm| settings.dm.holds(Span::around(dm, 0.0));
            if !is_named(dm) && !is_named(0.0) {
                warnings
                    .push(format!("it was dedispersed at DM {dm}, so no other DM can be searched"));
            }
            settings.dm = Span::around(0.0, 0.0);
        }
        // One channel of powers has no dispersion left to remove, whatever a known pulsar's DM is.
        let shape = recording.observation.shape;
        if self.scope.known_pulsar.is_some() && shape.resolution.is_some() && shape.channels == 1 {
            settings.dm = Span::around(0.0, 0.0);
        }
        let mut refused = Vec::new();
        for stretch in &stretches {
            match self.pieces(stretch, settings.clone(), choices, &mut warnings) {
                Err(error) => refused.push((stretch.slot.origin_s, error)),
                Ok(pieces) => {
                    let pass = |(slot, search): (Slot, PulseSearch)| {
                        Pass::new(scan, &plan.scans[scan], slot, search.into())
                    };
                    let passes = Vec::from_iter(pieces.into_iter().map(pass));
                    plan.passes.extend(passes);
                }
            }
        }
        if refused.len() == stretches.len() {
            return Err(refused.swap_remove(0).1);
        }
        warnings.dedup();
        warnings.extend(
            refused.iter().map(|(start_s, error)| {
                format!("left out the stretch from {start_s:.3} s: {error}")
            }),
        );
        plan.scans[scan].warnings.extend(warnings);
        Ok(())
    }

    fn pieces(
        &self,
        stretch: &Stretch,
        mut settings: dispersed::Settings,
        choices: &Choices,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<(Slot, PulseSearch)>> {
        let Stretch { slot, chosen, centres_hz } = stretch;
        let band = PulseSearch::band(centres_hz, slot);
        let Span { low, high } = choices.frequencies_hz;
        let unchosen = [Span { high: low, ..slot.band_hz }, Span { low: high, ..slot.band_hz }];
        // A filterbank's slot has the chosen channels only, while one of voltages may be wider.
        settings.masks_hz.extend(unchosen.into_iter().filter(|_| band.is_coherent()));
        settings.masks_hz =
            Vec::from_iter(settings.masks_hz.iter().map(|mask| mask.within(slot.band_hz)));
        settings.masks_hz.retain(|mask| mask.width() > 0.0);

        let samples = (chosen.end - chosen.start).min(settings.ample_samples(&band));
        let plan = dispersed::Plan::new(band, settings.clone(), samples)?;
        let own = chosen.start / plan.alignment() * plan.alignment()..chosen.end;
        let planted = match &self.injection {
            Some(injection) => {
                injection.pulses(&plan, Slot { rows: chosen.clone(), ..slot.clone() }.times_s())?
            }
            None => Vec::new(),
        };

        let [before, after] = plan.overlaps();
        let own_len = own_len(&plan, slot, choices)?;
        let piece = |own: Range<u64>| {
            let rows = own.start.saturating_sub(before)..(own.end + after).min(slot.rows.end);
            let slot = Slot { rows, ..slot.clone() };
            let is_in = |pulse: &dispersed::Planted| {
                pulse.times_s(&plan.band).gap_to(slot.times_s()) == 0.0
            };
            let planted = planted.iter().copied().filter(is_in).collect();
            let search = PulseSearch {
                settings: settings.clone(),
                centres_hz: centres_hz.clone(),
                own,
                samples,
                planted,
            };
            (slot, search)
        };
        check_series(&plan, own.end - own.start)?;
        let pieces = Vec::from_iter(divide(own, own_len).map(piece));
        check_size(&plan, &pieces, warnings)?;
        warnings.extend(plan.warnings());
        warnings.extend(fold_warnings(&plan, &pieces));
        Ok(pieces)
    }
}

/// The rows from one piece's own start to the next's.
fn own_len(plan: &dispersed::Plan, slot: &Slot, choices: &Choices) -> Result<u64> {
    let per_row = Slot { rows: 0..1, ..slot.clone() }.piece_len() as u64;
    let overlap: u64 = plan.overlaps().iter().sum();
    // A filterbank's piece that is too large to travel anyway may be larger still, so less is cleaned twice.
    let is_large = !plan.band.is_coherent() && 2 * overlap * per_row > ROOMY_VALUES;
    let least = match is_large {
        true => (LARGE_POWERS / per_row).saturating_sub(overlap).clamp(overlap, 2 * overlap),
        false if 3 * overlap * per_row <= ROOMY_VALUES => 2 * overlap,
        false => overlap,
    };
    let usual = (PIECE_VALUES / per_row).saturating_sub(overlap).max(least);
    // The pieces at the ends may be half as long again.
    let steps_for_series =
        MOST_SERIES_IN_PIECE * 2 / 3 / plan.folds.series_len(plan.alignment()).max(1);
    let steps =
        (choices.unit_samples.map_or(usual, |samples| samples as u64) / plan.alignment()).max(8);
    match steps.min(steps_for_series) {
        ..4 => Err(too_many_series()),
        steps => Ok(steps * plan.alignment()),
    }
}

/// Cuts rows at the multiples of `len`, so that a wider choice has the same pieces in between. A
/// short end joins its neighbour.
fn divide(rows: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    let inner = ((rows.start + len / 4).next_multiple_of(len)..rows.end.saturating_sub(len / 4))
        .step_by(len as usize);
    let ends = inner.clone().chain([rows.end]);
    [rows.start].into_iter().chain(inner).zip(ends).map(|(start, end)| start..end)
}

/// What a large or a slow fold costs.
fn fold_warnings(plan: &dispersed::Plan, pieces: &[(Slot, PulseSearch)]) -> Vec<String> {
    let samples = pieces.iter().map(|(_, search)| search.own_len()).sum();
    // A bin takes about a byte in the hits, and another while it is folded.
    let gib = 2.0 * plan.folds.series_len(samples) as f64 / f64::from(1 << 30);
    let disk = (gib > 4.0).then(|| {
        format!(
            "the series to fold take about {} GiB of disk: for less, raise the low end of --period, or narrow --dm",
            general(gib, 2)
        )
    });
    // Each piece loses its own median, and with it any pulse that fills half of the piece.
    let held_s = pieces.iter().map(|(slot, _)| slot.times_s().width()).fold(0.0, f64::max);
    let is_slow =
        plan.settings.period_s.is_some_and(|periods_s| 0.05 * periods_s.high > 0.25 * held_s);
    let slow = (is_slow && pieces.len() > 1).then(|| {
        format!(
            "a piece lasts {}, so a pulse wider than {} is weakened with the receiver's drift: raise --unit-samples",
            seconds(held_s),
            seconds(0.25 * held_s)
        )
    });
    disk.into_iter().chain(slow).collect()
}

fn check_size(
    plan: &dispersed::Plan,
    pieces: &[(Slot, PulseSearch)],
    warnings: &mut Vec<String>,
) -> Result<()> {
    let values = pieces.iter().map(|(slot, _)| slot.piece_len() as u64).max().unwrap_or(0);
    let costs = Vec::from_iter(pieces.iter().map(|(slot, search)| search.cost(slot)));
    let bytes = costs.iter().map(|cost| cost.memory_bytes).max().unwrap_or(0);
    let gib = bytes as f64 / f64::from(1 << 30);
    let memory = format!(
        "a piece must hold a pulse's whole sweep, which takes about {} GiB of memory",
        general(gib, 3)
    );
    let cure = "narrow --dm, lower --max-width, or choose fewer channels with --frequency-span";
    if values > MOST_VALUES {
        return Err(refusal(format_args!("{memory}: {cure}")));
    }
    warnings.extend((gib > 4.0).then(|| format!("{memory}; for less, {cure}")));
    let folding_s = plan.folding_s(pieces.iter().map(|(_, search)| search.own_len()).sum());
    let cost_s = folding_s + costs.iter().map(|cost| cost.all_s).sum::<f64>();
    if cost_s > MOST_COST_S {
        return Err(refusal(format_args!(
            "that would take one core about {:.0} years: raise --resolution, or narrow --dm",
            cost_s / 3.156e7
        )));
    }
    Ok(())
}
