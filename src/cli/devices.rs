//! `waterhole devices`

use serde::Serialize;

use super::{Status, output};
use crate::compute::device::Options;
use crate::compute::gpu::{Card, OpenclCard};
use crate::compute::simd::Tier;
use crate::error::Result;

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
    /// The cards that CUDA has.
    gpus: Vec<Gpu>,
    /// Why CUDA can list none.
    gpu_error: Option<String>,
    /// The devices that OpenCL has. A card that is in both lists has one number.
    opencl: Vec<OpenclCard>,
    /// Why OpenCL can list none.
    opencl_error: Option<String>,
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
        let opencl = OpenclCard::all();
        let gpu = |card: Card| Gpu { supported: card.is_supported(), card };
        let machine = Machine {
            threads: Options::default().pool()?.current_num_threads(),
            simd_tiers: Tier::available().iter().map(Tier::to_string).collect(),
            gpu_error: cards.as_ref().err().map(ToString::to_string),
            gpus: cards.into_iter().flatten().map(gpu).collect(),
            opencl_error: opencl.as_ref().err().map(ToString::to_string),
            opencl: opencl.unwrap_or_default(),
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
            let (major, minor) = card.capability;
            let mib = card.memory_bytes >> 20;
            let remark = if *supported { "" } else { "; too old for CUDA" };
            let twin = self.opencl.iter().find(|twin| twin.number == card.number);
            let twin =
                twin.map_or(String::new(), |twin| format!("; also {}", through_opencl(twin)));
            output::say(format_args!(
                "{card}: compute capability {major}.{minor}, {mib} MiB{remark}{twin}"
            ));
        }
        for card in self.opencl.iter().filter(|card| card.number >= self.gpus.len()) {
            let mib = card.memory_bytes >> 20;
            output::say(format_args!("{card}: {mib} MiB, {}", through_opencl(card)));
        }
        if let Some(cause) = &self.gpu_error {
            let has_others = self.opencl.iter().any(|card| card.is_gpu);
            output::say(format_args!("No {}: {cause}", if has_others { "CUDA" } else { "GPU" }));
        }
        if let Some(cause) = &self.opencl_error {
            output::say(format_args!("No OpenCL: {cause}"));
        }
    }
}

fn through_opencl(card: &OpenclCard) -> String {
    let remark = match &card.unsupported {
        Some(cause) => format!("; cannot be used, for {cause}"),
        None if card.is_gpu => String::new(),
        None => "; not a GPU, so only `--backend opencl` takes it".into(),
    };
    format!("through OpenCL ({}, driver {}){remark}", card.platform, card.driver)
}
