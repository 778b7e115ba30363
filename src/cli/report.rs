//! `waterhole report`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Report {}

impl Report {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`report` is not built yet"))
    }
}
