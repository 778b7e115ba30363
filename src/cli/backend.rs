//! The flags that choose a backend, shared by the subcommands that search.

use std::num::NonZeroUsize;

use crate::analyser::{BackendKind, Options};

#[derive(clap::Args, Debug)]
pub struct BackendFlags {
    /// What to search on
    #[arg(long, value_enum, default_value_t)]
    backend: BackendKind,
    /// The most host threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The GPU, as `waterhole devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
}

impl BackendFlags {
    pub fn options(&self) -> Options {
        Options {
            backend: self.backend,
            threads: self.threads,
            device: self.device,
            ..Options::default()
        }
    }
}
