//! The science of narrowband signals: drifting tones, and the five kinds that MultiBeam finds.
//!
//! ```text
//! layout: recordings -> passes     search: a piece -> findings     merge: findings -> catalogue
//! ```

mod algorithm;
mod detection;
mod digest;
mod extract;
mod extract_event;
mod findings;
mod inject;
mod layout;
mod listing;
mod merge;
mod science;
mod search;
mod settings;
mod sightings;
pub mod split;
mod target;
mod timeline;
mod version_1;

pub use algorithm::Narrowband;
pub use digest::{Digest, Lead, Tone};
pub use extract_event::extract_event;
pub use inject::{Injection, Recovery};
pub use merge::{Event, Flag};
pub use settings::{
    COHERENCES_S, LENIENCIES, MAX_DRIFTS_HZ_PER_S, Scope, Searches, Settings, flux_w_per_m2,
};
pub use target::{are_within, is_marked_off, is_one_source, on_target, plain_name};
