//! Cutting the pieces of a survey out of its recordings.

use rayon::ThreadPool;

use super::piece::Piece;
use super::plan::{Pass, PieceIndex};
use super::resume::Survey;
use super::science::Science;
use crate::error::Result;
use crate::recording::{Cutter, Fetched};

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

/// A piece whose data are still to be unpacked, which any number of threads can do at once.
pub(super) struct Packed<'a, S> {
    pub index: PieceIndex,
    pass: &'a Pass<S>,
    source_digest: u32,
    fetched: Fetched,
}

impl<S: Science> Packed<'_, S> {
    pub fn unpack(self, pool: &ThreadPool) -> Piece<S> {
        let Self { index, pass, source_digest, fetched } = self;
        let data = pool.install(|| fetched.data());
        Piece { pass: pass.clone(), subband: index.subband, source_digest, data }
    }
}

impl<'a, S: Science> Pieces<'a, S> {
    pub fn new(survey: &'a Survey<S>, wanted: &'a [PieceIndex], pool: &'a ThreadPool) -> Self {
        Self { survey, pool, wanted, cutter: None, filtered: None }
    }

    /// Cuts the first piece that is wanted.
    fn cut(&mut self) -> Result<Packed<'a, S>> {
        let PieceIndex { pass: index, subband } = self.wanted[0];
        let Survey { plan, recordings, folder, .. } = self.survey;
        let pass = &plan.passes[index];
        self.cutter.take_if(|(scan, _)| *scan != pass.scan);
        let open = || (pass.scan, Cutter::new(&recordings[pass.scan], &folder.path));
        let (_, cutter) = self.cutter.get_or_insert_with(open);
        if self.filtered.replace(index) != Some(index) {
            let alike = self.wanted.iter().take_while(|piece| piece.pass == index);
            cutter.filter(&pass.slot, &Vec::from_iter(alike.map(|piece| piece.subband)))?;
        }
        let fetched = cutter.fetch(&pass.slot, subband)?;
        let source_digest = cutter.digest(&pass.slot, subband, Some(&fetched))?;
        Ok(Packed { index: self.wanted[0], pass, source_digest, fetched })
    }

    /// Nothing follows an error.
    pub(super) fn next_packed(&mut self) -> Option<Result<Packed<'a, S>>> {
        let rest = self.wanted.get(1..)?;
        let packed = self.pool.install(|| self.cut());
        self.wanted = if packed.is_ok() { rest } else { &[] };
        Some(packed)
    }
}

impl<S: Science> Iterator for Pieces<'_, S> {
    type Item = Result<Piece<S>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_packed()?.map(|packed| packed.unpack(self.pool)))
    }
}
