//! What a task may use. `docs/boinc.md` has the measurements behind these figures.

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
