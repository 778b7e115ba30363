//! `waterhole bench`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Bench {}

impl Bench {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`bench` is not built yet"))
    }
}
