//! A narrowband catalogue as a listing.

mod dat;
mod events;
mod figures;
mod row;
mod summary;
mod tables;
mod words;

pub use events::{stack, target};
pub use summary::aim;

use super::algorithm::{Narrowband, Pass, Plan};
use super::merge::{Candidate, Catalogue};
use crate::report::html::{self, Html};
use crate::survey::Coverage;
use crate::survey::listing::{Cutout, Export, Listing, Summary, Table};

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
        let event = self.events.as_deref().and_then(|all| events::of_candidate(candidate, all));
        (
            candidate.kind.title().into(),
            [html::paragraph(&sentence)].into_iter().chain(event).collect(),
        )
    }

    fn pictures(&self, candidate: &Candidate) -> Vec<Html> {
        figures::of_candidate(candidate, self)
    }

    fn cutout(&self, candidate: &Candidate) -> Option<Cutout> {
        figures::cutout(candidate, self)
    }

    fn overview(&self, listed: &[&Candidate]) -> Vec<Html> {
        figures::overview(listed)
    }

    fn tables(&self) -> Vec<Table> {
        let recovery = |title, cells: &Option<Vec<_>>| {
            cells.as_deref().map(|cells| tables::recovery(title, cells))
        };
        let tables = [
            self.events.as_deref().map(|all| events::table(all, self)),
            recovery("Planted signals that came back", &self.injection),
            recovery("Planted lines that came back as clean events", &self.event_injection),
            Some(tables::left_out(self)),
        ];
        tables.into_iter().flatten().collect()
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
        let events = Export {
            name: "events.csv".into(),
            scan: 0,
            write: events::write_table,
            looks_ours: |_| false,
        };
        plan.scope.is_cadence.then_some(events).into_iter().chain(stems.map(export)).collect()
    }

    fn follow_up(&self) -> &[Pass] {
        &self.probes
    }
}
