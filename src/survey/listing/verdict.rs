//! The answer to "is there anything here?", which claims only what was searched.

use serde::Serialize;

use super::contents::{Listing, Named, Summary};
use crate::text::counted;

/// What opens the page and closes the terminal's output. The fields that serialise end `candidates.json`.
#[derive(Serialize)]
pub struct Verdict {
    /// The answer, with all that is unfinished and every cap that was reached.
    #[serde(rename = "verdict")]
    pub headline: String,
    /// A clause for each way in which the search is not whole.
    pub caveats: Vec<String>,
    #[serde(skip)]
    pub named: Vec<Named>,
    /// The count of candidates beside that of chance.
    #[serde(skip)]
    pub count: String,
    /// What was searched, and how faint a signal would have shown.
    #[serde(skip)]
    pub reach: Vec<String>,
}

impl Verdict {
    pub fn of(listing: &impl Listing) -> Self {
        let Summary { answer, named, count, reach, caps, notes } = listing.summary();
        let (searched, missing) = (listing.coverage().pieces, listing.coverage().missing_pieces());
        let all = counted(searched + missing, "piece");
        let mut headline = match (searched, missing) {
            (_, 0) => answer,
            (0, _) => format!("Unfinished: 0 of {all} searched, so there is no answer yet."),
            _ => format!("Unfinished: only {searched} of {all} searched. So far: {answer}"),
        };
        if !caps.is_empty() {
            headline += &format!(" But {}.", caps.join("; and "));
        }
        let unfinished =
            (missing > 0).then(|| format!("{} not searched yet", counted(missing, "piece")));
        let caveats = unfinished.into_iter().chain(caps).chain(notes).collect();
        Self { headline, caveats, named, count, reach }
    }
}
