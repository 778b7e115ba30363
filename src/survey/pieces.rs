//! Cutting the pieces of a survey out of its recordings.

use rayon::ThreadPool;

use super::piece::Piece;
use super::plan::{Pass, PieceIndex};
use super::resume::Survey;
use super::science::Science;
use crate::compute::gpu::Gpu;
use crate::error::Result;
use crate::recording::{Cutter, Order};

/// Some pieces of a survey, cut as they are asked for. They must be in the plan's order.
pub struct Pieces<'a, S: Science> {
    survey: &'a Survey<S>,
    pool: &'a ThreadPool,
    wanted: &'a [PieceIndex],
    /// The scan in hand, and its cutter.
    cutter: Option<(usize, Cutter<'a>)>,
    /// The pass that has been filtered.
    filtered: Option<usize>,
}

/// A piece whose data are still to be read, which any number of threads can do at once.
pub(super) struct Unread<'a, S> {
    pub index: PieceIndex,
    pass: &'a Pass<S>,
    /// `None` if it follows from the piece's own data.
    source_digest: Option<u32>,
    order: Order<'a>,
}

impl<S: Science> Unread<'_, S> {
    pub fn read(self, pool: &ThreadPool) -> Result<Piece<S>> {
        let Self { index, pass, source_digest, order } = self;
        pool.install(|| {
            let data = order.data()?;
            let source_digest = source_digest.unwrap_or_else(|| data.digest());
            Ok(Piece { pass: pass.clone(), subband: index.subband, source_digest, data })
        })
    }
}

impl<'a, S: Science> Pieces<'a, S> {
    pub fn new(survey: &'a Survey<S>, wanted: &'a [PieceIndex], pool: &'a ThreadPool) -> Self {
        Self { survey, pool, wanted, cutter: None, filtered: None }
    }

    /// Makes the first piece that is wanted ready to be read.
    fn cut(&mut self, gpu: Option<&dyn Gpu>) -> Result<Unread<'a, S>> {
        let PieceIndex { pass: index, subband } = self.wanted[0];
        let Survey { plan, recordings, folder, .. } = self.survey;
        let (pass, slot) = (&plan.passes[index], &plan.passes[index].slot);
        self.cutter.take_if(|(scan, _)| *scan != pass.scan);
        let open = || (pass.scan, Cutter::new(&recordings[pass.scan], &folder.path));
        let (_, cutter) = self.cutter.get_or_insert_with(open);
        if self.filtered.replace(index) != Some(index) && Cutter::filters(slot) {
            let alike = self.wanted.iter().take_while(|piece| piece.pass == index);
            let subbands = Vec::from_iter(alike.map(|piece| piece.subband));
            cutter.wait_for_orders();
            self.pool.install(|| {
                cutter.filter_on(gpu, slot, &subbands)?;
                cutter.shared_digest(slot)
            })?;
        }
        let source_digest = cutter.shared_digest(slot)?;
        Ok(Unread {
            index: self.wanted[0],
            pass,
            source_digest,
            order: cutter.order(slot, subband),
        })
    }

    /// Call it from outside the pool. Any filtering is done on `gpu`. Nothing follows an error.
    pub(super) fn next_unread(&mut self, gpu: Option<&dyn Gpu>) -> Option<Result<Unread<'a, S>>> {
        let rest = self.wanted.get(1..)?;
        let unread = self.cut(gpu);
        self.wanted = if unread.is_ok() { rest } else { &[] };
        // The temporary files then go with the last piece's order, while others are still searched.
        self.cutter.take_if(|_| self.wanted.is_empty());
        Some(unread)
    }
}

impl<S: Science> Iterator for Pieces<'_, S> {
    type Item = Result<Piece<S>>;

    fn next(&mut self) -> Option<Self::Item> {
        let piece = self.next_unread(None)?.and_then(|unread| unread.read(self.pool));
        if piece.is_err() {
            self.wanted = &[];
        }
        Some(piece)
    }
}
