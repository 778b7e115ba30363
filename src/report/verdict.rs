//! Whether a unit's result is what noise gives, in words.

use std::f64::consts::LN_10;

use super::html::{self, Html};
use super::words::{self, CONVINCING};
use crate::multibeam::chance;
use crate::multibeam::plan::Plan;
use crate::sah::result::ResultFile;
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::workunit::Header;
use crate::text::counted;

/// A longer result is interference, and is not worth the time of comparing every pair.
const MOST_COMPARED: usize = 1000;

/// The reported signals that are one burst of power, seen at neighbouring drift rates or lengths.
struct Event<'a> {
    /// The strongest, and its number on the page.
    signal: &'a Signal,
    number: usize,
    excess: f64,
    signals: usize,
}

/// The reported signals are numbered from 1, and the first `linked` of them have a card.
pub fn verdict(result: &ResultFile, header: &Header, linked: usize) -> Html {
    let events = events(result, header);
    let expected = Plan::new(header).map(|plan| chance::expected(&plan, &header.settings)).ok();
    let significance = |event: &Event| Some((event.excess - expected?.ln()) / LN_10);
    let convincing =
        events.iter().filter(|e| significance(e).is_some_and(|s| s >= CONVINCING)).count();

    let answer = if result.overflowed() {
        "This is almost surely interference. The search filled its limit of signals and stopped, so \
         the rest of the unit was not searched."
            .to_owned()
    } else if result.is_cut_off() {
        let so_far =
            if convincing > 0 { " What it holds is already more than noise gives." } else { "" };
        format!("This result is cut off, so it cannot say what the rest of the unit holds.{so_far}")
    } else if events.is_empty() {
        "Nothing passed a threshold, which is what noise gives.".to_owned()
    } else if convincing > 0 {
        format!(
            "This is more than noise gives: it has {} that chance would bring in under one unit in a \
             thousand. Most such events are interference.",
            counted(convincing, "event")
        )
    } else {
        "This is what noise gives: no event stands out from those that chance brings.".to_owned()
    };
    let count = format!(
        "Its {} make {}, since one burst of power can pass at several drift rates. Of each kind, the one that chance explains least:",
        counted(result.reported().count().min(MOST_COMPARED), "reported signal"),
        counted(events.len(), "event")
    );
    let strongest = |kind: Kind| {
        let event = events.iter().find(|event| event.signal.kind() == kind)?;
        let text = format!(
            "{} at {:.1} s and {:.1} Hz, reported {}{}.",
            kind.title(),
            header.seconds_to(event.signal.time_jd),
            event.signal.detection_frequency_hz,
            if event.signals == 1 { "once".into() } else { format!("{} times", event.signals) },
            significance(event).map_or(String::new(), |s| format!(": {}", words::odds(s))),
        );
        let number = event.number;
        Some(if number <= linked {
            html::link(&format!("item-{number}"), &format!("No. {number}"), &text)
        } else {
            html::text(&text)
        })
    };
    let details =
        [html::paragraph(&count), html::items(Kind::ALL.into_iter().filter_map(strongest))];
    html::verdict(&answer, details.into_iter().filter(|_| !events.is_empty()))
}

/// Strongest first.
fn events<'a>(result: &'a ResultFile, header: &Header) -> Vec<Event<'a>> {
    let alone = |(signal, number)| Event {
        signal,
        number,
        excess: chance::excess(signal, &header.settings),
        signals: 1,
    };
    let mut signals = Vec::from_iter(result.reported().zip(1..=MOST_COMPARED).map(alone));
    signals.sort_by(|a, b| b.excess.total_cmp(&a.excess));
    let mut events: Vec<Event> = Vec::new();
    for next in signals {
        match events.iter_mut().find(|event| are_one_event(event.signal, next.signal, header)) {
            Some(event) => event.signals += 1,
            None => events.push(next),
        }
    }
    events
}

/// Whether two signals of one kind lie at the same time and frequency, or have the same delay.
fn are_one_event(a: &Signal, b: &Signal, header: &Header) -> bool {
    let spectrum_s = |signal: &Signal| signal.fft_len as f64 / header.sample_rate_hz;
    let apart_s = (header.seconds_to(a.time_jd) - header.seconds_to(b.time_jd)).abs();
    let drifted_hz = a.drift_hz_per_s.abs().max(b.drift_hz_per_s.abs()) * apart_s;
    let is_at_once = apart_s <= spectrum_s(a).max(spectrum_s(b));
    let is_in_tune = (a.detection_frequency_hz - b.detection_frequency_hz).abs()
        <= 2.5 / spectrum_s(a).min(spectrum_s(b)) + drifted_hz;
    match (&a.detail, &b.detail) {
        (Detail::Autocorr { delay_s }, Detail::Autocorr { delay_s: other_s }) => {
            is_at_once && (delay_s - other_s).abs() * header.sample_rate_hz < 2.5
        }
        // A transit is placed to within a point or two of its series.
        (Detail::Gaussian { .. }, Detail::Gaussian { .. }) => {
            is_in_tune
                && apart_s <= 2.5 * header.duration_s() / header.settings.gauss_pot_length as f64
        }
        _ => a.kind() == b.kind() && is_at_once && is_in_tune,
    }
}
