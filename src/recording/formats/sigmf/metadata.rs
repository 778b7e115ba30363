//! The fields of a `.sigmf-meta` file that we use.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::Result;
use crate::recording::unusable;

/// The extensions whose fields are read, or only describe the station.
const KNOWN_EXTENSIONS: [&str; 2] = ["sdrangel", "antenna"];

#[derive(Deserialize)]
pub struct Metadata {
    pub global: Global,
    #[serde(default)]
    pub captures: Vec<Capture>,
}

#[derive(Deserialize)]
pub struct Global {
    #[serde(rename = "core:datatype")]
    pub datatype: String,
    #[serde(rename = "core:sample_rate")]
    pub sample_rate_hz: Option<f64>,
    #[serde(rename = "core:num_channels", default, deserialize_with = "whole")]
    pub channels: Option<u64>,
    #[serde(rename = "core:offset", default, deserialize_with = "whole")]
    pub first_index: u64,
    #[serde(rename = "core:dataset")]
    pub dataset: Option<PathBuf>,
    #[serde(rename = "core:trailing_bytes", default, deserialize_with = "whole")]
    pub trailing_bytes: u64,
    #[serde(rename = "core:hw")]
    pub hardware: Option<String>,
    #[serde(rename = "core:sha512")]
    pub sha512: Option<String>,
    #[serde(rename = "core:metadata_only")]
    is_metadata_only: Option<bool>,
    #[serde(rename = "core:extensions", default)]
    extensions: Value,
}

#[derive(Default, Deserialize)]
pub struct Capture {
    #[serde(rename = "core:sample_start", default, deserialize_with = "whole")]
    pub index: u64,
    #[serde(rename = "core:global_index", default, deserialize_with = "whole")]
    pub global_index: Option<u64>,
    #[serde(rename = "core:header_bytes", default, deserialize_with = "whole")]
    pub header_bytes: u64,
    #[serde(rename = "core:frequency")]
    pub frequency_hz: Option<f64>,
    #[serde(rename = "core:datetime")]
    datetime: Option<String>,
    #[serde(rename = "sdrangel:sample_rate")]
    pub sample_rate_hz: Option<f64>,
}

/// JSON has one type of number, so a count may be written as `1e6` or `2.0`.
fn whole<'de, D: Deserializer<'de>, T: From<u64> + Default>(
    json: D,
) -> std::result::Result<T, D::Error> {
    let Some(number) = Option::<serde_json::Number>::deserialize(json)? else {
        return Ok(T::default());
    };
    let real = number.as_f64().filter(|&real| real as u64 as f64 == real);
    let count = number.as_u64().or(real.map(|real| real as u64));
    count.map(T::from).ok_or_else(|| D::Error::custom(format_args!("{number} is not a count")))
}

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Self> {
        if json.trim_ascii().is_empty() {
            return Err(unusable("the SigMF metadata is empty"));
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let mut metadata: Self = serde_json::from_slice(json)
            .map_err(|cause| unusable(format_args!("the SigMF metadata is not valid: {cause}")))?;
        if metadata.global.is_metadata_only == Some(true) {
            return Err(unusable("core:metadata_only says that the recording has no samples"));
        }
        if !metadata.captures.is_sorted_by_key(|capture| capture.index) {
            return Err(unusable("the captures are not in order of core:sample_start"));
        }
        if metadata.captures.is_empty() {
            metadata.captures.push(Capture::default());
        }
        Ok(metadata)
    }
}

impl Global {
    /// An extension that is not optional, and that we do not know. Early versions of SigMF listed
    /// them in an object, each with a version or the word `optional`.
    pub fn unknown_extension(&self) -> Option<&str> {
        let required: Vec<&str> = match &self.extensions {
            Value::Array(list) => (list.iter().filter(|entry| entry["optional"] == false))
                .filter_map(|entry| entry["name"].as_str())
                .collect(),
            Value::Object(entries) => {
                (entries.iter().filter(|&(_, version)| version != "optional"))
                    .map(|(name, _)| name.as_str())
                    .collect()
            }
            _ => Vec::new(),
        };
        required.into_iter().find(|name| !KNOWN_EXTENSIONS.contains(name))
    }
}

impl Capture {
    /// Whether its time gives parts of a second.
    pub fn has_fine_time(&self) -> bool {
        self.datetime.as_ref().is_some_and(|text| text.contains('.'))
    }

    pub fn time(&self) -> Result<Option<Timestamp>> {
        let Some(text) = &self.datetime else { return Ok(None) };
        // SigMF times are UTC, and some writers leave out the Z.
        text.parse().or_else(|_| format!("{text}Z").parse()).map(Some).map_err(|_| {
            unusable(format_args!("core:datetime is {text:?}, not like 2026-01-31T23:59:00Z"))
        })
    }
}
