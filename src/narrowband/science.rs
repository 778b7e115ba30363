//! The narrowband searches as a science of a survey.

use std::path::{Path, PathBuf};

use super::algorithm::{Algorithm, Narrowband, Piece, Plan};
use super::findings::Findings;
use super::merge::Catalogue;
use super::search::{self, Analysers};
use super::settings::Settings;
use super::{extract, layout, listing, version_1};
use crate::compute::device::{Compute, Device};
use crate::compute::stop::Advanced;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Recording, Slot};
use crate::survey::{Folder, Margins, Progress, Request, Scan, Science, Store};

/// The segments of a stream overlap by this, so that a burst near the end of one is whole in the next.
const OVERLAP_S: f64 = 30.0;

impl Science for Narrowband {
    type Settings = Settings;
    /// Only MultiBeam keeps anything on a device.
    type Engine = Option<Analysers>;
    type Memo = ();
    type Listing<'a> = Catalogue<'a>;

    fn lay_out(
        request: &Request<Settings>,
        recordings: &[Recording],
        scans: Vec<Scan>,
    ) -> Result<Plan> {
        let mut plan = layout::plan(request, recordings, scans)?;
        version_1::keep_layout(&mut plan, recordings, &request.choices, &request.folder.path)?;
        Ok(plan)
    }

    fn migrate(plan: &Plan, recordings: &[Recording], folder: &Folder) -> Result<()> {
        version_1::carry_over(plan, recordings, folder)
    }

    fn reach(plan: &Plan) -> Vec<(&'static str, String)> {
        Vec::from_iter(plan.scope.is_cadence.then(|| listing::target(plan)))
    }

    fn aim(plan: &Plan) -> String {
        listing::aim(plan)
    }

    fn margins(settings: &Settings, _: Span) -> Result<Margins> {
        let misfits = [
            (settings.scope.is_cadence, "--cadence"),
            (settings.scope.injection.is_some(), "--inject"),
        ];
        match misfits.iter().find(|misfit| misfit.0) {
            Some((_, flag)) => Err(ErrorKind::Input
                .because(format_args!("standard input cannot be searched with {flag}"))),
            None => Ok(Margins { before_s: 0.0, after_s: OVERLAP_S, are_searched: true }),
        }
    }

    fn start(compute: &Compute, searches: &[&Self]) -> Result<Option<Analysers>> {
        let has =
            |is_it: fn(&Algorithm) -> bool| searches.iter().any(|search| is_it(&search.algorithm));
        let has_multibeam = has(|algorithm| matches!(algorithm, Algorithm::MultiBeam(_)));
        let analysers = has_multibeam.then(|| Analysers::open(compute)).transpose()?;
        if matches!(compute.device, Device::Gpu(_))
            && has(|algorithm| matches!(algorithm, Algorithm::Tracks(_)))
        {
            crate::tracks::check(compute)?;
        }
        Ok(analysers)
    }

    fn search(
        piece: Piece,
        compute: &Compute,
        engine: &Option<Analysers>,
        advanced: Advanced,
    ) -> Result<Findings> {
        search::search(piece, compute, engine.as_ref(), advanced)
    }

    /// MultiBeam's pace differs a thousandfold between devices.
    fn trial_s(&self, slot: &Slot, _: &Compute, engine: &Option<Analysers>) -> Result<Option<f64>> {
        match (&self.algorithm, engine) {
            (Algorithm::MultiBeam(settings), Some(analysers)) => {
                search::trial_s(settings, slot, analysers).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn merge<'a>(
        plan: &'a Plan,
        store: &'a Store,
        (): &mut (),
        _: &dyn Progress,
    ) -> Result<Catalogue<'a>> {
        Catalogue::new(plan, store)
    }

    fn extract(
        recording: &Recording,
        origin_s: f64,
        wanted: &[(serde_json::Value, PathBuf)],
        scratch: &Path,
    ) -> Result<Vec<Vec<PathBuf>>> {
        extract::write(recording, origin_s, wanted, scratch)
    }
}
