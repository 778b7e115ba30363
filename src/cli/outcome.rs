//! The end of `search` and all of `merge`: writing a survey's files, and saying what is in them.

use super::table::Table;
use super::{output, pulses, recording};
use crate::error::Result;
use crate::survey::{
    Candidate, Catalogue, Event, Folder, Pass, PulseCatalogue, Store, publish, publish_pulses,
};
use crate::text::{counted, printable};

const ROWS_SHOWN: usize = 10;

/// What to do about hits that the survey has no use for.
#[derive(PartialEq)]
pub enum Strangers {
    Named,
    /// A search's own folder keeps those of earlier searches, as a matter of course.
    Ignored,
}

/// Merges on the current thread pool.
pub fn merge(store: &Store, folder: &Folder, strangers: Strangers) -> Result<()> {
    let mut warnings = Vec::new();
    let plan = store.plan(&mut warnings);
    recording::warn(&warnings);
    let plan = plan?;
    folder.require_no_other_survey(&plan)?;
    let name_strangers = |probes: &[Pass]| {
        if strangers == Strangers::Named {
            recording::warn(&store.strangers(plan.passes.iter().chain(probes)));
        }
    };
    let names = if plan.is_of_pulses() {
        let catalogue = PulseCatalogue::new(&plan, store)?;
        recording::warn(&catalogue.warnings);
        name_strangers(&[]);
        let names = publish_pulses(&catalogue, folder)?;
        pulses::show_candidates(&catalogue, ROWS_SHOWN);
        output::say(format_args!("\n{}", catalogue.headline()));
        show_recovery(catalogue.recovery_table());
        output::say("");
        recording::warn(&catalogue.caveats());
        names
    } else {
        let catalogue = Catalogue::new(&plan, store)?;
        recording::warn(&catalogue.warnings);
        name_strangers(&catalogue.probes);
        let names = publish(&catalogue, store, folder)?;
        summarise(&catalogue);
        names
    };
    let place = folder.path.to_string_lossy();
    output::say(printable(&format!("Wrote {} to {place}.", names.join(", "))));
    Ok(())
}

fn summarise(catalogue: &Catalogue) {
    if let Some(events) = &catalogue.events {
        show_events(events);
    }
    if !catalogue.candidates.is_empty() {
        show_candidates(&catalogue.candidates);
    }
    output::say(format_args!("\n{}", catalogue.headline()));
    catalogue.sensitivity().inspect(|sentence| output::say(sentence));
    show_recovery(catalogue.recovery_table());
    if !catalogue.missing.is_empty() {
        show_missing(catalogue);
    }
    output::say("");
    recording::warn(&catalogue.caveats());
}

fn show_candidates(candidates: &[Candidate]) {
    let headings =
        [">Rank", "Kind", ">Frequency (Hz)", ">At (s)", ">Drift (Hz/s)", ">Significance", "Flags"];
    let row = |candidate: &Candidate| {
        vec![
            candidate.rank.to_string(),
            candidate.kind.to_string(),
            format!("{:.2}", candidate.detection_frequency_hz),
            format!("{:.1}", candidate.time_s),
            format!("{:+.4}", candidate.drift_hz_per_s),
            format!("{:.1}", candidate.significance),
            candidate.flag_words(),
        ]
    };
    output::say(format_args!(
        "\n{}",
        Table::new(&headings, candidates.iter().take(ROWS_SHOWN).map(row))
    ));
}

fn show_events(events: &[Event]) {
    let headings =
        [">Event", ">Frequency (Hz)", ">Drift (Hz/s)", ">Significance", ">On", ">Off", "Verdict"];
    let row = |event: &Event| {
        vec![
            event.rank.to_string(),
            format!("{:.2}", event.frequency_hz),
            format!("{:+.4}", event.drift_hz_per_s),
            format!("{:.1}", event.significance),
            event.on_scans.to_string(),
            event.off_scans.to_string(),
            event.verdict().into(),
        ]
    };
    if !events.is_empty() {
        output::say(format_args!(
            "\n{}",
            Table::new(&headings, events.iter().take(ROWS_SHOWN).map(row))
        ));
    }
    let clean = events.iter().filter(|event| event.clean).count();
    output::say(format_args!("\n{}, {clean} clean.", counted(events.len(), "event")));
}

fn show_missing(catalogue: &Catalogue) {
    let headings =
        ["Recording", "Search", ">From (Hz)", ">To (Hz)", ">From (s)", ">To (s)", ">Pieces"];
    let rows = catalogue.missing.iter().take(ROWS_SHOWN).map(|run| {
        let ends = [run.frequencies_hz, run.times_s].map(|span| [span.low, span.high]);
        let numbers = ends.into_iter().flatten().chain([run.pieces as f64]);
        let names = [run.recording.clone(), run.search.into()];
        names.into_iter().chain(numbers.map(|number| format!("{number:.0}"))).collect()
    });
    output::say(format_args!("\nStill missing:\n{}", Table::new(&headings, rows)));
    if catalogue.missing.len() > ROWS_SHOWN {
        output::say("candidates.json lists the rest.");
    }
}

fn show_recovery(table: Option<(Vec<String>, Vec<Vec<String>>)>) {
    if let Some((headings, rows)) = table {
        let headings = Vec::from_iter(headings.iter().map(|heading| format!(">{heading}")));
        let table = Table::new(&Vec::from_iter(headings.iter().map(String::as_str)), rows);
        output::say(format_args!("\nPlanted signals that came back:\n{table}"));
    }
}
