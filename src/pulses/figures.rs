//! The pictures of a report on pulses.

use super::candidate::{PulseCandidate, PulseKind};
use super::catalogue::PulseCatalogue;
use super::segment::Segment;
use crate::dispersed::{Diagnostics, Plan};
use crate::math::Span;
use crate::report::axis::Axis;
use crate::report::html::Html;
use crate::report::plot::{Marker, Plot};
use crate::report::waterfall;
use crate::survey::listing::Cutout;

/// Every listed candidate, by time, DM and S/N.
pub fn overview(catalogue: &PulseCatalogue, listed: &[&PulseCandidate]) -> Vec<Html> {
    let searched_s = catalogue.plan.passes.iter().map(|pass| pass.slot.times_s());
    let times_s = searched_s.reduce(Span::join).into_iter().flat_map(|span| [span.low, span.high]);
    let Span { low, high } = catalogue.settings.dm;
    let dms =
        Axis::around("DM (pc/cm³)", listed.iter().map(|candidate| candidate.dm).chain([low, high]));
    let markers = |place: fn(&PulseCandidate) -> [f64; 2]| {
        listed.iter().rev().map(move |candidate| Marker {
            hollow: !candidate.flags.is_empty(),
            link: Some((candidate.rank, candidate.one_line())),
            ..Marker::new(place(candidate), candidate.kind)
        })
    };
    let kinds = [PulseKind::DispersedPulse, PulseKind::Fold];
    let snrs = Axis::around("log₁₀ S/N", listed.iter().map(|candidate| candidate.snr.log10()));
    vec![
        Plot::new(Axis::around("Time (s)", times_s), dms.clone())
            .markers(markers(|candidate| [candidate.time_s, candidate.dm]))
            .legend_of_kinds(
                kinds.into_iter().filter(|&kind| listed.iter().any(|c| c.kind == kind)),
            )
            .figure(
                "DM against time. A hollow marker has a flag. A fold stands at its first peak.",
            ),
        Plot::new(dms, snrs)
            .markers(markers(|candidate| [candidate.dm, candidate.snr.log10()]))
            .figure("S/N against DM. The pulses of one source stand in a column."),
    ]
}

/// The dedispersed band of a single pulse, or the turns of a fold through time, as numbers.
pub fn cutout(candidate: &PulseCandidate, segment: Segment, plan: &Plan) -> Option<Cutout> {
    let Diagnostics { waterfall, profile, .. } =
        candidate.diagnostics.as_ref().filter(|d| !d.profile.is_empty())?;
    let (pass, search) = segment.first();
    let start_s = search.start_s(&pass.slot);
    let axes = match candidate.period_s {
        Some(_) => [
            ("time_s", Span { low: start_s, high: start_s + segment.length_s() }),
            ("phase", Span::around(0.0, 0.5)),
        ],
        None => [
            ("frequency_hz", Span { low: plan.band.top_hz(), high: plan.band.bottom_hz() }),
            ("offset_s", Span::around(0.0, 0.5 * profile.len() as f64 * candidate.bin_s)),
        ],
    };
    let values = if waterfall.is_empty() { profile.clone() } else { waterfall.concat() };
    Some(Cutout::new(values, profile.len(), axes))
}

/// The figures of a candidate's card.
pub fn of_candidate(
    candidate: &PulseCandidate,
    diagnostics: &Diagnostics,
    segment: Segment,
    plan: &Plan,
) -> Vec<Html> {
    let bins = diagnostics.profile.len() as f64;
    let (label, reach) = match candidate.period_s {
        Some(_) => ("Phase (turns)", 0.5),
        None if candidate.bin_s < 1e-4 => {
            ("Time from the pulse (µs)", 0.5e6 * bins * candidate.bin_s)
        }
        None => ("Time from the pulse (ms)", 0.5e3 * bins * candidate.bin_s),
    };
    let across = Axis::new(label, -reach, reach);
    let (pass, search) = segment.first();
    let start_s = search.start_s(&pass.slot);
    let band = Axis::new("Frequency (MHz)", plan.band.bottom_hz() / 1e6, plan.band.top_hz() / 1e6);
    let (down, caption) = match candidate.period_s {
        Some(_) => (
            Axis::new("Time (s)", start_s + segment.length_s(), start_s),
            "Phase against time. A pulsar runs straight down.",
        ),
        None => (
            band.clone(),
            "The band with the dispersion taken out. A pulse at this DM runs straight down.",
        ),
    };
    let picture = (diagnostics.waterfall.len() > 1).then(|| {
        waterfall::of_deviations(across.clone(), down, &diagnostics.waterfall).figure(caption)
    });

    let by_frequency = (candidate.by_frequency.len() > 1).then(|| {
        waterfall::of_deviations(across.clone(), band, &candidate.by_frequency)
            .figure("Phase against frequency, at this DM. A pulsar runs straight down, through all of the band.")
    });

    let point = |(bin, &height): (usize, &f32)| {
        [reach * ((2 * bin + 1) as f64 / bins - 1.0), height.into()]
    };
    let profile = Vec::from_iter(diagnostics.profile.iter().enumerate().map(point));
    let profile =
        Plot::new(across, Axis::around("Power (σ)", profile.iter().map(|point| point[1])))
            .model(&profile)
            .figure("The profile, in deviations of white noise.");

    let curve = Vec::from_iter(diagnostics.dm_curve.iter().map(|point| point.map(f64::from)));
    let curve = (curve.len() > 1).then(|| {
        Plot::new(
            Axis::around("DM (pc/cm³)", curve.iter().map(|point| point[0])),
            Axis::up_to("S/N", curve.iter().map(|point| point[1])),
        )
        .model(&curve)
        .markers([Marker::new([candidate.dm, candidate.snr], candidate.kind)])
        .figure("S/N against DM. Interference peaks at DM 0.")
    });

    [picture, by_frequency, Some(profile), curve].into_iter().flatten().collect()
}
