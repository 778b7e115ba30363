//! What `inspect` says of a recording.

use serde::Serialize;

use crate::cli::table::Table;
use crate::cli::{output, recording};
use crate::narrowband::split::Split;
use crate::recording::{Choices, Observation, Recording};

#[derive(Serialize)]
struct Description<'a> {
    #[serde(rename = "type")]
    content: &'static str,
    #[serde(flatten)]
    observation: &'a Observation,
}

pub fn json(recording: &Recording) -> impl Serialize {
    Description { content: "recording", observation: &recording.observation }
}

/// A recording that cannot be split is described all the same, with the reason.
pub fn show(recording: Recording) {
    let (facts, warnings) = (recording.observation.facts(), recording.observation.warnings.clone());
    if recording.filterbank.is_some() {
        output::say(Table::of_facts(facts));
        recording::warn(&warnings);
        return;
    }
    match Split::new(recording, &Choices::default()) {
        Ok(split) => recording::introduce(split.facts(), split.warnings()),
        Err(obstacle) => {
            output::say(Table::of_facts(facts));
            recording::warn([&obstacle.to_string()]);
        }
    }
}
