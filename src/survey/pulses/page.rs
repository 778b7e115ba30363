//! The report on a survey for dispersed pulses, as one HTML page.

use std::collections::BTreeMap;

use super::catalogue::{PulseCandidate, PulseCatalogue, PulseKind};
use super::reach::reach;
use super::run::Run;
use super::verdict::{FLAGS, TERMS, one_line, verdict};
use crate::dispersed::{Plan, Portrait};
use crate::error::Result;
use crate::math::Span;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html, Narrowing};
use crate::report::plot::{Marker, Plot, Symbol};
use crate::report::waterfall;
use crate::text::{counted, general, seconds};

/// The rows of a table, and the markers of a plot. The other files hold the rest.
const MOST_ROWS: usize = 1000;
/// The single pulses that get a card: so many of those with no flag, of those with one, and a third
/// as many under each fold.
const PICTURES: usize = 12;

/// The cards by rank.
type Cards = BTreeMap<usize, Html>;

impl From<PulseKind> for Symbol {
    fn from(kind: PulseKind) -> Self {
        match kind {
            PulseKind::DispersedPulse => Self { name: "spike", title: "Single pulse" },
            PulseKind::Fold => Self { name: "gaussian", title: "Fold" },
        }
    }
}

pub fn page(catalogue: &PulseCatalogue, runs: &[Run], plans: &[Plan]) -> Result<String> {
    // A pulsar's own pulses must not crowd out the other candidates.
    let mut listed = Vec::from_iter(&catalogue.candidates);
    listed.sort_by_key(|candidate| candidate.fold.is_some());
    listed.truncate(MOST_ROWS);
    listed.sort_by_key(|candidate| candidate.rank);

    let mut cards = Cards::new();
    let mut counts = BTreeMap::new();
    for candidate in &listed {
        let Some(portrait) = &candidate.portrait else { continue };
        let class = (
            candidate.period_s.is_some(),
            candidate.fold,
            candidate.flags.is_empty() || candidate.fold.is_some(),
        );
        let count = counts.entry(class).or_insert(0);
        if *count < if candidate.fold.is_some() { PICTURES / 3 } else { PICTURES } {
            *count += 1;
            cards.insert(
                candidate.rank,
                card(candidate, portrait, runs[candidate.run], &plans[candidate.run]),
            );
        }
    }

    let plan = catalogue.plan;
    let recordings = plan.scans.iter().enumerate().map(|(index, scan)| {
        let warnings =
            scan.all_warnings().map(|text| html::paragraph(&format!("Warning: {text}.")));
        html::section("Recording", [html::facts(plan.facts(index))].into_iter().chain(warnings))
    });
    let found = !listed.is_empty();
    let sections = [
        Some(verdict(catalogue, reach(plan)?)),
        found.then(|| table(&listed, catalogue.candidates.len(), &cards)),
        found.then(|| overview(catalogue, runs, &listed)),
        recovery(catalogue),
        (!cards.is_empty()).then(|| html::section("Leading candidates", cards.into_values())),
    ];
    let title = Vec::from_iter(plan.scans.iter().map(|scan| &*scan.observation.name)).join(", ");
    Ok(html::page(&title, &catalogue.headline(), sections.into_iter().flatten().chain(recordings)))
}

fn overview(catalogue: &PulseCatalogue, runs: &[Run], listed: &[&PulseCandidate]) -> Html {
    let searched_s = runs.iter().flat_map(|run| run.0).map(|pass| pass.slot.times_s());
    let times_s = searched_s.reduce(Span::join).into_iter().flat_map(|span| [span.low, span.high]);
    let Span { low, high } = catalogue.settings.dm;
    let dms =
        Axis::around("DM (pc/cm³)", listed.iter().map(|candidate| candidate.dm).chain([low, high]));
    let markers = |place: fn(&PulseCandidate) -> [f64; 2]| {
        listed.iter().rev().map(move |candidate| Marker {
            hollow: !candidate.flags.is_empty(),
            link: Some((candidate.rank, one_line(candidate))),
            ..Marker::new(place(candidate), candidate.kind)
        })
    };
    let kinds = [PulseKind::DispersedPulse, PulseKind::Fold];
    let snrs = Axis::around("log₁₀ S/N", listed.iter().map(|candidate| candidate.snr.log10()));
    let figures = [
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
    ];
    html::section("Overview", [html::columns(figures)])
}

fn table(listed: &[&PulseCandidate], total: usize, cards: &Cards) -> Html {
    let headings = [
        "Rank",
        "Significance",
        "Flags",
        "Kind",
        "Time (s)",
        "DM",
        "Width (ms)",
        "S/N",
        "Period (s)",
        "Recording",
    ];
    let row = |candidate: &&PulseCandidate| {
        let rank = candidate.rank;
        let kind = Symbol::from(candidate.kind).title;
        vec![
            if cards.contains_key(&rank) { Cell::Card(rank) } else { Cell::Item(rank) },
            Cell::Number(candidate.significance, 1),
            Cell::Words(candidate.flag_words()),
            Cell::Text(candidate.fold.map_or(kind.into(), |fold| format!("{kind} of fold {fold}"))),
            Cell::Number(candidate.time_s, 6),
            Cell::Number(candidate.dm, 2),
            Cell::Number(candidate.width_s * 1e3, 4),
            Cell::Number(candidate.snr, 1),
            Cell::Text(candidate.period_s.map_or(String::new(), |period_s| general(period_s, 8))),
            Cell::Text(candidate.recording.into()),
        ]
    };
    let flags = FLAGS.into_iter().filter(|(flag, _)| listed.iter().any(|c| c.flags.contains(flag)));
    let names = flags.clone().map(|(flag, _)| flag);
    let narrowing = html::narrowing([
        Narrowing::Word("Flags", ["none"].into_iter().chain(names).collect()),
        Narrowing::Word("Kind", vec!["Single", "Fold"]),
        Narrowing::AtLeast("Significance"),
        Narrowing::AtLeast("DM"),
        Narrowing::AtMost("DM"),
    ]);
    let terms = html::terms(TERMS.into_iter().chain(flags));
    let more = format!("These are {MOST_ROWS} of {total}: candidates.csv has them all.");
    let more = (total > listed.len()).then(|| html::paragraph(&more));
    let blocks = [narrowing, html::table(&headings, listed.iter().map(row)), terms];
    html::section("Candidates", blocks.into_iter().chain(more))
}

fn recovery(catalogue: &PulseCatalogue) -> Option<Html> {
    let (headings, rows) = catalogue.recovery_table()?;
    let note =
        "How many came back. The S/N is what a box of just that width at just that DM would give.";
    let rows = rows.into_iter().map(|row| row.into_iter().map(Cell::Text).collect());
    let table = html::table(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
    Some(html::section("Planted pulses", [html::paragraph(note), table]))
}

fn card(candidate: &PulseCandidate, portrait: &Portrait, run: Run, plan: &Plan) -> Html {
    let bins = portrait.profile.len() as f64;
    let (label, reach) = match candidate.period_s {
        Some(_) => ("Phase (turns)", 0.5),
        None if candidate.bin_s < 1e-4 => {
            ("Time from the pulse (µs)", 0.5e6 * bins * candidate.bin_s)
        }
        None => ("Time from the pulse (ms)", 0.5e3 * bins * candidate.bin_s),
    };
    let across = Axis::new(label, -reach, reach);
    let (pass, search) = run.first();
    let start_s = search.start_s(&pass.slot);
    let (down, caption) = match candidate.period_s {
        Some(_) => (
            Axis::new("Time (s)", start_s + run.length_s(), start_s),
            "The fold through the recording. A pulsar runs straight down.",
        ),
        None => (
            Axis::new("Frequency (MHz)", plan.band.bottom_hz() / 1e6, plan.band.top_hz() / 1e6),
            "The band with the dispersion taken out. A pulse at this DM runs straight down.",
        ),
    };
    let picture = (portrait.waterfall.len() > 1).then(|| {
        waterfall::of_deviations(across.clone(), down, &portrait.waterfall).figure(caption)
    });

    let point = |(bin, &height): (usize, &f32)| {
        [reach * ((2 * bin + 1) as f64 / bins - 1.0), height.into()]
    };
    let profile = Vec::from_iter(portrait.profile.iter().enumerate().map(point));
    let profile =
        Plot::new(across, Axis::around("Power (σ)", profile.iter().map(|point| point[1])))
            .model(&profile)
            .figure("The profile, in deviations of white noise.");

    let curve = Vec::from_iter(portrait.dm_curve.iter().map(|point| point.map(f64::from)));
    let curve = (curve.len() > 1).then(|| {
        Plot::new(
            Axis::around("DM (pc/cm³)", curve.iter().map(|point| point[0])),
            Axis::up_to("S/N", curve.iter().map(|point| point[1])),
        )
        .model(&curve)
        .markers([Marker::new([candidate.dm, candidate.snr], candidate.kind)])
        .figure("S/N against DM. Interference peaks at DM 0.")
    });

    let mjd = candidate.mjd_day.zip(candidate.mjd_fraction);
    let facts = [
        Some(("Width", seconds(candidate.width_s))),
        Some(("Significance", format!("{:.1}", candidate.significance))),
        mjd.map(|(day, fraction)| {
            ("MJD, topocentric", format!("{day}{}", &format!("{fraction:.15}")[1..14]))
        }),
        Some(("Timed at", format!("{} MHz", general(candidate.frequency_hz / 1e6, 9)))),
        candidate.pulses.map(|pulses| ("Listed under it", counted(pulses, "single pulse"))),
        candidate.fold.map(|fold| ("A pulse of", format!("fold {fold}"))),
        (!candidate.flags.is_empty()).then(|| ("Flags", candidate.flag_words())),
    ];
    let figures = html::columns([picture, Some(profile), curve].into_iter().flatten());
    html::card(
        candidate.rank,
        &one_line(candidate),
        [html::facts(facts.into_iter().flatten()), figures],
    )
}
