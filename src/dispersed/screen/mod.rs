//! Finding the boxcars that may pass, each with a bound on its excess. Only bounds leave a screen.

mod cpu;
mod flags;
mod gpu;
mod tasks;

pub use flags::Flag;

use super::exact::{Prepared, TILE};
use crate::compute::device::Device;
use crate::error::Result;
use flags::Sink;

/// Flags every boxcar that may pass. A device always gives the same flags for the same piece.
pub fn screen(prepared: &Prepared, device: &Device, sink: Sink) -> Result<()> {
    // An octave of the whole band is screened together with its quarters.
    let mut octaves = prepared.plan.whole_band_octaves().map(|(number, _)| number);
    match device {
        Device::Reference => {
            (0..prepared.plan.octaves.len()).for_each(|number| everything(prepared, number, sink))
        }
        Device::Cpu(_) => octaves.try_for_each(|number| cpu::screen(prepared, number, sink))?,
        Device::Gpu(gpu) => gpu::screen(prepared, &Vec::from_iter(octaves), &**gpu, sink)?,
    }
    Ok(())
}

/// The reference backend's screen. It rules nothing out, so the exact routine sums every boxcar.
fn everything(prepared: &Prepared, number: usize, sink: Sink) {
    let octave = &prepared.plan.octaves[number];
    for first in (0..prepared.bins(octave) as u32).step_by(TILE) {
        let flag = |trial| Flag {
            octave: number as u16,
            width: octave.widths[0] as u8,
            trial,
            first,
            last: first,
            excess: f32::INFINITY,
        };
        sink(&Vec::from_iter((0..octave.trials as u32).map(flag)));
    }
}
