//! `waterhole synth`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::Result;
use crate::files;
use crate::multibeam::synth::Recipe;
use crate::sah::workunit::WorkUnit;

/// Write a work unit of noise with planted signals
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  waterhole synth wu-samples/drift-scan.injected.json -o mine.wu

A recipe for one drifting tone, searched out to 1 Hz/s:
  {"seed": 7, "chirps": [[1, 262136]],
   "signals": [{"kind": "tone", "freq_hz": 1200, "drift_hz_per_s": 0.5, "power": 0.0003}]}"#)]
pub struct Synth {
    /// The recipe, in JSON
    recipe: PathBuf,
    /// The work unit to write
    #[arg(short, long, value_name = "WU")]
    output: PathBuf,
}

impl Synth {
    pub(super) fn run(self) -> Result<Status> {
        let recipe = files::read(&self.recipe, Recipe::MAX_BYTES)?;
        let unit = Recipe::parse(&recipe).and_then(|recipe| recipe.to_file());
        let unit = unit.map_err(|error| error.in_file(&self.recipe))?;
        files::keep_apart(&self.output, [&self.recipe])?;
        // A unit of the same name with the same tape is an earlier try of this recipe.
        let names = |unit: &[u8]| {
            WorkUnit::parse(unit)
                .ok()
                .map(|unit| (unit.header().name.clone(), unit.header().tape.clone()))
        };
        files::reserve([&self.output], |_, earlier| names(earlier) == names(unit.as_bytes()))?;
        output::save(&self.output, unit.as_bytes())?;
        Ok(Status::Success)
    }
}
