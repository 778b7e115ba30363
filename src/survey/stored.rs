//! What the files of a survey have in common.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

/// Plain data that a survey keeps in its files.
pub trait Stored: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync {}

impl<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync> Stored for T {}

/// Reads the JSON of a file whose format has reached the version `newest`.
pub fn parse_versioned<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Stamp {
        format_version: u32,
    }
    let Stamp { format_version } = serde_json::from_slice(json).map_err(damaged)?;
    if format_version > newest {
        let cause = format!("format version {format_version} needs a newer waterhole");
        return Err(ErrorKind::TooNew.because(cause));
    }
    serde_json::from_slice(json).map_err(damaged)
}

/// The name of the first search in a plan or in a job's manifest, which tells its science.
///
/// This is empty if the JSON names none. Reading the whole file then says what is wrong with it.
pub fn first_search_in(json: &[u8]) -> String {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Holder {
        #[serde(alias = "runs")]
        passes: Vec<Holder>,
        pass: Option<Box<Holder>>,
        search: BTreeMap<String, IgnoredAny>,
    }
    let file: Holder = serde_json::from_slice(json).unwrap_or_default();
    let first = file.passes.first().map(|first| first.pass.as_deref().unwrap_or(first));
    first.and_then(|pass| pass.search.keys().next().cloned()).unwrap_or_default()
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Input.because(format_args!("it is damaged: {cause}"))
}
