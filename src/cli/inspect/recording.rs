//! What `inspect` says of a recording.

use serde::Serialize;

use super::Inspect;
use crate::cli::table::Table;
use crate::cli::{Status, output, recording};
use crate::error::{ErrorKind, Result};
use crate::narrowband::split::Split;
use crate::recording::{Choices, Observation, Recording};

#[derive(Serialize)]
struct Description<'a> {
    #[serde(rename = "type")]
    content: &'static str,
    #[serde(flatten)]
    observation: &'a Observation,
}

/// A recording that cannot be split is described all the same, with the reason.
pub fn show(command: &Inspect) -> Result<Status> {
    if command.csv {
        return Err(ErrorKind::Input.because("--csv lists the signals of a result"));
    }
    let recording = Recording::open(&command.file, &command.recording.hints())?;
    if command.json {
        output::json(&Description { content: "recording", observation: &recording.observation });
        return Ok(Status::Success);
    }
    let (facts, warnings) = (recording.observation.facts(), recording.observation.warnings.clone());
    if recording.filterbank.is_some() {
        output::say(Table::of_facts(facts));
        recording::warn(&warnings);
        return Ok(Status::Success);
    }
    match Split::new(recording, &Choices::default()) {
        Ok(split) => recording::introduce(split.facts(), split.warnings()),
        Err(obstacle) => {
            output::say(Table::of_facts(facts));
            recording::warn([&obstacle.to_string()]);
        }
    }
    Ok(Status::Success)
}
