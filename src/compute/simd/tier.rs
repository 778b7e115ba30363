//! Choosing a set of vector instructions at run time.

use std::fmt;

use super::Vector;
use crate::error::{ErrorKind, Result};

/// The environment variable that forces a tier.
const SETTING: &str = "WATERHOLE_SIMD";

/// A set of vector instructions that this processor has. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tier(Instructions);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// What every processor of the architecture has. On aarch64 that is NEON.
    #[cfg(not(target_arch = "aarch64"))]
    Portable,
}

/// Work that is written once for any vector type.
pub trait Routine {
    /// What the work gives.
    type Output;

    /// Does the work with vectors of type `V`.
    fn run<V: Vector>(self) -> Self::Output;
}

impl Tier {
    /// The tiers that this processor has, best first.
    pub fn available() -> Vec<Self> {
        let tiers = [
            #[cfg(target_arch = "x86_64")]
            super::avx512::is_available().then_some(Instructions::Avx512),
            #[cfg(target_arch = "x86_64")]
            super::avx2::is_available().then_some(Instructions::Avx2),
            #[cfg(target_arch = "aarch64")]
            Some(Instructions::Neon),
            #[cfg(not(target_arch = "aarch64"))]
            Some(Instructions::Portable),
        ];
        tiers.into_iter().flatten().map(Self).collect()
    }

    /// The tier that `WATERHOLE_SIMD` names, or else the best.
    pub fn chosen() -> Result<Self> {
        let tiers = Self::available();
        let Some(name) = std::env::var_os(SETTING).filter(|name| !name.is_empty()) else {
            return Ok(tiers[0]);
        };
        tiers.iter().copied().find(|tier| name.eq_ignore_ascii_case(tier.name())).ok_or_else(|| {
            let names: Vec<_> = tiers.iter().map(|tier| tier.name()).collect();
            ErrorKind::Input.because(format_args!(
                "{SETTING} is {name:?}, but this processor's tiers are {}",
                names.join(", ")
            ))
        })
    }

    /// The name in `WATERHOLE_SIMD`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => "neon",
            #[cfg(not(target_arch = "aarch64"))]
            Instructions::Portable => "portable",
        }
    }

    /// Lets the compiler use this tier's instructions for the plain loops of a closure that is
    /// marked `#[inline(always)]`. That never changes a result.
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        struct Plain<F>(F);
        impl<T, F: FnOnce() -> T> Routine for Plain<F> {
            type Output = T;

            fn run<V: Vector>(self) -> T {
                vectorised!(V, { (self.0)() })
            }
        }
        self.run(Plain(work))
    }

    /// Runs a routine with this tier's vectors.
    pub fn run<T: Routine>(self, routine: T) -> T::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => routine.run::<super::avx512::F32x16>(),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => routine.run::<super::avx2::F32x8>(),
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => routine.run::<super::neon::F32x4>(),
            #[cfg(target_arch = "x86_64")]
            Instructions::Portable => routine.run::<super::sse2::F32x4>(),
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            Instructions::Portable => routine.run::<super::arrays::F32x4>(),
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
