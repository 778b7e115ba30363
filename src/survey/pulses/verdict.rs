//! The words of a report on pulses: whether there is anything here, and what its terms mean.

use super::catalogue::{PulseCandidate, PulseCatalogue};
use crate::report::html::{self, Html};
use crate::report::words::{self, CONVINCING, NAMED, odds};
use crate::text::general;

/// The columns of the table, and its kinds.
pub const TERMS: [(&str, &str); 7] = [
    words::SIGNIFICANCE,
    ("Flags", "Signs that it is not from the sky. A flag drops nothing, and changes no rank."),
    ("Single pulse", "One burst of power, which reaches the lower frequencies later."),
    ("Fold", "Many pulses at a steady period, added up. Those that show by themselves follow it."),
    ("Time", "When it passes the top of the band, from the recording's first sample."),
    (
        "DM",
        "The dispersion measure, in pc/cm³: how much plasma it crossed, which sets that delay. A \
         source on the Earth has 0.",
    ),
    ("S/N", "By how many standard deviations its power lies above the noise."),
];

pub const FLAGS: [(&str, &str); 5] = [
    (
        "undispersed",
        "It is too wide for its delay to show in this band, so its DM tells nothing. A pulsar in a \
         narrow band has this flag too.",
    ),
    ("negative", "Its DM is negative, which nature does not make."),
    ("narrowband", "An eighth of the band holds over half of its power."),
    ("one_pulse", "One turn of the fold holds over half of its power."),
    ("injected", "It was planted by --inject, to measure the sensitivity."),
];

/// `reach` says what was searched, and what would have been found.
pub fn verdict(catalogue: &PulseCatalogue, reach: Vec<(&str, String)>) -> Html {
    let heads = catalogue.candidates.iter().filter(|candidate| candidate.fold.is_none());
    let strong = heads.filter(|candidate| candidate.significance >= CONVINCING);
    let (worthy, flagged): (Vec<_>, Vec<_>) = strong.partition(|c| c.flags.is_empty());
    let is_pulsar = |c: &&PulseCandidate| c.period_s.is_some() && c.flags == ["undispersed"];
    let answer = if worthy.is_empty() && flagged.iter().any(is_pulsar) {
        "Something repeats at a steady period, but its dispersion cannot tell whether it is local."
            .into()
    } else {
        words::answer(worthy.len(), catalogue.candidates.len())
    };
    let named = worthy.iter().chain(&flagged).take(NAMED).map(|candidate| {
        let flags = String::from_iter(candidate.flags.iter().map(|flag| format!("; {flag}")));
        let text = format!("{}: {}{flags}.", one_line(candidate), odds(candidate.significance));
        (Some(candidate.rank), text)
    });
    let reach = reach.into_iter().map(|(label, fact)| format!("{label}: {fact}."));
    let caveats = catalogue.caveats().into_iter().map(|caveat| format!("Note: {caveat}."));
    let paragraphs = reach.chain(caveats).map(|text| html::paragraph(&text));
    html::verdict(&answer, [html::list(named)].into_iter().chain(paragraphs))
}

pub fn one_line(candidate: &PulseCandidate) -> String {
    let PulseCandidate { time_s, dm, snr, .. } = candidate;
    match candidate.period_s {
        Some(period_s) => format!("Fold at {} s, DM {dm:.2}, S/N {snr:.1}", general(period_s, 8)),
        None => format!("Pulse at {time_s:.6} s, DM {dm:.2}, S/N {snr:.1}"),
    }
}
