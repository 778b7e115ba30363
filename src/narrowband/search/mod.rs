//! From a piece to its findings: plant, clean, search, and draw what was found.

mod analysers;
mod cutouts;
mod mirror;
mod multibeam;
mod period;
mod probe;
mod tracks;
mod transmitters;
mod trial;
mod unit;

pub use analysers::Analysers;
pub use trial::trial_s;

use super::algorithm::{Algorithm, Piece};
use super::findings::Findings;
use super::inject;
use crate::compute::device::Compute;
use crate::compute::reused;
use crate::compute::stop::Advanced;
use crate::error::{ErrorKind, Result};
use crate::recording::Data;

/// Searches a piece, from outside the pool. Only MultiBeam needs `analysers`.
pub fn search(
    mut piece: Piece,
    compute: &Compute,
    analysers: Option<&Analysers>,
    advanced: Advanced,
) -> Result<Findings> {
    let pool = &compute.pool;
    let mut hits = Findings::default();
    let (rectangle, seed) = (piece.rectangle(), piece.seed(0));
    pool.install(|| mirror::replace(&mut piece));
    pool.install(|| inject::plant(&piece.pass.search.planted, rectangle, seed, &mut piece.data));
    let cleaned = pool.install(|| transmitters::take_out(&piece, &mut hits));
    match (&piece.pass.search.algorithm, &piece.data) {
        (Algorithm::Tracks(settings), _) => {
            tracks::search(&piece, cleaned, settings, compute, &mut hits)?;
        }
        (Algorithm::Probe(lines), _) => pool.install(|| probe::probe(&piece, lines, &mut hits)),
        (Algorithm::MultiBeam(settings), Data::Voltages(voltages)) => {
            let quiet = cleaned.as_ref().unwrap_or(voltages);
            let analysers = analysers.expect("the device was opened for this search");
            multibeam::search(&piece, quiet, settings, analysers, advanced, &mut hits)?;
        }
        (Algorithm::MultiBeam(_), _) => {
            return Err(ErrorKind::Input.because("the MultiBeam search needs voltages"));
        }
    }
    pool.install(|| cutouts::draw(&piece, &mut hits));
    if let Data::Voltages(voltages) = piece.data {
        voltages.polarisations.into_iter().for_each(reused::recycle);
    }
    Ok(hits)
}
