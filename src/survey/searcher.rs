//! An open device.

use std::fmt;
use std::sync::Arc;

use rayon::ThreadPool;

use super::hits::Hits;
use super::piece::Piece;
use super::science::Science;
use crate::compute::device::{Compute, Device};
use crate::compute::gpu::Gpu;
use crate::compute::stop::Advanced;
use crate::error::Result;
use crate::recording::Slot;

/// An open device, which several threads may search pieces on. It displays as the device.
pub struct Searcher<S: Science> {
    compute: Compute,
    engine: S::Engine,
}

impl<S: Science> Searcher<S> {
    /// Requires a GPU to pass the start-up test of each of these searches.
    pub fn new<'a>(compute: &Compute, searches: impl Iterator<Item = &'a S>) -> Result<Self> {
        let engine = S::start(compute, &Vec::from_iter(searches))?;
        Ok(Self { compute: compute.clone(), engine })
    }

    pub fn compute(&self) -> &Compute {
        &self.compute
    }

    pub fn is_gpu(&self) -> bool {
        self.gpu().is_some()
    }

    pub fn gpu(&self) -> Option<&dyn Gpu> {
        if let Device::Gpu(gpu) = &self.compute.device { Some(&**gpu) } else { None }
    }

    /// Searches a piece. Call it from outside the pool, whose threads it waits for. `advanced` is
    /// told the share that is done, where that is known.
    pub fn search(&self, piece: Piece<S>, advanced: Advanced) -> Result<Hits<S>> {
        self.search_on(&self.compute.pool, piece, advanced)
    }

    /// Like [`search`](Self::search), on other threads of the host.
    pub(super) fn search_on(
        &self,
        pool: &Arc<ThreadPool>,
        piece: Piece<S>,
        advanced: Advanced,
    ) -> Result<Hits<S>> {
        let compute = Compute { pool: Arc::clone(pool), ..self.compute.clone() };
        let (name, source_digest) = (piece.name(), piece.source_digest);
        Ok(Hits::new(name, source_digest, S::search(piece, &compute, &self.engine, advanced)?))
    }

    /// See [`Science::trial_s`].
    pub(super) fn trial_s(&self, search: &S, slot: &Slot) -> Result<Option<f64>> {
        search.trial_s(slot, &self.compute, &self.engine)
    }
}

impl<S: Science> fmt::Display for Searcher<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.compute.fmt(f)
    }
}
