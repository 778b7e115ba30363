//! `waterhole split`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Split {}

impl Split {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`split` is not built yet"))
    }
}
