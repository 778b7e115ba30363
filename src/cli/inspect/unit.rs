//! What a unit recorded, and what searching it takes.

use serde::Serialize;
use serde_json::json;

use super::header::{observation, observation_json};
use crate::cli::output;
use crate::cli::table::Table;
use crate::error::Result;
use crate::multibeam::plan::Plan;
use crate::sah::signal::Kind;
use crate::sah::workunit::{Header, WorkUnit};
use crate::text::general;

pub fn json(unit: &WorkUnit) -> Result<serde_json::Value> {
    let plan = &Plan::new(unit.header())?;
    let searches = Kind::ALL.map(|kind| Search::new(kind, plan));
    Ok(json!({
        "type": "work_unit",
        "observation": observation_json(unit.header()),
        "encoding": unit.encoding(),
        "searches": Vec::from_iter(searches.iter().filter(|search| search.pairs > 0)),
        "drift_rates": drift_rates(plan),
        "pairs": plan.pairs.len(),
        "operations": plan.stock_flops(plan.pairs.len()),
        "max_signals": unit.header().settings.max_signals,
    }))
}

fn drift_rates(plan: &Plan) -> usize {
    plan.pairs.chunk_by(|a, b| a.steps == b.steps).count()
}

pub fn show(unit: &WorkUnit) -> Result<()> {
    let (header, plan) = (unit.header(), &Plan::new(unit.header())?);
    let searches = Kind::ALL.map(|kind| Search::new(kind, plan));
    let (pairs, operations) = (plan.pairs.len(), plan.stock_flops(plan.pairs.len()));
    let (drift_rates, max_signals) = (drift_rates(plan), header.settings.max_signals);
    let facts = observation(header, Some(("Encoding", unit.encoding().into())));
    let headings = ["Search", "FFT lengths", ">Drift", ">Pairs", "Reported above"];
    let table = Table::new(&headings, searches.iter().map(|search| search.cells(header)));
    output::say(format_args!(
        "{facts}\n\n{table}\n\n\
         Work: {pairs} pairs of drift rate and FFT length, at {drift_rates} drift rates; \
         {operations:.1e} operations as the stock app counts them.\n\
         The search ends early at {max_signals} signals."
    ));
    Ok(())
}

#[derive(Serialize)]
struct Search {
    kind: Kind,
    fft_lengths: Vec<usize>,
    max_drift_hz_per_s: f64,
    pairs: usize,
}

impl Search {
    fn new(kind: Kind, plan: &Plan) -> Self {
        let pairs = || plan.pairs.iter().filter(|pair| pair.searches.has(kind));
        // Every length that is searched at all is searched with no drift.
        let unchirped = pairs().take_while(|pair| pair.steps == 0);
        Self {
            kind,
            fft_lengths: unchirped.map(|&pair| plan.length(pair).fft_len).collect(),
            max_drift_hz_per_s: pairs()
                .next_back()
                .map_or(0.0, |&pair| plan.drift_hz_per_s(pair).abs()),
            pairs: pairs().count(),
        }
    }

    fn cells(&self, header: &Header) -> Vec<String> {
        let title = self.kind.title().to_owned();
        let lengths = match self.fft_lengths[..] {
            [] => return vec![title, "not searched".into()],
            [only] => only.to_string(),
            [first, .., last] => format!("{first} to {last}"),
        };
        let (settings, number) = (&header.settings, |value| general(value, 4));
        let threshold = match self.kind {
            Kind::Spike => format!("{} × mean", number(settings.spike_thresh)),
            Kind::Autocorr => format!("{} × mean", number(settings.autocorr_thresh)),
            Kind::Gaussian => format!("{} × baseline", number(settings.gauss_peak_power_thresh)),
            Kind::Pulse => format!("a chance of e^-{}", number(settings.pulse_thresh)),
            Kind::Triplet => format!("{} × mean", number(settings.triplet_thresh)),
        };
        let drift = format!("±{} Hz/s", general(self.max_drift_hz_per_s, 3));
        vec![title, lengths, drift, self.pairs.to_string(), threshold]
    }
}
