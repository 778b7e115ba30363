//! The search of one piece.

use super::exact::Prepared;
use super::found::Found;
use super::piece::Piece;
use super::plan::Plan;
use super::{cluster, describe, subbands};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;

/// The vector instructions of the exact routine, which do not change its bits.
fn host_tier(device: &Device) -> Result<Tier> {
    match device {
        Device::Cpu(tier) => Ok(*tier),
        Device::Reference | Device::Gpu(_) => Tier::chosen(),
    }
}

/// Searches one piece for single pulses, and makes its part of the series that are folded.
pub fn search(plan: &Plan, piece: Piece, compute: &Compute) -> Result<Found> {
    let tier = host_tier(&compute.device)?;
    compute.pool.install(|| {
        let prepared = Prepared::new(plan, piece, tier);
        let accepted = cluster::pulses(&prepared, &compute.device)?;
        Ok(Found {
            pulses: describe::all(&prepared, &accepted),
            losses: prepared.losses,
            series: subbands::series(&prepared),
            excised: prepared.excised,
        })
    })
}
