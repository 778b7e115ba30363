//! `waterhole devices`

use serde::Serialize;

use super::{Status, output};
use crate::compute::gpu::Card;
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::multibeam::analyser::Options;

/// List what this machine can search on
#[derive(clap::Args)]
pub struct Devices {
    /// Answer in JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Machine {
    threads: usize,
    /// Best first.
    simd_tiers: Vec<String>,
    gpus: Vec<Gpu>,
    /// Why no GPU can be listed.
    gpu_error: Option<String>,
}

#[derive(Serialize)]
struct Gpu {
    #[serde(flatten)]
    card: Card,
    supported: bool,
}

impl Devices {
    pub(super) fn run(self) -> Result<Status> {
        let cards = Card::all();
        let gpu = |card: Card| Gpu { supported: card.is_supported(), card };
        let machine = Machine {
            threads: Options::default().pool()?.current_num_threads(),
            simd_tiers: Tier::available().iter().map(Tier::to_string).collect(),
            gpu_error: cards.as_ref().err().map(ToString::to_string),
            gpus: cards.into_iter().flatten().map(gpu).collect(),
        };
        if self.json {
            output::json(&machine)
        } else {
            machine.describe()
        }
        Ok(Status::Success)
    }
}

impl Machine {
    fn describe(&self) {
        output::say(format_args!("CPU: {} threads; {}", self.threads, self.simd_tiers.join(", ")));
        for Gpu { card, supported } in &self.gpus {
            let ((major, minor), mib) = (card.capability, card.memory_bytes >> 20);
            let remark = if *supported { "" } else { "; too old to be used" };
            output::say(format_args!(
                "{card}: compute capability {major}.{minor}, {mib} MiB{remark}"
            ));
        }
        if let Some(cause) = &self.gpu_error {
            output::say(format_args!("No GPU: {cause}"));
        }
    }
}
