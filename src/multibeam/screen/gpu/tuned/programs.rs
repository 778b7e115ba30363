//! The tuned kernels' names, and the embedded PTX that holds each.

use std::fmt;

use super::super::precision::Precision;
use crate::compute::gpu::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Narrow,
    Fused { fft_len: usize },
    Pass { points: usize },
    Powers,
    Interleave,
    Lags,
    Rows,
    RowsAndCosines,
    RowLags,
    SumPoints,
    Gaussians,
    SweepSegments,
    Triplets,
    Fold { segments: usize, depth: usize, run: usize },
    FoldInMemory,
    // The rest are in `sharing/`, and only in f16.
    MakeTable,
    MakeSteps,
    SweepAndKeep,
    SweepAndGate,
    FirstPass { rows: usize },
    CoarseRows,
    CoarseRowsAndLags,
    Spikes { rows: usize },
    ListFinds,
    Parts,
    Allowances,
    CoarseLags,
}

/// The files of `kernels/multibeam/tuned/`, as one folder of `kernels/ptx/` has them compiled.
struct Files {
    fused: Program,
    passes: Program,
    rows: Program,
    gaussians: Program,
    segments: Program,
    triplets: Program,
    folds: Program,
}

/// Likewise, those of `kernels/multibeam/tuned/sharing/`.
struct SharingFiles {
    table: Program,
    sweep: Program,
    spikes: Program,
    lags: Program,
}

macro_rules! files {
    ($folder:literal) => {
        files!(Files, $folder, fused passes rows gaussians segments triplets folds)
    };
    ($folder:literal, sharing) => {
        (files!($folder), files!(SharingFiles, concat!($folder, "/sharing"), table sweep spikes lags))
    };
    ($files:ident, $folder:expr, $($file:ident)+) => {
        $files {$(
            $file: Program::cuda(
                concat!($folder, "/", stringify!($file)),
                include_bytes!(concat!(
                    env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $folder, "/", stringify!($file), ".ptx.gz"
                )),
            ),
        )+}
    };
}

static F16_SM80: (Files, SharingFiles) = files!("f16-sm80", sharing);
static F16_SM75: (Files, SharingFiles) = files!("f16-sm75", sharing);
static F32_SM75: Files = files!("f32-sm75");
static F32_SM61: Files = files!("f32-sm61");

/// The PTX that suits a card.
#[derive(Clone, Copy)]
pub struct Build {
    half: Option<&'static (Files, SharingFiles)>,
    single: &'static Files,
}

impl Build {
    /// For a compute capability of 10·major + minor. A GeForce before 7.5 does f16 at a 64th of
    /// the pace of f32.
    pub fn for_card(architecture: usize) -> Self {
        match architecture {
            80.. => Self { half: Some(&F16_SM80), single: &F32_SM75 },
            75.. => Self { half: Some(&F16_SM75), single: &F32_SM75 },
            _ => Self { half: None, single: &F32_SM61 },
        }
    }

    pub(super) fn has_half(self) -> bool {
        self.half.is_some()
    }

    pub(super) fn program(self, kernel: Kernel, precision: Precision) -> &'static Program {
        let half = || self.half.expect("f16 is asked only of a build that has it");
        let files = match precision {
            Precision::Half => &half().0,
            Precision::Single => self.single,
        };
        match kernel {
            Kernel::Fused { .. } => &files.fused,
            Kernel::Narrow | Kernel::Pass { .. } | Kernel::Powers => &files.passes,
            Kernel::Interleave | Kernel::Lags => &files.passes,
            Kernel::Rows | Kernel::RowsAndCosines | Kernel::RowLags => &files.rows,
            Kernel::SumPoints | Kernel::Gaussians => &files.gaussians,
            Kernel::SweepSegments => &files.segments,
            Kernel::Triplets => &files.triplets,
            Kernel::Fold { .. } | Kernel::FoldInMemory => &files.folds,
            Kernel::MakeTable | Kernel::MakeSteps => &half().1.table,
            Kernel::SweepAndKeep | Kernel::SweepAndGate => &half().1.sweep,
            Kernel::FirstPass { .. } | Kernel::Spikes { .. } => &half().1.spikes,
            Kernel::ListFinds | Kernel::CoarseRows | Kernel::CoarseRowsAndLags => &half().1.spikes,
            Kernel::Parts | Kernel::Allowances | Kernel::CoarseLags => &half().1.lags,
        }
    }
}

/// The kernel's name in its file.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Fused { fft_len } => return write!(f, "fused_{fft_len}"),
            Self::Pass { points } => return write!(f, "pass_{points}"),
            Self::Fold { segments, depth, run } => {
                return write!(f, "fold_{segments}_{depth}_{run}");
            }
            Self::FirstPass { rows } => return write!(f, "first_pass_{rows}"),
            Self::Spikes { rows } => return write!(f, "spikes_{rows}"),
            Self::Narrow => "narrow",
            Self::Powers => "powers",
            Self::Interleave => "interleave",
            Self::Lags | Self::RowLags => "lags",
            Self::Rows => "rows",
            Self::RowsAndCosines => "rows_and_cosines",
            Self::SumPoints => "sum_points",
            Self::Gaussians => "gaussians",
            Self::SweepSegments => "sweep_segments",
            Self::Triplets => "triplets",
            Self::FoldInMemory => "fold_in_memory",
            Self::MakeTable => "make_table",
            Self::MakeSteps => "make_steps",
            Self::SweepAndKeep => "sweep_and_keep",
            Self::SweepAndGate => "sweep_and_gate",
            Self::CoarseRows => "coarse_rows",
            Self::CoarseRowsAndLags => "coarse_rows_and_lags",
            Self::ListFinds => "list_finds",
            Self::Parts => "parts",
            Self::Allowances => "allowances",
            Self::CoarseLags => "bound_lags",
        })
    }
}
