//! The weights by which rates share their transforms, on the device.

use super::wire::Address;
use crate::compute::gpu::{Buffer, Gpu, Queue};
use crate::error::Result;
use crate::math::Complex32;
use crate::multibeam::screen::sharing::{lags, taps};

pub struct SharingWeights {
    pub table_fit: Address,
    pub spike_fit: Address,
    pub stencils: Address,
    pub smooth_edge: Address,
    _buffer: Buffer,
}

impl SharingWeights {
    pub fn upload(gpu: &dyn Gpu, queue: &mut dyn Queue) -> Result<Self> {
        let parts = |fit: &[Complex32]| Vec::from_iter(fit.iter().flat_map(|z| [z.re, z.im]));
        let tables = [
            parts(taps::TABLE_FIT.matrix.as_flattened()),
            parts(taps::SPIKE_FIT.matrix.as_flattened()),
            lags::STENCILS.concat(),
            lags::smooth_edge().to_vec(),
        ];
        let buffer = queue.upload(gpu, &tables.concat())?;
        let mut next = buffer.address();
        let [table_fit, spike_fit, stencils, smooth_edge] = tables.map(|table| {
            let after = next + size_of_val(&table[..]) as Address;
            std::mem::replace(&mut next, after)
        });
        Ok(Self { table_fit, spike_fit, stencils, smooth_edge, _buffer: buffer })
    }
}
