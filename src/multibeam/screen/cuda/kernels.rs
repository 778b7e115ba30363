//! The embedded PTX, loaded a file at a time when one of its kernels is first launched.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{CudaContext, CudaFunction, CudaModule};
use cudarc::nvrtc::Ptx;

use super::precision::Precision;
use super::resources::Resources;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
}

/// A file of `kernels/`, as f16 for sm_80, f16 for sm_75, and f32.
struct Source {
    name: &'static str,
    builds: [&'static str; 3],
}

macro_rules! source {
    ($name:literal) => {
        source!($name: "f16-sm80" "f16-sm75" "f32-sm75")
    };
    ($name:literal: $($build:literal)+) => {
        Source {
            name: $name,
            builds: [$(include_str!(concat!("../../../../kernels/ptx/", $build, "/", $name, ".ptx"))),+],
        }
    };
}

impl Kernel {
    fn source(self) -> Source {
        match self {
            Self::Fused { .. } => source!("fused"),
            Self::Narrow | Self::Pass { .. } | Self::Powers | Self::Interleave | Self::Lags => {
                source!("passes")
            }
            Self::Rows | Self::RowsAndCosines | Self::RowLags => source!("rows"),
            Self::SumPoints | Self::Gaussians => source!("gaussians"),
            Self::SweepSegments => source!("segments"),
            Self::Triplets => source!("triplets"),
            Self::Fold { .. } | Self::FoldInMemory => source!("folds"),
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
        })
    }
}

pub struct Kernels {
    context: Arc<CudaContext>,
    resources: Resources,
    modules: HashMap<(&'static str, Precision), Arc<CudaModule>>,
    functions: HashMap<(Kernel, Precision), CudaFunction>,
}

impl Kernels {
    pub fn new(context: &Arc<CudaContext>, resources: Resources) -> Self {
        let (modules, functions) = Default::default();
        Self { context: Arc::clone(context), resources, modules, functions }
    }

    /// The driver compiles a file the first time ever, and keeps the outcome on disk.
    pub fn get(&mut self, kernel: Kernel, precision: Precision) -> Result<&CudaFunction> {
        let vacancy = match self.functions.entry((kernel, precision)) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let Source { name, builds: [half, old_half, single] } = kernel.source();
        let module = match self.modules.entry((name, precision)) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(vacancy) => {
                let ptx = match precision {
                    Precision::Half if self.resources.architecture >= 80 => half,
                    Precision::Half => old_half,
                    Precision::Single => single,
                };
                let module = self.context.load_module(Ptx::from_src(ptx))?;
                tracing::debug!("loaded {name} in {precision:?} precision");
                vacancy.insert(module)
            }
        };
        let function = module.load_function(&kernel.to_string())?;
        let dynamic_bytes = self.resources.shared_bytes as i32 - function.shared_size_bytes()?;
        function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_bytes)?;
        Ok(vacancy.insert(function))
    }
}
