//! The search of one piece.

use std::sync::Mutex;

use super::exact::Prepared;
use super::found::Found;
use super::piece::{Piece, Samples};
use super::plan::Plan;
use super::{cluster, describe, subbands};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;

/// A piece of so many powers takes a quarter of the usual budget of memory.
const LARGE: usize = 1 << 28;

/// The vector instructions of the exact routine, which do not change its bits.
fn host_tier(device: &Device) -> Result<Tier> {
    match device {
        Device::Cpu(tier) => Ok(*tier),
        Device::Reference | Device::Gpu(_) => Tier::chosen(),
    }
}

/// Searches one piece for single pulses, and makes its part of the series that are folded.
/// Call it from outside the pool.
pub fn search(plan: &Plan, piece: Piece, compute: &Compute) -> Result<Found> {
    let tier = host_tier(&compute.device)?;
    // Only two or so large pieces are in hand, and each can keep all threads busy, so they take turns. A GPU
    // then searches one while the next is cleaned. Without one, only one piece's trees take memory.
    static TURN: Mutex<()> = Mutex::new(());
    let is_large =
        matches!(&piece.samples, Samples::Powers(all) if all.count() * all.len() >= LARGE);
    let has_gpu = matches!(compute.device, Device::Gpu(_));
    let cleaning = (is_large && has_gpu).then(|| TURN.lock());
    let prepared = compute.pool.install(|| Prepared::new(plan, piece, tier));
    drop(cleaning);
    let _screening = (is_large && !has_gpu).then(|| TURN.lock());
    compute.pool.install(|| {
        let (accepted, quarters_given_up) = cluster::pulses(&prepared, &compute.device)?;
        Ok(Found {
            pulses: describe::all(&prepared, &accepted),
            quarters_given_up,
            losses: prepared.cleaning.losses,
            series: subbands::series(&prepared),
            excised: prepared.cleaning.excised,
        })
    })
}
