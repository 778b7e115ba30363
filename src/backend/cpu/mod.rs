//! The tuned backend for the host's processor.

use std::sync::Arc;

use rayon::ThreadPool;

use super::Backend;
use crate::error::Result;

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    /// Whatever the compiler's default target has.
    Portable,
}

impl Tier {
    /// The tiers that this processor has, best first.
    pub fn available() -> Vec<Self> {
        vec![Self::Portable]
    }

    /// The tier to use.
    pub fn chosen() -> Result<Self> {
        Ok(Self::Portable)
    }
}

pub fn open(_tier: Tier, pool: &Arc<ThreadPool>) -> Result<Box<dyn Backend>> {
    super::Device::Reference.open(pool)
}
