//! The flags that choose a backend, shared by the subcommands that search.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use crate::multibeam::analyser::{BackendKind, Options};

#[derive(clap::Args, Debug)]
struct HostFlags {
    /// What to search on
    #[arg(long, value_enum, default_value_t)]
    backend: BackendKind,
    /// The most host threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl HostFlags {
    fn options(&self, device: usize) -> Options {
        Options { backend: self.backend, threads: self.threads, device, ..Options::default() }
    }
}

/// For a subcommand that uses one device.
#[derive(clap::Args, Debug)]
pub struct BackendFlags {
    #[command(flatten)]
    host: HostFlags,
    /// The GPU, as `waterhole devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
}

impl BackendFlags {
    pub fn options(&self) -> Options {
        self.host.options(self.device)
    }
}

/// For a subcommand that can use several GPUs at once.
#[derive(clap::Args, Debug)]
pub struct WorkerFlags {
    #[command(flatten)]
    host: HostFlags,
    /// The GPUs, as `waterhole devices` numbers them
    #[arg(long, value_name = "N[,N...]", value_delimiter = ',', default_value = "0")]
    device: Vec<usize>,
}

impl WorkerFlags {
    /// The options of each worker: one for each GPU, or one for the processor.
    pub fn workers(&self) -> Vec<Options> {
        let on_gpus = self.host.backend.may_use_gpu();
        let devices = BTreeSet::from_iter(&self.device).into_iter();
        let devices = devices.take(if on_gpus { usize::MAX } else { 1 });
        devices.map(|&device| self.host.options(device)).collect()
    }
}
