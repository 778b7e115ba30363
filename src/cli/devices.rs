//! `waterhole devices`

use super::Status;
use crate::error::{ErrorKind, Result};

#[derive(clap::Args)]
pub struct Devices {}

impl Devices {
    pub(super) fn run(self) -> Result<Status> {
        Err(ErrorKind::Input.because("`devices` is not built yet"))
    }
}
