//! Running `search` and `run`, and reading what they found.

use serde_json::Value;

use crate::common::Outcome;
use crate::sky::{CENTER_HZ, Sky, Tone};
use crate::work_folder::{WorkFolder, with_field};

/// Noise reaches this significance in one search in a thousand.
pub const CONVINCING: f64 = 3.0;

pub struct Found {
    pub printed: Outcome,
    /// `candidates.json`
    pub json: Value,
}

impl Found {
    /// Searches into the folder `found`.
    #[track_caller]
    pub fn by(work_folder: &WorkFolder, arguments: &str) -> Self {
        let printed = work_folder.ok(&format!("search -o found {arguments}"));
        Self {
            printed,
            json: serde_json::from_str(&work_folder.read("found/candidates.json")).unwrap(),
        }
    }

    #[track_caller]
    pub fn in_sky(sky: &Sky, flags: &str) -> Self {
        let work_folder = WorkFolder::new();
        work_folder.put("sky.cf32", sky.cf32());
        Self::by(&work_folder, &format!("sky.cf32 {} {flags}", sky.flags()))
    }

    pub fn candidates(&self) -> &[Value] {
        self.json["candidates"].as_array().unwrap()
    }

    pub fn convincing(&self) -> Vec<&Value> {
        self.candidates().iter().filter(|c| number(c, "significance") >= CONVINCING).collect()
    }

    /// The only candidate near a tone, which must lie within these errors of it.
    #[track_caller]
    pub fn only(&self, tone: Tone, error_hz: f64, error_hz_per_s: f64) -> &Value {
        let miss_hz = |c: &Value| (number(c, "frequency_hz") - CENTER_HZ - tone.offset_hz).abs();
        let is_near = |c: &&Value| c["kind"] != "autocorr" && miss_hz(c) < 10.0;
        let near = Vec::from_iter(self.candidates().iter().filter(is_near));
        let fits = |c: &Value| {
            miss_hz(c) <= error_hz
                && (number(c, "drift_hz_per_s") - tone.drift_hz_per_s).abs() <= error_hz_per_s
        };
        assert!(near.len() == 1 && fits(near[0]), "{tone:?} in:\n{}", self.printed.stdout);
        near[0]
    }

    /// Requires one candidate for each tone, and no other convincing one.
    #[track_caller]
    pub fn has_just(&self, tones: &[Tone], error_hz: f64, error_hz_per_s: f64) {
        for &tone in tones {
            self.only(tone, error_hz, error_hz_per_s);
        }
        assert_eq!(self.convincing().len(), tones.len(), "{}", self.printed.stdout);
    }
}

#[track_caller]
pub fn number(object: &Value, field: &str) -> f64 {
    object[field].as_f64().unwrap_or_else(|| panic!("no number {field} in {object}"))
}

/// The strongest signal of a kind that `run` reports in a unit of the folder `units`, with no overflow.
#[track_caller]
pub fn strongest_in_unit(work_folder: &WorkFolder, name: &str, kind: &str) -> Value {
    work_folder.put(
        "unit.wu",
        with_field(&work_folder.read(format!("units/{name}")), "max_signals", "1000"),
    );
    work_folder.ok("run unit.wu");
    let result = work_folder.json(0, "inspect unit.result.sah");
    let signals = result["signals"].as_array().unwrap().iter();
    let reported = signals.filter(|signal| signal["kind"] == kind && signal["best"] == false);
    let strongest = reported.max_by_key(|signal| number(signal, "peak_power").to_bits());
    strongest.unwrap_or_else(|| panic!("no {kind} in {name}")).clone()
}
