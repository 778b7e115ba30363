//! `waterhole inspect`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Inspect {}

impl Inspect {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`inspect` is not built yet"))
    }
}
