//! What the host shares with `kernels/dispersed/pulses.cl`, which describes each field.

use crate::compute::gpu::{Buffer, Gpu, Plain, Program, Queue, portable, shared};
use crate::error::{ErrorKind, Result};

pub static KERNELS: Program = portable!("dispersed/pulses");

/// The boxcars that one block of threads looks at, and the cells that one places.
pub const BLOCK_BOXCARS: usize = 2048;
pub const BLOCK_PLACED: usize = 4096;
/// A placing of this row gives zeros.
pub const NO_ROW: u32 = u32::MAX;

shared! {
    struct Reading { dm, advance: f32; start: u32; }
    struct Sizes { rows, polarisations, blocks, bins, blocks_in_turn: u32; }
    struct Placing { to, len, row: u32; first: i32; }
    struct Source { stride, row_len: u32; start: i32; level: u32; }
    struct Look {
        terms, first_place, stride, octave, trials, first_trial, first_bin, boxcars: u32;
        audit_trial, audit_bin: u32;
        floors: [f32; 5];
    }
    struct RawFlag { octave, trial, width, first, last: u32; excess: f32; }
}

/// Makes a buffer hold these values.
pub fn put<T: Plain>(
    gpu: &dyn Gpu,
    queue: &mut dyn Queue,
    buffer: &mut Buffer,
    values: &[T],
) -> Result<()> {
    reserve(gpu, buffer, size_of_val(values))?;
    queue.write(buffer, 0, values)
}

/// The kernels count values in 32 bits.
pub fn reserve(gpu: &dyn Gpu, buffer: &mut Buffer, bytes: usize) -> Result<()> {
    if bytes > gpu.resources().buffer_bytes || bytes / size_of::<f32>() > i32::MAX as usize {
        let cause =
            format!("{gpu} cannot hold this search's {} MiB: use --backend cpu", bytes >> 20);
        return Err(ErrorKind::Unavailable.because(cause));
    }
    buffer.reserve(gpu, bytes)
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let structs = [
        Reading::FIELDS,
        Sizes::FIELDS,
        Placing::FIELDS,
        Source::FIELDS,
        Look::FIELDS,
        RawFlag::FIELDS,
    ];
    crate::compute::gpu::check_layouts("dispersed/layouts.h", &structs);
}
