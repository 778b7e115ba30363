//! From recordings to ranked candidates.
//!
//! ```text
//! recordings -> plan -> cut -> [ piece -> search -> hits ] -> merge -> candidates, report
//!                                on a thread, a cluster's node or a volunteer's computer
//! ```

mod detection;
mod extract;
mod folder;
mod forecast;
mod hits;
mod live;
mod merge;
mod piece;
mod plan;
mod publish;
mod pulses;
mod request;
mod run;
mod search;
pub mod split;
mod version_1;

use std::sync::Mutex;
use std::time::Instant;

use rayon::ThreadPool;

pub use extract::extract;
pub use folder::Folder;
pub use hits::{Hits, parse_versioned};
pub use live::Live;
pub use merge::{Candidate, Catalogue, Event, Store};
pub use piece::Piece;
pub use plan::{Pass, PieceIndex, Plan, Shard};
pub use publish::publish;
pub use pulses::{
    PulseCandidate, PulseCatalogue, PulseInjection, PulseRequest, publish_pulses, reach,
};
pub use request::{Request, Searches};
pub use run::Pieces;
pub use search::{COHERENCES_S, Injection, LENIENCIES, MAX_DRIFTS_HZ_PER_S, Search, Searcher};

use crate::error::Result;
use crate::recording::{Cutter, Recording};
use crate::text::counted;
use folder::Claim;
use request::Planned;
use version_1::FinishedUnit;

/// A search of some recordings into one folder, which may be partly done.
pub struct Survey {
    pub plan: Plan,
    pub folder: Folder,
    /// The pieces of this process's share that have no hits yet, in the plan's order.
    pub remaining: Vec<PieceIndex>,
    /// All the pieces of that share.
    pub piece_count: usize,
    /// One for each of the plan's scans.
    recordings: Vec<Recording>,
    /// When the lists are next written during a search. `None` for a shard.
    refresh_due: Mutex<Option<Instant>>,
    _claim: Claim,
}

impl Survey {
    /// Reads the recordings' headers, plans the pieces and claims the folder. Hits that the folder
    /// has already are used if the recordings still hold what they were made from.
    pub fn open(request: &Request, pool: &ThreadPool) -> Result<Self> {
        let Planned { plan, recordings, finished } = request.plan()?;
        let folder = Folder::new(&request.folder);
        folder.require_no_stream()?;
        publish::make_way(&folder)?;
        let _claim = folder.claim(&plan)?;
        folder.set_sources(&request.sources(&recordings)?)?;
        let share = plan.share(request.shard);
        let refresh_due = Mutex::new(
            (request.shard == Shard::WHOLE).then(|| Instant::now() + run::REFRESH_PERIOD),
        );
        let piece_count = share.len();
        let mut survey = Self {
            plan,
            folder,
            remaining: Vec::new(),
            piece_count,
            recordings,
            refresh_due,
            _claim,
        };
        pool.install(|| {
            survey.carry_over(finished)?;
            survey.find_remaining(&share)
        })?;
        Ok(survey)
    }

    /// Writes the units that version 1 finished as hits, unless that has been done.
    fn carry_over(&self, mut finished: Vec<(PieceIndex, FinishedUnit)>) -> Result<()> {
        finished.retain(|(piece, _)| {
            !self.folder.hits_path(&self.plan.passes[piece.pass].id, piece.subband).exists()
        });
        for units in finished.chunk_by(|a, b| a.0.pass == b.0.pass) {
            let pass = &self.plan.passes[units[0].0.pass];
            let mut cutter = Cutter::new(&self.recordings[pass.scan], &self.folder.path);
            for (piece, unit) in units {
                let digest = cutter.digest(&pass.slot, piece.subband, None)?;
                let hits = unit.to_hits(pass, digest, self.plan.frequencies_hz);
                self.folder.save(pass, piece.subband, &hits)?;
            }
        }
        Ok(())
    }

    /// Sets `remaining` to those of `pieces` that have no sound and current hits.
    fn find_remaining(&mut self, pieces: &[PieceIndex]) -> Result<()> {
        let store = Store::open([self.folder.clone()])?;
        let mut damaged = Vec::new();
        let mut stale = 0;
        self.remaining.clear();
        for pieces in pieces.chunk_by(|a, b| a.pass == b.pass) {
            let pass = &self.plan.passes[pieces[0].pass];
            let mut cutter = Cutter::new(&self.recordings[pass.scan], &self.folder.path);
            for &piece in pieces {
                if let Some(hits) = store.load(pass, piece.subband, &mut damaged) {
                    if hits.source_digest == cutter.digest(&pass.slot, piece.subband, None)? {
                        continue;
                    }
                    stale += 1;
                    // One from version 1 stays until it is replaced, or it would be carried over again.
                    if !hits.by_older_method {
                        self.folder.discard(pass, piece.subband)?;
                    }
                }
                self.remaining.push(piece);
            }
        }
        damaged
            .iter()
            .for_each(|warning| tracing::warn!("warning: {warning}; searching that piece again"));
        if stale > 0 {
            let pieces = counted(stale, "piece");
            tracing::warn!("warning: the recording has changed: searching {pieces} again");
        }
        Ok(())
    }

    /// Once a cadence has been searched, makes its probes the remaining pieces.
    pub fn plan_probes(&mut self, pool: &ThreadPool) -> Result<()> {
        let store = Store::open([self.folder.clone()])?;
        let probes = pool.install(|| Catalogue::new(&self.plan, &store))?.probes;
        let first = self.plan.passes.len();
        self.plan.passes.extend(probes);
        let pieces = Vec::from_iter(self.plan.pieces().filter(|piece| piece.pass >= first));
        pool.install(|| self.find_remaining(&pieces))
    }

    /// The nominal seconds of one core that the remaining pieces take.
    pub fn remaining_cost_s(&self) -> f64 {
        self.remaining.iter().map(|piece| self.plan.passes[piece.pass].piece_cost_s()).sum()
    }
}
