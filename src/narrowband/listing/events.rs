//! The events of a cadence, in the verdict, the tables and the page.

use std::io::{self, Write};

use super::figures::ALONG_LABEL;
use crate::narrowband::algorithm::Plan;
use crate::narrowband::merge::{Answer, Candidate, Catalogue, Event, Flag};
use crate::report::html::{self, Cell, Html};
use crate::report::waterfall;
use crate::report::words::{NAMED, odds};
use crate::survey::listing::{Field, Named, Place, Table, words, write_csv};
use crate::text::counted;

/// The events whose scans are drawn.
const PANELS: usize = 12;

/// Which scans are taken for the target, as a label and a value.
pub fn target(plan: &Plan) -> (&'static str, String) {
    let on = plan.scans.iter().zip(1..).filter(|(scan, _)| !scan.is_off);
    let numbers = Vec::from_iter(on.clone().map(|(_, number)| format!("{number}"))).join(", ");
    let name = on.map(|(scan, _)| &scan.observation.target).find(|name| !name.is_empty());
    (
        "Target",
        format!(
            "{}in scans {numbers} of {}",
            name.map_or(String::new(), |name| format!("{name}, ")),
            plan.scans.len()
        ),
    )
}

/// Whether there is anything here, and the events to look at first.
pub fn answer(events: &[Event]) -> (String, Vec<Named>) {
    let real = || events.iter().filter(|event| !event.flags.contains(&Flag::Injected));
    let clean = Vec::from_iter(real().filter(|event| event.clean));
    let open = Vec::from_iter(real().filter(|event| !event.clean && event.may_be_from_the_sky()));
    let mut answer = match clean.len() {
        0 => "No signal was shown to be in every scan of the target and absent from the others."
            .to_owned(),
        1 => {
            "One event deserves a second look: it is in every scan of the target, and in no other."
                .into()
        }
        clean => format!(
            "{clean} events deserve a second look: each is in every scan of the target, and in no other."
        ),
    };
    if !open.is_empty() {
        answer += &format!(
            " {} could not be decided, since some scans were blind there or not probed.",
            counted(open.len(), "event")
        );
    }
    let named = |event: &&Event| {
        let Event { rank, frequency_hz, drift_hz_per_s, significance, .. } = **event;
        let flags =
            String::from_iter(event.flags.iter().map(|&flag| format!("; {}", <&str>::from(flag))));
        Named {
            label: format!("Event {rank}"),
            anchor: anchor(rank),
            text: format!(
                "At {frequency_hz:.2} Hz, drifting by {drift_hz_per_s:+.4} Hz/s: {}; {}{flags}.",
                event.explanation(),
                odds(significance)
            ),
            rank: event.scans.iter().filter_map(|visit| visit.candidate).min(),
        }
    };
    (answer, clean.iter().chain(&open).take(NAMED).map(named).collect())
}

fn anchor(rank: usize) -> String {
    format!("event-{rank}")
}

/// The events whose scans the page stacks: those that the verdict names, and then the leading ones.
fn drawn(events: &[Event]) -> Vec<&Event> {
    let named = answer(events).1;
    let is_named = |event: &Event| named.iter().any(|named| named.anchor == anchor(event.rank));
    events.iter().filter(|event| event.rank <= PANELS || is_named(event)).collect()
}

/// The line of a candidate's card that tells of its event.
pub fn of_candidate(candidate: &Candidate, events: &[Event]) -> Option<Html> {
    let event = &events[candidate.event? - 1];
    let (label, text) = (format!("Event {}", event.rank), format!("is {}.", event.explanation()));
    let is_drawn = drawn(events).iter().any(|drawn| drawn.rank == event.rank);
    Some(html::items([match is_drawn {
        true => html::link(&anchor(event.rank), &label, &text),
        false => html::text(&format!("{label} {text}")),
    }]))
}

pub fn table(events: &[Event], catalogue: &Catalogue) -> Table {
    let headings = [
        "Event",
        "Significance",
        "Flags",
        "On",
        "Off",
        "Frequency (Hz)",
        "Drift (Hz/s)",
        "Verdict",
    ];
    let row = |event: &Event| {
        vec![
            Cell::Number(event.rank as f64, 0),
            Cell::Number(event.significance, 1),
            Cell::Words(event.flag_words()),
            Cell::Number(event.on_scans as f64, 0),
            Cell::Number(event.off_scans as f64, 0),
            Cell::Number(event.frequency_hz, 2),
            Cell::Number(event.drift_hz_per_s, 4),
            Cell::Text(event.explanation()),
        ]
    };
    Table {
        title: "Events",
        note: format!(
            "An event is one line through all the scans, with its frequency at the start of the first. On \
             and Off count the scans of the target, and the others, that have it, however faintly. The \
             first {PANELS} are drawn."
        ),
        headings: headings.map(String::from).into(),
        rows: events.iter().map(row).collect(),
        figures: html::columns(drawn(events).into_iter().map(|event| panel(event, catalogue))),
        place: Place::First,
    }
}

/// An event's scans, one below the other, each along the event's line.
pub fn stack(event: &Event, catalogue: &Catalogue) -> Vec<Html> {
    let strips = event.scans.iter().map(|visit| {
        let answer = match visit.answer {
            Answer::Seen => "seen",
            Answer::Absent => "not seen",
            Answer::Blind => "blind there",
            Answer::Unprobed => "not probed",
        };
        let caption =
            format!("{}, {}: {answer}.", if visit.on { "Target" } else { "Off" }, visit.recording);
        let picture = visit.picture.and_then(|place| {
            catalogue
                .pictures(&catalogue.probes[place.probe], place.subband)
                .cutouts
                .get(place.cutout)
                .cloned()
        });
        match picture {
            Some(cutout) => waterfall::plot(&cutout.waterfall, ALONG_LABEL).low().figure(&caption),
            None => html::paragraph(&caption),
        }
    });
    strips.collect()
}

fn panel(event: &Event, catalogue: &Catalogue) -> Html {
    let Event { rank, frequency_hz, drift_hz_per_s, .. } = event;
    let line = format!("{frequency_hz:.2} Hz, {drift_hz_per_s:+.4} Hz/s: {}.", event.explanation());
    html::panel(
        &anchor(*rank),
        &format!("Event {rank}"),
        [html::paragraph(&line)].into_iter().chain(stack(event, catalogue)),
    )
}

/// Writes `events.csv`. New columns go at the end, since scripts may count them.
pub fn write_table(catalogue: &Catalogue, _: usize, file: &mut dyn Write) -> io::Result<()> {
    let fields: [Field<Event>; 14] = [
        ("rank", |e| e.rank.to_string()),
        ("verdict", |e| <&str>::from(e.verdict).into()),
        ("frequency_hz", |e| format!("{:.3}", e.frequency_hz)),
        ("drift_hz_per_s", |e| format!("{:.5}", e.drift_hz_per_s)),
        ("drift_error_hz_per_s", |e| format!("{:.5}", e.drift_error_hz_per_s)),
        ("width_hz", |e| format!("{:.3}", e.width_hz)),
        ("significance", |e| format!("{:.2}", e.significance)),
        ("flags", Event::flag_words),
        ("on_scans", |e| e.on_scans.to_string()),
        ("off_scans", |e| e.off_scans.to_string()),
        ("answers", |e| words(e.scans.iter().map(|visit| <&str>::from(visit.answer)))),
        ("candidates", |e| words(e.scans.iter().filter_map(|visit| visit.candidate))),
        ("barycentric_frequency_hz", |e| e.barycentric.frequency_text()),
        ("barycentric_drift_hz_per_s", |e| e.barycentric.drift_text()),
    ];
    write_csv(&fields, catalogue.events.as_deref().unwrap_or_default(), file)
}
