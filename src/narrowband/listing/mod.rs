//! A narrowband catalogue as a listing.

mod dat;
mod figures;
mod row;
mod summary;
mod tables;
mod words;

pub use summary::aim;

use super::algorithm::{Narrowband, Pass, Plan};
use super::merge::{Candidate, Catalogue};
use crate::report::html::{self, Html};
use crate::survey::Coverage;
use crate::survey::listing::{Export, Listing, Summary, Table};

impl Listing for Catalogue<'_> {
    type Search = Narrowband;
    type Row = Candidate;

    fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    fn rows(&self) -> &[Candidate] {
        &self.candidates
    }

    fn summary(&self) -> Summary {
        summary::summary(self)
    }

    fn card(&self, candidate: &Candidate) -> (String, Vec<Html>) {
        let sentence = format!("At {}.", words::describe(candidate));
        (candidate.kind.title().into(), vec![html::paragraph(&sentence)])
    }

    fn pictures(&self, candidate: &Candidate) -> Vec<Html> {
        figures::of_candidate(candidate, self)
    }

    fn overview(&self, listed: &[&Candidate]) -> Vec<Html> {
        figures::overview(listed)
    }

    fn tables(&self) -> Vec<Table> {
        let events = self.events.as_deref().map(tables::events);
        let recovery = self.injection.as_deref().map(tables::recovery);
        events.into_iter().chain(recovery).chain([tables::left_out(self)]).collect()
    }

    /// turboSETI's tools work on cadences and on filterbanks.
    fn exports(plan: &Plan) -> Vec<Export<Self>> {
        let has_dat = |scan: usize| {
            plan.scope.is_cadence || plan.scans[scan].observation.shape.resolution.is_some()
        };
        let stems = plan.file_stems().into_iter().enumerate().filter(|&(scan, _)| has_dat(scan));
        let export = |(scan, stem)| Export {
            name: format!("{stem}.dat"),
            scan,
            write: dat::write,
            looks_ours: |text| text.starts_with(dat::OPENING),
        };
        stems.map(export).collect()
    }

    fn follow_up(&self) -> &[Pass] {
        &self.probes
    }
}
