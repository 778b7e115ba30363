//! `waterhole search`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Search {}

impl Search {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`search` is not built yet"))
    }
}
