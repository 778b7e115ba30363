//! What the words of a survey's report mean.

use crate::report::words;
use crate::sah::signal::Kind;
use crate::survey::detection::SignalKind;
use crate::survey::merge::Flag;

/// The columns of the table of candidates, and the words among their particulars.
pub const COLUMNS: [(&str, &str); 8] = [
    words::SIGNIFICANCE,
    ("Flags", "Signs that it is local. A flag drops nothing, and changes no rank."),
    (
        "Frequency, At",
        "Where and when it was seen best. Times count from the recording's first sample.",
    ),
    (
        "Drift",
        "How fast its frequency changes. The Earth's turning makes any source in the sky drift, by up \
         to 0.16 Hz/s at 1420 MHz.",
    ),
    ("Power", "Its peak over the noise, in one frequency bin."),
    ("Width", "The width of its line at half power."),
    ("Bend", "How fast its drift changes, as that of a satellite or a warming oscillator does."),
    (
        "Bright",
        "It was strong enough to hide others, so it was measured first, and then replaced by noise \
         while the search went on.",
    ),
];

pub fn of_flag(flag: Flag) -> &'static str {
    match flag {
        Flag::ZeroDrift => {
            "It shows no drift, as most transmitters on the ground do not. Nor does a short burst."
        }
        Flag::Dc => "It lies at the tuning frequency, where a receiver makes a tone of its own.",
        Flag::Masked => "It touches a band that --mask named as interference.",
        Flag::SeenOff => "It is also there when the telescope points elsewhere.",
        Flag::Injected => "It was planted by --inject, to measure the sensitivity.",
        Flag::Modulated => {
            "It is a bright transmitter that is keyed, or that carries a voice or data."
        }
        Flag::Image => {
            "A far stronger signal lies as far to the other side of the tuning frequency, and the \
             receiver has mirrored it."
        }
    }
}

pub fn of_kind(kind: SignalKind) -> &'static str {
    let track = "A faint tone, found by adding up its power along its drift through a whole scan.";
    Kind::ALL.get(kind as usize).map_or(track, |&kind| words::meaning(kind))
}
