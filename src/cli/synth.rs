//! `waterhole synth`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Synth {}

impl Synth {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`synth` is not built yet"))
    }
}
