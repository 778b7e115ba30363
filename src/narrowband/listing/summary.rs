//! Whether a narrowband survey found anything, and what to look at next.

use super::events;
use super::words::describe;
use crate::narrowband::algorithm::Plan;
use crate::narrowband::findings::Reason;
use crate::narrowband::merge::Catalogue;
use crate::narrowband::timeline::Timeline;
use crate::report::words::{self, NAMED};
use crate::survey::listing::{Named, Row, Summary};
use crate::text::{counted, general};

/// What a plan looks for, in a few words.
pub fn aim(plan: &Plan) -> String {
    format!("out to ±{} Hz/s", plan.scope.max_drift_hz_per_s)
}

pub fn summary(catalogue: &Catalogue) -> Summary {
    let worthy = Vec::from_iter(catalogue.candidates.iter().filter(|c| c.deserves_a_look()));
    let (answer, named) = match &catalogue.events {
        // A strong one-off is no news in a cadence.
        Some(events) => events::answer(events),
        None => {
            let named = worthy.iter().take(NAMED).map(|candidate| {
                Named::candidate(
                    candidate.rank,
                    format!("{} at {}.", candidate.kind.title(), describe(candidate)),
                )
            });
            (words::answer(worthy.len(), catalogue.candidates.len()), named.collect())
        }
    };
    let sensitivity = catalogue.faintest_strength.map(|strength| {
        let fast = catalogue.faintest_fast_strength.filter(|&fast| fast > 1.05 * strength).map(|fast| {
            format!(" At {} Hz/s it has {} times.", catalogue.plan.scope.max_drift_hz_per_s, general(fast, 2))
        });
        let fast = fast.unwrap_or_default();
        let flux = catalogue.faintest_flux_w_per_m2.map(|flux| format!(", or {} W/m²", general(flux, 2)));
        let flux = flux.unwrap_or_default();
        format!(
            "The faintest steady tone that would have been found has {} times the power of the noise in 1 Hz{flux}.{fast}",
            general(strength, 2)
        )
    });
    let target = catalogue.events.as_ref().map(|_| events::target(catalogue.plan));
    let sensitivity =
        target.map(|(label, scans)| format!("{label}: {scans}.")).into_iter().chain(sensitivity);
    let reach = [catalogue.coverage.extent(&aim(catalogue.plan))].into_iter().chain(sensitivity);
    Summary {
        answer,
        named,
        count: count(catalogue),
        reach: reach.collect(),
        caps: caps(catalogue),
        notes: notes(catalogue),
    }
}

/// The count of candidates beside that of chance.
fn count(catalogue: &Catalogue) -> String {
    let strong = catalogue.candidates.iter().filter(|candidate| candidate.is_convincing());
    let unflagged = strong.clone().filter(|candidate| candidate.flags.is_empty()).count();
    let standing = match strong.count() {
        0 => String::new(),
        1 => format!(" One has a significance of 3 or more, and {} flag.", ["a", "no"][unflagged]),
        many => {
            format!(" {many} have a significance of 3 or more, {unflagged} of them with no flag.")
        }
    };
    let chance = match catalogue.expected_by_chance {
        few @ ..10.0 => general(few, 2),
        many => format!("{many:.0}"),
    };
    let events = catalogue.events.as_ref().map_or(String::new(), |events| {
        let clean = events.iter().filter(|event| event.clean).count();
        format!(" {}, {clean} clean.", counted(events.len(), "event"))
    });
    format!(
        "{} in {}; noise alone would give about {chance}.{standing}{events}",
        counted(catalogue.candidates.len(), "candidate"),
        counted(catalogue.pieces, "piece"),
    )
}

fn caps(catalogue: &Catalogue) -> Vec<String> {
    let reasons = [
        (Reason::Crowded, "had more detections than are kept, so weaker signals may be missing"),
        (Reason::NoNoise, "held no noise, and could not be searched"),
    ];
    let short = reasons.into_iter().filter_map(|(reason, words)| {
        let count = catalogue.cut_short.iter().filter(|piece| piece.reason == reason).count();
        (count > 0).then(|| format!("{} {words}", counted(count, "piece")))
    });
    let unprobed = catalogue.events.iter().flatten().any(|event| !event.probed && event.off_scans == 0).then(|| {
        "the scans have not all been probed under the threshold, so no event there can be clean: with all \
         the hits/ in one folder, run the search there again, without --shard".into()
    });
    short.chain(unprobed).collect()
}

fn notes(catalogue: &Catalogue) -> Vec<String> {
    let Catalogue { plan, older_pieces, .. } = *catalogue;
    let older = (older_pieces > 0).then(|| {
        format!(
            "{} came from the older method of a version 1 folder, which skips the middle of each \
             sub-band and cannot show that the recording is unchanged: use a new folder to search again",
            counted(older_pieces, "unit")
        )
    });
    let untimed = (plan.scope.is_cadence && !Timeline::of(&plan.scans).is_known).then(|| {
        "the scans' start times are not known, so each is taken to follow the last directly".into()
    });
    older.into_iter().chain(untimed).collect()
}
