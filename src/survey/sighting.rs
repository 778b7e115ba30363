//! One piece's search in words, for a volunteer who sees that piece and never the merged survey.

use crate::math::Span;
use crate::recording::Waterfall;
use crate::report::plot::Symbol;

/// What a search looks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    /// The words that follow "for", such as "tones that drift by up to 4 Hz/s".
    pub signals: String,
    /// A sentence on any signals that no single piece can show, and only merging finds.
    pub left_to_merging: Option<&'static str>,
}

/// One signal among a piece's findings. Nothing has yet told it from interference.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// The marker and the heading of the signal's kind.
    pub symbol: Symbol,
    /// The name of its kind within a sentence. An "s" makes the plural.
    pub noun: &'static str,
    /// What its kind is, as a sentence.
    pub meaning: &'static str,
    /// From the recording's first sample.
    pub time_s: f64,
    /// On the sky, at `time_s`.
    pub frequency_hz: f64,
    /// The frequencies at which the same source may be seen again. A broadband signal has none.
    pub source_hz: Option<Span>,
    /// What else was measured, such as "DM 26.8, S/N 12.0".
    pub details: String,
    /// −log₁₀ of the number of signals as good that noise gives in its piece.
    pub significance: f64,
    /// The data around it, if its hits have a picture.
    pub waterfall: Option<Waterfall>,
    /// The signal's power through time, or through its period. This may be empty.
    pub profile: Vec<f32>,
}
