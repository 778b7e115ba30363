//! A work unit's task, for the page and the log.

use std::f64::consts::LN_10;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::view::{COLUMNS, ROWS, View};
use crate::boinc::app::summary::Summary;
use crate::error::Result;
use crate::multibeam::chance;
use crate::multibeam::engine::Tally;
use crate::multibeam::exact::Finding;
use crate::multibeam::plan::Plan;
use crate::recording::{Cut, Waterfall};
use crate::report::{rectangle, whole_band, words};
use crate::sah::signal::Detail;
use crate::sah::workunit::{Header, Pointing, WorkUnit};
use crate::survey::{Aim, Sighting};

pub struct UnitView {
    path: PathBuf,
    header: Header,
    tally: Mutex<Tally>,
    /// The logarithm of the signals that noise gives in the unit. It is slow to sum, so that waits
    /// for the first look.
    log_chance: OnceLock<f64>,
}

impl UnitView {
    pub fn new(path: PathBuf, header: &Header) -> Self {
        Self { path, header: header.clone(), tally: Mutex::default(), log_chance: OnceLock::new() }
    }

    /// Notes what the search has found so far.
    pub fn update(&self, tally: &Tally) {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner).clone_from(tally);
    }

    /// A summary with no best signals, which a unit's log lists in the stock app's form.
    pub fn counts(&self, tally: &Tally) -> Summary {
        let header = &self.header;
        let signals = "spikes, autocorrelations, Gaussians, pulses and triplets".into();
        // A unit's header names no target, but says where the telescope pointed.
        let Pointing { ra_hours, dec_degrees, .. } = header.track[0];
        let shown = ["Recording", "Date"];
        let facts =
            words::observation(header).into_iter().filter(|(label, _)| shown.contains(label));
        let mut summary = Summary {
            target: format!("RA {ra_hours:.2} h, Dec {dec_degrees:+.1}"),
            telescope: header.receiver.clone(),
            band_hz: rectangle(header).own_hz,
            length_s: header.duration_s(),
            aims: vec![Aim { signals, left_to_merging: None }],
            facts: facts.chain([("Work unit", header.name.clone())]).collect(),
            counts: Default::default(),
            best: Vec::new(),
        };
        for finding in &tally.reported {
            *summary.counts.entry(words::noun(finding.site.kind)).or_default() += 1;
        }
        summary
    }

    fn sighting(&self, Finding { signal, offset_s, reportable, .. }: &Finding) -> Sighting {
        let (kind, settings) = (signal.kind(), &self.header.settings);
        let log_chance = self.log_chance.get_or_init(|| {
            Plan::new(&self.header).map_or(0.0, |plan| chance::expected(&plan, settings).ln())
        });
        let details = [
            format!("{:.2} × its threshold", signal.clearance(settings).ratio()),
            format!("drift {:+.4} Hz/s", signal.drift_hz_per_s),
            words::details(signal),
        ];
        let significance = (chance::excess(signal, settings) - log_chance) / LN_10;
        Sighting {
            symbol: kind.into(),
            noun: words::noun(kind),
            meaning: words::meaning(kind),
            time_s: *offset_s,
            frequency_hz: signal.detection_frequency_hz,
            source_hz: None,
            details: details.join(", ").trim_end_matches(", ").into(),
            // The chance of a signal under its threshold is not worked out. Noise gives many.
            significance: if *reportable { significance } else { significance.min(0.0) },
            waterfall: None,
            profile: match &signal.detail {
                Detail::Gaussian { profile, .. } | Detail::Pulse { profile, .. } => {
                    profile.iter().map(|&value| f32::from(value) / 255.0).collect()
                }
                _ => Vec::new(),
            },
        }
    }
}

impl View for UnitView {
    /// The best signals are SETI@home's: one of each kind, whether or not it passes its threshold.
    fn summary(&self) -> Summary {
        let tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut best =
            Vec::from_iter(tally.best.0.iter().flatten().map(|best| self.sighting(best)));
        best.sort_by(|a, b| b.significance.total_cmp(&a.significance));
        Summary { best, ..self.counts(&tally) }
    }

    fn in_hand(&self) -> (usize, usize) {
        (0, 1)
    }

    fn waterfall(&self, _: usize) -> Result<Waterfall> {
        let unit = WorkUnit::open(&self.path)?;
        let bin_hz = self.header.sample_rate_hz / COLUMNS as f64;
        let cut = Cut { bin_hz, bins: COLUMNS, rows: ROWS, ..whole_band(&self.header) };
        Ok(cut.of_samples(&rectangle(&self.header), &[unit.samples()]))
    }
}
