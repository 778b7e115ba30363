//! The one interface between a survey and what it searches for.

use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::listing::Listing;
use super::piece::Piece;
use super::plan::{Plan, Scan, Shard};
use super::request::Request;
use super::search::Search;
use super::store::Store;
use crate::compute::device::Compute;
use crate::compute::stop::Advanced;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Recording, Slot};

/// Follows a search. Pieces are counted in the nominal seconds of one core, and slow merges in any unit.
pub trait Progress: Sync {
    /// This much work begins.
    fn begin(&self, _work: f64) {}

    /// This much more is done. It is told often, from any thread, and an error from it ends the search.
    fn advanced(&self, _work: f64) -> Result<()> {
        Ok(())
    }

    /// That work has ended, whether or not it is done.
    fn end(&self) {}
}

impl Progress for () {}

/// How recordings are laid out, searched, merged and listed for one kind of signal. Whatever
/// implements this resumes, shards, streams and travels to volunteers with no code of its own for that.
pub trait Science: Search + 'static {
    /// All that a user chooses, beside the recordings and the part of them.
    type Settings: Sync;
    /// What it keeps on a device from one piece to the next.
    type Engine: Send + Sync;
    /// What one merge leaves for the next, so that a growing survey repeats no slow work.
    type Memo: Default + Send;
    /// The outcome of a merge.
    type Listing<'a>: Listing<Search = Self>;

    /// Divides recordings into passes. There is a scan for each recording.
    fn lay_out(
        request: &Request<Self::Settings>,
        recordings: &[Recording],
        scans: Vec<Scan>,
    ) -> Result<Plan<Self>>;

    /// Turns work that an older release left in a folder into hits.
    fn migrate(_plan: &Plan<Self>, _recordings: &[Recording], _folder: &Folder) -> Result<()> {
        Ok(())
    }

    /// What a plan tries and how faint a signal it could find, as labels and values.
    fn reach(plan: &Plan<Self>) -> Vec<(&'static str, String)>;

    /// What a plan looks for, in the words that follow "Searching 7 pieces".
    fn aim(plan: &Plan<Self>) -> String;

    /// How the segments of a stream of this band must overlap.
    fn margins(settings: &Self::Settings, band_hz: Span) -> Result<Margins>;

    /// Makes a device ready for these searches. A GPU must pass the start-up test of each.
    fn start(compute: &Compute, searches: &[&Self]) -> Result<Self::Engine>;

    /// Searches a piece, from outside the pool. `advanced` is told the share that is done.
    fn search(
        piece: Piece<Self>,
        compute: &Compute,
        engine: &Self::Engine,
        advanced: Advanced,
    ) -> Result<Self::Findings>;

    /// The measured seconds of one piece, for a search whose nominal cost is no guide to a device's pace.
    fn trial_s(&self, _: &Slot, _: &Compute, _: &Self::Engine) -> Result<Option<f64>> {
        Ok(None)
    }

    /// Merges what a store holds of a plan, on the current thread pool. It reads no recording.
    fn merge<'a>(
        plan: &'a Plan<Self>,
        store: &'a Store,
        memo: &mut Self::Memo,
        progress: &dyn Progress,
    ) -> Result<Self::Listing<'a>>;

    /// About how long merging a whole plan takes on the current thread pool, if that counts beside its pieces.
    fn merge_s(_: &Plan<Self>) -> Result<f64> {
        Ok(0.0)
    }

    /// Does one share of a merge's slow work, and stores in `folder` what spares a later merge that share.
    fn share_merge(
        _: &Plan<Self>,
        _: &Store,
        _: Shard,
        _folder: &Folder,
        _: &dyn Progress,
    ) -> Result<()> {
        Err(ErrorKind::Input
            .because("only a blind search for pulsars has a merge to share: leave out --shard"))
    }

    /// Writes the data of some candidates, each given as in `candidates.json` and with the path of its
    /// files less their suffixes. Returns the files of each. The recording's first sample lies at
    /// `origin_s` on the candidates' axis of time.
    fn extract(
        recording: &Recording,
        origin_s: f64,
        wanted: &[(serde_json::Value, PathBuf)],
        scratch: &Path,
    ) -> Result<Vec<Vec<PathBuf>>>;
}

/// The time that a segment of a stream shares with the one before it, and with the one after it.
#[derive(Clone, Copy)]
pub struct Margins {
    pub before_s: f64,
    pub after_s: f64,
    /// Whether both segments search that time, and merging joins what they find. If not, it is only
    /// there so that a signal near the end of a segment's own time is whole.
    pub are_searched: bool,
}
