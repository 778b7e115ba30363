//! The flags that choose a backend, shared by the subcommands that search.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::multibeam::analyser::{BackendKind, Options};

/// The library's own type knows nothing of the command line, so its words are here.
const BACKENDS: [(&str, BackendKind, &str); 5] = [
    (
        "auto",
        BackendKind::Auto,
        "CUDA, or else the faster of an OpenCL GPU and the CPU. A GPU must pass its self-test",
    ),
    ("cuda", BackendKind::Cuda, "An NVIDIA GPU"),
    ("cpu", BackendKind::Cpu, "The processor, with its best vector instructions"),
    ("reference", BackendKind::Reference, "Slow and plain: the yardstick for the others"),
    ("opencl", BackendKind::Opencl, "Any OpenCL device, such as an AMD, Intel or Apple GPU"),
];

pub fn backend_named(word: &str) -> Option<BackendKind> {
    BACKENDS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word)).map(|&(_, kind, _)| kind)
}

pub fn backend_parser() -> impl TypedValueParser<Value = BackendKind> {
    let words = BACKENDS.map(|(name, _, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(words).map(|word| backend_named(&word).unwrap_or_default())
}

#[derive(clap::Args, Debug)]
pub struct ThreadFlag {
    /// The most host threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl ThreadFlag {
    pub fn options(&self) -> Options {
        Options { threads: self.threads, ..Options::default() }
    }
}

#[derive(clap::Args, Debug)]
struct HostFlags {
    /// What to search on
    #[arg(long, default_value = "auto", value_parser = backend_parser())]
    backend: BackendKind,
    #[command(flatten)]
    threads: ThreadFlag,
}

impl HostFlags {
    fn options(&self, device: usize) -> Options {
        Options { backend: self.backend, device, ..self.threads.options() }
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
