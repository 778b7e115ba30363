//! One episode of a survey's task: from a bundle of pieces to a bundle of their hits.
//!
//! The slot is a search folder. A piece's hits are saved as soon as they are found, and those files
//! are the checkpoint.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::gauge::NEARLY_DONE;
use super::graphics::{self, SurveyView, View};
use super::summary::Summary;
use super::{Control, Placement, slot};
use crate::boinc::bundle::{self, Manifest};
use crate::compute::device::Compute;
use crate::error::{Error, Result};
use crate::files;
use crate::survey::{Folder, Pass, Science, Searcher};

/// The folder in the slot that holds the finished pieces' hits.
const FINISHED: &str = "finished_pieces";

/// The slot's bundle, ready to search.
pub struct SurveyTask<S: Science> {
    /// The pieces.
    manifest: Manifest<S>,
    /// The open device.
    pub searcher: Searcher<S>,
    /// The names of the pieces that earlier episodes finished.
    finished: HashSet<String>,
    view: Arc<SurveyView<S>>,
    bundle: PathBuf,
    result: PathBuf,
}

impl<S: Science> SurveyTask<S> {
    /// Reads the manifest and the checkpoint, and opens the device. Damaged hits are searched again.
    pub fn open(placement: &Placement) -> Result<Self> {
        let bundle = slot::input();
        let manifest = bundle::read_manifest::<S>(bundle::open(&bundle)?)?;
        let result = slot::resolve(slot::RESULT);
        files::make_way(&result)?;

        let start_up = |compute: &Compute| {
            Searcher::new(compute, manifest.pieces().map(|(pass, _)| &pass.search))
        };
        let searcher = placement.open(|options| Compute::choose(options, start_up))?;
        let folder = Folder::new(FINISHED);
        let view = Arc::new(SurveyView::new(bundle.clone(), &manifest));
        let mut finished = HashSet::new();
        for (pass, subband) in manifest.pieces() {
            if let Ok(hits) = folder.load(pass, subband) {
                view.add(pass, &hits.findings);
                finished.insert(pass.piece_name(subband));
            }
        }
        Ok(Self { manifest, searcher, finished, view, bundle, result })
    }

    /// The share of the work that the checkpoint holds, if there is one.
    pub fn resumed_at(&self) -> Option<f64> {
        let finished = self.manifest.pieces().filter(|&(pass, subband)| self.has(pass, subband));
        let cost_s = finished.map(|(pass, _)| pass.cost().core_s).reduce(|sum, cost| sum + cost);
        cost_s.map(|cost_s| cost_s / self.manifest.cost_s())
    }

    /// Searches the remaining pieces and writes the result.
    pub fn run(self, control: &Arc<Control>) -> Result<Summary> {
        graphics::show(control, self.view.clone(), self.searcher.to_string());
        let folder = Folder::new(FINISHED);
        let report = |fraction: f64| {
            control.set_fraction(fraction.min(NEARLY_DONE));
            if control.proceed() { Ok(()) } else { Err(Error::stopped()) }
        };
        let mut done = self.resumed_at().unwrap_or(0.0);
        let wanted = |pass: &Pass<S>, subband| !self.has(pass, subband);
        bundle::read_pieces(bundle::open(&self.bundle)?, wanted, |piece| {
            let pass = piece.pass.clone();
            let subband = piece.subband;
            let is_this =
                |(other, place): (&Pass<S>, isize)| other.id == pass.id && place == subband;
            self.view.begin(self.manifest.pieces().position(is_this).unwrap_or(0));
            report(done)?;
            let share = pass.cost().core_s / self.manifest.cost_s();
            let hits = self.searcher.search(piece, &|part| report(done + part * share))?;
            self.view.add(&pass, &hits.findings);
            let _whole = control.hold();
            folder.save(&pass, subband, &hits)?;
            control.note_checkpoint();
            done += share;
            Ok(())
        })?;
        drop(self.searcher);

        let _whole = control.hold();
        files::write_with(&self.result, |file| {
            self.manifest
                .write_bundle(file, |pass, subband| Ok(folder.load(pass, subband)?.to_bytes()))
        })?;
        // A client whose quit crosses the finish starts the task again, and empties the slot itself.
        if !control.has_client() {
            _ = fs::remove_dir_all(FINISHED);
        }
        control.set_fraction(1.0);
        Ok(self.view.summary())
    }

    fn has(&self, pass: &Pass<S>, subband: isize) -> bool {
        self.finished.contains(&pass.piece_name(subband))
    }
}
