//! Cutting out every scan of a cadence around one event.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::algorithm::Narrowband;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::survey::{Folder, Listed};

/// Writes every scan of the event of a rank in a folder's list, around the event's line, as `NAME.1`,
/// `NAME.2` and so on. Returns the files' paths. A scan that lacks that band is left out.
pub fn extract_event(folder: &Folder, rank: usize, name: &Path) -> Result<Vec<PathBuf>> {
    let listed = Listed::read(folder)?;
    let event = listed.entry("events", rank)?;
    let mut written = Vec::new();
    for (visit, number) in event["scans"].as_array().into_iter().flatten().zip(1u32..) {
        let Some(frequency_hz) = visit["frequency_hz"].as_f64() else {
            let cause = "its events do not say where each scan has them: run `merge` on it first";
            return Err(ErrorKind::Input.because(cause).in_file(&folder.path));
        };
        let recording = listed.recording(visit, None)?;
        if !recording
            .observation
            .shape
            .band_hz
            .is_some_and(|band| band.holds(Span::around(frequency_hz, 0.0)))
        {
            tracing::warn!("warning: scan {number} lacks the band of this event");
            continue;
        }
        let seen = json!({
            "rank": rank,
            "recording": visit["recording"],
            "time_s": visit["time_s"],
            "detection_frequency_hz": frequency_hz,
            "drift_hz_per_s": event["drift_hz_per_s"],
        });
        written.extend(Listed::write::<Narrowband>(
            &recording,
            seen,
            &name.with_added_extension(number.to_string()),
        )?);
    }
    Ok(written)
}
