//! What a task may use. `docs/boinc.md` has the measurements behind these figures.

use crate::boinc::bundle::HITS_BYTES;
use crate::survey::Cost;

const MIB: u64 = 1 << 20;

/// The samples in every unit that SETI@home sent out.
pub const USUAL_SAMPLES: usize = 1 << 20;

/// The largest result. With the usual limit of 30 signals, none passes 80 KB.
pub const RESULT_BYTES: u64 = MIB;

/// The GPU memory of a task, with the driver's context.
pub const GPU_MEMORY_MIB: u64 = 1024;

/// A task's host memory, on either backend.
pub fn memory_bytes(samples: usize) -> u64 {
    384 * MIB + 128 * samples.max(USUAL_SAMPLES) as u64
}

/// The unit at 16 bits a sample, and room for the result, the checkpoint and the log.
pub fn disk_bytes(samples: usize) -> u64 {
    28 * MIB + 4 * samples.max(USUAL_SAMPLES) as u64
}

/// The client ends a task after `bound / speed` seconds, and the server learns the speed from run
/// times. After a run of overflows, which end at once, it rates a host some 600 times too high, so the
/// bound is far above the estimate. The floor lets a GPU compile its kernels at the first start.
pub fn operations(estimate: f64) -> f64 {
    10_000.0 * estimate + 1e16
}

/// The speed at which a server rated one core, from work units. A survey's estimates use the same
/// scale, since a server keeps one speed for each host and app version.
pub const OPERATIONS_PER_CORE_S: f64 = 80e9;

/// The host memory of a task that searches such a piece: the program, and twice the piece's usual need,
/// for one that interference makes costly. It is rounded up, so that like jobs share it.
pub fn piece_memory_bytes(cost: Cost) -> u64 {
    384 * MIB + (2 * cost.memory_bytes as u64).next_multiple_of(128 * MIB)
}

/// A bundle, and room for its hits as a checkpoint, as a result and gzipped.
pub fn bundle_disk_bytes(bundle_bytes: u64) -> u64 {
    bundle_bytes.next_multiple_of(128 * MIB) + 3 * HITS_BYTES
}
