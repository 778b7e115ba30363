//! `waterhole boinc`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Boinc {}

impl Boinc {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`boinc` is not built yet"))
    }
}
