//! Saying what a search for pulses tries, and how faint a pulse it could find.

use super::search::Plan;
use super::segment::Segment;
use crate::dispersed::{self, Folding, Settings};
use crate::error::Result;
use crate::math::Span;
use crate::text::{counted, general, seconds};

/// What a survey tries in its first stretch, and what it could find there, as labels and values.
pub fn reach(survey: &Plan) -> Result<Vec<(&'static str, String)>> {
    let Some(stretch) = Segment::all_of(survey).next() else { return Ok(Vec::new()) };
    let plan = stretch.plan()?;
    let samples = (stretch.samples() as f64 / stretch.share_of(survey)) as u64;
    let Settings { dm, period_s, false_alarms, .. } = plan.settings;
    let finest = plan.finest();
    let sweep = seconds(plan.settings.farthest_dm() * plan.band.sweep_s());
    let dms = match finest.trials {
        1 => format!("{}, which sweeps the band in {sweep}", dm.low),
        trials => format!(
            "{} to {}, in {} {} apart; the longest sweep is {sweep}",
            dm.low,
            dm.high,
            counted(trials, "trial"),
            general(finest.dm_step, 3)
        ),
    };
    let coarsest =
        plan.whole_band_octaves().map(|(_, octave)| octave).max_by_key(|octave| octave.level);
    let need = |octave: &dispersed::Octave, width: usize| {
        let terms = width as f64 * octave.noise;
        let snr = plan.least_snr(octave, terms, samples);
        let rise = plan
            .rise(snr, terms)
            .map(|rise| format!(", or {} of the noise's power", percent(rise)));
        let skewed = plan.skewed_snr(octave, terms, samples, snr);
        let skewed =
            skewed.map(|snr| format!(", or up to {snr:.1} if the spectra were hardly averaged"));
        format!(
            "{} needs S/N {snr:.1}{}",
            seconds(width as f64 * octave.bin_s),
            rise.or(skewed).unwrap_or_default()
        )
    };
    let widths = [Some(need(finest, 1)), coarsest.map(|octave| need(octave, 6))];
    let mut facts = vec![
        ("DM", dms),
        ("Single pulses", Vec::from_iter(widths.into_iter().flatten()).join("; ")),
    ];
    let folding = Folding {
        plan: &plan,
        samples: stretch.samples(),
        false_alarms: false_alarms * stretch.share_of(survey),
    };
    if let Some((Span { low, high }, snr)) =
        period_s.and_then(|periods_s| Some((periods_s, folding.least_snr()?)))
    {
        let rise = plan.rise(snr, 0.02 * stretch.samples() as f64 * plan.band.noise());
        let rise = rise.map(|rise| {
            format!(", or {} of the noise's power through 2% of each turn", percent(rise))
        });
        facts.push((
            "Folds",
            format!("{low} to {high} s; a pulsar needs S/N {snr:.1}{}", rise.unwrap_or_default()),
        ));
    }
    Ok(facts)
}

/// A share, to two or three digits.
pub(super) fn percent(share: f64) -> String {
    format!(
        "{}%",
        if share < 0.1 { general(100.0 * share, 2) } else { format!("{:.0}", 100.0 * share) }
    )
}
