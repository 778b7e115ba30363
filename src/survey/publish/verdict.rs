//! The first screen of a survey's report: whether there is anything here, and what to look at next.

use super::cards::{self, place};
use crate::math::Span;
use crate::report::html::{self, Html};
use crate::report::words::{self, CONVINCING, NAMED, odds};
use crate::survey::{Candidate, Catalogue};
use crate::text::{counted, general};

pub fn verdict(catalogue: &Catalogue) -> Html {
    let strong = catalogue.candidates.iter().filter(|c| c.significance >= CONVINCING);
    let (worthy, flagged): (Vec<_>, Vec<_>) = strong.partition(|c| c.flags.is_empty());
    let named = match &catalogue.events {
        // A strong one-off is no news in a cadence, so each clean event shows its best candidate.
        Some(events) => {
            Vec::from_iter(events.iter().filter(|event| event.clean).filter_map(|event| {
                catalogue.candidates.iter().find(|candidate| candidate.event == Some(event.rank))
            }))
        }
        None => worthy.clone(),
    };
    let named = named.iter().take(NAMED).map(|candidate| (Some(candidate.rank), why(candidate)));
    let local = (!flagged.is_empty()).then(|| {
        let count = counted(flagged.len(), "strong candidate");
        format!("A flag marks {count} as probably local, or as planted.")
    });
    let facts = local.into_iter().chain([extent(catalogue)]).chain(catalogue.sensitivity());
    let caveats =
        catalogue.caveats().into_iter().map(|caveat| html::paragraph(&format!("Note: {caveat}.")));
    let blocks = [html::list(named), html::paragraph(&Vec::from_iter(facts).join(" "))];
    html::verdict(&answer(catalogue, worthy.len()), blocks.into_iter().chain(caveats))
}

fn answer(catalogue: &Catalogue, worthy: usize) -> String {
    if let Some(events) = &catalogue.events {
        return match events.iter().filter(|event| event.clean).count() {
            0 => "No signal is in every scan of the target and absent from the others.".into(),
            1 => "One event deserves a second look: it is in every scan of the target, and in no other.".into(),
            clean => format!("{clean} events deserve a second look: each is in every scan of the target, and in no other."),
        };
    }
    words::answer(worthy, catalogue.candidates.len())
}

fn why(candidate: &Candidate) -> String {
    let parts = [place(candidate), cards::particulars(candidate), odds(candidate.significance)];
    let parts = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()));
    format!("{} at {}.", candidate.kind.title(), parts.join("; "))
}

/// What was searched.
fn extent(catalogue: &Catalogue) -> String {
    let plan = catalogue.plan;
    let on = || plan.passes.iter().filter(|pass| !plan.scans[pass.scan].is_off);
    let band_hz = on().map(|pass| pass.slot.band_hz.within(plan.frequencies_hz)).reduce(Span::join);
    let Span { low, high } = band_hz.unwrap_or(Span::around(0.0, 0.0));
    let of_scan =
        |scan| Span::unite(on().filter(|pass| pass.scan == scan).map(|pass| pass.slot.times_s()));
    let seconds: f64 = (0..plan.scans.len()).flat_map(of_scan).map(Span::width).sum();
    let mut searches = Vec::from_iter(on().map(|pass| pass.search.title()));
    searches.dedup();
    format!(
        "Searched: {seconds:.0} s of {} to {} MHz, out to ±{} Hz/s, by {}.",
        general((low.round()) / 1e6, 12),
        general((high.round()) / 1e6, 12),
        plan.max_drift_hz_per_s,
        searches.join(" and ")
    )
}
