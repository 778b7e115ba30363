//! The search for dispersed pulses as a science of a survey.

use std::path::{Path, PathBuf};

use super::catalogue::PulseCatalogue;
use super::listing::AIM;
use super::reduce::Memo;
use super::search::{Findings, Plan, Pulses};
use super::segment::Segment;
use super::settings::Settings;
use super::{extract, reach, reduce};
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::compute::stop::Advanced;
use crate::dispersed;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Recording, explained};
use crate::survey::{Folder, Margins, Piece, Progress, Request, Scan, Science, Shard, Store};

impl Science for Pulses {
    type Settings = Settings;
    type Engine = ();
    type Memo = Memo;
    type Listing<'a> = PulseCatalogue<'a>;

    fn lay_out(
        request: &Request<Settings>,
        recordings: &[Recording],
        scans: Vec<Scan>,
    ) -> Result<Plan> {
        let Request { settings, choices, .. } = request;
        let mut plan = Plan::new(settings.scope.clone(), scans, choices);
        for (scan, recording) in recordings.iter().enumerate() {
            settings.add_to(&mut plan, scan, recording, choices).map_err(|error| {
                explained(error.in_file(&recording.path), &recording.observation.warnings)
            })?;
        }
        if let Some(target) = &settings.scope.known_pulsar {
            let segments = Vec::from_iter(Segment::all_of(&plan));
            for segments in segments.chunk_by(|a, b| a.scan() == b.scan()) {
                let (scan, times_s) = (segments[0].scan(), Segment::times_of(segments));
                target
                    .check(recordings, scan, times_s)
                    .map_err(|error| error.in_file(&recordings[scan].path))?;
            }
        }
        Ok(plan)
    }

    fn reach(plan: &Plan) -> Vec<(&'static str, String)> {
        reach::reach(plan).unwrap_or_default()
    }

    fn aim(_: &Plan) -> String {
        AIM.into()
    }

    /// A segment must hold the whole sweep of each pulse that starts in its own time.
    fn margins(settings: &Settings, band_hz: Span) -> Result<Margins> {
        let refuse = |cause| Err(ErrorKind::Input.because(cause));
        if settings.injection.is_some() {
            return refuse("standard input cannot be searched with --inject");
        }
        if band_hz.low <= 0.0 {
            return refuse(
                "dispersion depends on the sky frequency: set --center-frequency, above half the sample rate",
            );
        }
        let dispersed::Settings { dm, max_width_s, .. } = settings.search;
        let sweep_s = |dm: f64| dm.max(0.0) * dispersed::lag(band_hz.low, band_hz.high);
        // Room for the widest boxcar and the noise around it, and a second for the filters' ringing.
        let slack_s = 1.0 + 16.0 * max_width_s;
        Ok(Margins {
            before_s: sweep_s(-dm.low) + slack_s,
            after_s: sweep_s(dm.high) + slack_s,
            are_searched: false,
        })
    }

    fn start(compute: &Compute, _: &[&Self]) -> Result<()> {
        if matches!(compute.device, Device::Gpu(_)) { dispersed::check(compute) } else { Ok(()) }
    }

    fn search(piece: Piece<Self>, compute: &Compute, (): &(), _: Advanced) -> Result<Findings> {
        let (seed, Piece { pass, data, .. }) = (piece.seed(0), piece);
        Ok(Findings { pulses: pass.search.pulses().search(&pass.slot, data, seed, compute)? })
    }

    fn merge<'a>(
        plan: &'a Plan,
        store: &'a Store,
        memo: &mut Memo,
        progress: &dyn Progress,
    ) -> Result<PulseCatalogue<'a>> {
        PulseCatalogue::new(plan, store, memo, progress)
    }

    /// The longest segment sets the pace of all.
    fn merge_s(plan: &Plan) -> Result<f64> {
        let Some(longest) = Segment::all_of(plan).max_by_key(|segment| segment.samples()) else {
            return Ok(0.0);
        };
        let pace = longest.plan()?.folding_pace(longest.samples(), Tier::chosen()?);
        Segment::all_of(plan)
            .map(|segment| Ok(pace * segment.plan()?.folding_s(segment.samples())))
            .sum()
    }

    fn share_merge(
        plan: &Plan,
        store: &Store,
        shard: Shard,
        folder: &Folder,
        progress: &dyn Progress,
    ) -> Result<()> {
        reduce::share(plan, store, shard, folder, progress)
    }

    fn extract(
        recording: &Recording,
        origin_s: f64,
        wanted: &[(serde_json::Value, PathBuf)],
        scratch: &Path,
    ) -> Result<Vec<Vec<PathBuf>>> {
        let write = |(candidate, name): &(_, PathBuf)| {
            extract::write(recording, origin_s, candidate, name, scratch)
        };
        wanted.iter().map(write).collect()
    }
}
