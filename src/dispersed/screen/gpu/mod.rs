//! The screen on a GPU: see `kernels/dispersed/pulses.cl`.

mod adder;
mod audit;
mod coherent;
mod kept;
mod kernels;

use super::flags::Sink;
use crate::compute::gpu::Gpu;
use crate::dispersed::exact::Prepared;
use crate::error::Result;
use audit::Auditor;

/// Flags the boxcars of the octaves with these numbers.
pub fn screen(prepared: &Prepared, numbers: &[usize], gpu: &dyn Gpu, sink: Sink) -> Result<()> {
    let auditor = Auditor { prepared, gpu, sink };
    let (kept, grouped): (Vec<_>, Vec<_>) =
        numbers.iter().partition(|&&number| prepared.kept(number).is_some());
    grouped.into_iter().try_for_each(|number| coherent::screen(&auditor, number))?;
    kept::screen(&auditor, &kept)
}
