//! What `inspect` says of a work unit's header, in a unit or in its result.

use serde_json::{Value, json};

use crate::cli::table::Table;
use crate::report::words;
use crate::sah::workunit::Header;

pub fn observation(header: &Header, more: Option<(&'static str, String)>) -> Table {
    let name = ("Work unit", header.name.clone());
    Table::of_facts([name].into_iter().chain(words::observation(header)).chain(more))
}

pub fn observation_json(header: &Header) -> Value {
    json!({
        "name": header.name,
        "telescope": header.receiver,
        "recording": header.tape,
        "start_jd": header.start_jd,
        "ra_hours": header.track[0].ra_hours,
        "dec_degrees": header.track[0].dec_degrees,
        "angle_range_degrees": header.angle_range_degrees,
        "beam_width_degrees": header.beam_in_band_degrees(),
        "lowest_frequency_hz": header.lowest_hz(),
        "sample_rate_hz": header.sample_rate_hz,
        "samples": header.sample_count,
        "bits_per_sample": header.depth.bits(),
    })
}
