//! What a task may use. `docs/boinc.md` has the measurements behind these figures.

use crate::boinc::bundle::HITS_BYTES;
use crate::recording::Slot;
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

/// How much a job computes.
#[derive(Clone, Copy)]
pub enum Work {
    /// A work unit, by the stock app's count of operations.
    Unit { stock_operations: f64 },
    /// The pieces of a survey, by the nominal seconds of one core.
    Pieces { core_s: f64 },
}

impl Work {
    /// A core gets through this many of the stock app's operations for each one of its benchmark.
    /// A Zen 5 gave 26 to 33 on real units.
    const STOCK_PER_BENCHMARK: f64 = 40.0;
    /// The operations of its benchmark that a core does in one nominal second. A Zen 5 has a benchmark
    /// of 9.2e9, and does a nominal second in about half of one.
    const BENCHMARK_PER_CORE_S: f64 = 4e9;
    /// The stock app's operations that a nominal second is worth, as a live server once rated a core.
    const STOCK_PER_CORE_S: f64 = 80e9;
    /// BOINC's scale: a day at 1e9 operations a second earns 200.
    const CREDIT_PER_OPERATION: f64 = 200.0 / 86_400e9;

    /// To two digits, so that like jobs share one call of `create_work` and earn like credit.
    pub fn rounded(self) -> Self {
        let round = |value: f64| format!("{value:.1e}").parse().expect("a number was printed");
        match self {
            Self::Unit { stock_operations: all } => Self::Unit { stock_operations: round(all) },
            Self::Pieces { core_s } => Self::Pieces { core_s: round(core_s) },
        }
    }

    /// Until the server has timed some tasks of a host, it divides this by the host's Whetstone
    /// benchmark to foresee the run time. So the estimate counts operations of that benchmark.
    pub fn estimate(self) -> f64 {
        match self {
            Self::Unit { stock_operations } => stock_operations / Self::STOCK_PER_BENCHMARK,
            Self::Pieces { core_s } => core_s * Self::BENCHMARK_PER_CORE_S,
        }
    }

    /// The client ends a task after `bound / speed` seconds, and the server learns the speed from run
    /// times. After a run of overflows, which end at once, it rates a host up to 600 times too high, so
    /// the bound is above that. A unit gets ten times more, since the slower stock app may run it.
    pub fn bound(self) -> f64 {
        /// A GPU is rated at some 100 cores, and this gives it two minutes to compile its kernels.
        const FLOOR: f64 = 100.0 * 120.0 * Work::BENCHMARK_PER_CORE_S;
        let times = if matches!(self, Self::Unit { .. }) { 10_000.0 } else { 1000.0 };
        times * self.estimate() + FLOOR
    }

    /// Fixed, and on the stock app's scale.
    pub fn credit(self) -> f64 {
        let operations = match self {
            Self::Unit { stock_operations } => stock_operations,
            Self::Pieces { core_s } => core_s * Self::STOCK_PER_CORE_S,
        };
        (Self::CREDIT_PER_OPERATION * operations).max(0.01)
    }
}

/// The nominal seconds that a task takes to unpack a piece, which the cost of its search leaves out.
pub fn unpacking_s(slot: &Slot) -> f64 {
    /// For each power, I or Q. It is fitted to the run times of tasks.
    const WORD_S: f64 = 40e-9;
    let words = slot.piece_len() * if slot.streams.is_empty() { 1 } else { 2 };
    WORD_S * words as f64
}

/// The host memory of a task that searches a piece of so many values: the program, twice the piece's
/// usual need, for one that interference makes costly, and a copy for the live page to draw. It is
/// rounded up, so that like jobs share it.
pub fn piece_memory_bytes(cost: Cost, values: usize) -> u64 {
    /// A complex sample while it is unpacked: gzipped, as bytes and as floats.
    const COPY_BYTES: usize = 4 + 8 + 8;
    384 * MIB + ((2 * cost.memory_bytes + COPY_BYTES * values) as u64).next_multiple_of(128 * MIB)
}

/// A bundle, and room for its hits as a checkpoint, as a result and gzipped.
pub fn bundle_disk_bytes(bundle_bytes: u64) -> u64 {
    bundle_bytes.next_multiple_of(128 * MIB) + 3 * HITS_BYTES
}
