//! From recordings to a listing of candidates, for any [`Science`].
//!
//! ```text
//! recordings -> plan -> cut -> [ piece -> search -> hits ] -> merge -> listing -> JSON, CSV, page
//!                                on a thread, a cluster's node or a volunteer's computer
//! ```
//!
//! Nothing here names a search. `tests.rs` adds a toy science, and is the shortest way to see what
//! one must provide.

mod coverage;
pub mod excerpt;
mod extract;
mod folder;
mod hits;
pub mod listing;
mod lists;
mod live;
mod machine;
mod piece;
mod pieces;
mod plan;
mod publish;
mod request;
mod resume;
mod run;
mod science;
mod search;
mod searcher;
mod sighting;
mod source;
mod store;
mod stored;
#[cfg(test)]
mod tests;

pub use coverage::{Coverage, Missing};
pub use extract::Listed;
pub use folder::Folder;
pub use hits::{Hits, MOST_HITS_BYTES};
pub use lists::Lists;
pub use live::Live;
pub use machine::Machine;
pub use piece::{MOST_PIECE_BYTES, Piece};
pub use pieces::Pieces;
pub use plan::{Pass, PieceIndex, Plan, Scan, Shard, pass_id};
pub use publish::{Outcome, merge_folders, share_merge};
pub use request::Request;
pub use resume::Survey;
pub use science::{Margins, Progress, Science};
pub use search::{Cost, Search};
pub use searcher::Searcher;
pub use sighting::{Aim, Sighting};
pub use store::Store;
pub use stored::{first_search_in, parse_versioned};
