//! `waterhole completions`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Completions {}

impl Completions {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`completions` is not built yet"))
    }
}
