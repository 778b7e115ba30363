//! What `run` ends with: one table, for people or as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::batch::{Outcome, Task};
use crate::cli::Status;
use crate::cli::table::Table;
use crate::sah::signal::Kind;
use crate::sah::validate::{Verdict, q_text};
use crate::text::{counted, printable};

#[derive(Serialize)]
pub struct Summary<'a> {
    seconds: f64,
    units: Vec<Row<'a>>,
    #[serde(skip)]
    compared: bool,
}

#[derive(Default, Serialize)]
struct Row<'a> {
    name: String,
    unit: String,
    result: Option<String>,
    status: State,
    error: Option<String>,
    angle_range_degrees: Option<f64>,
    counts: Option<BTreeMap<Kind, usize>>,
    overflowed: Option<bool>,
    backend: Option<&'a str>,
    seconds: Option<f64>,
    verdict: Option<Verdict>,
    q: Option<f64>,
    #[serde(skip)]
    error_status: Option<Status>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Searched,
    Skipped,
    #[default]
    Failed,
}

impl<'a> Summary<'a> {
    pub fn new(tasks: &[Task], outcomes: &'a [Outcome], compared: bool, time: Duration) -> Self {
        let units = tasks.iter().zip(outcomes).map(Row::new).collect();
        Self { seconds: time.as_secs_f64(), units, compared }
    }

    /// The worst that befell any unit. One with no reference has not passed the comparison.
    pub fn status(&self) -> Status {
        let passed = |row: &Row| !self.compared || row.verdict == Some(Verdict::StronglySimilar);
        let status = |row: &Row| row.error_status.unwrap_or(Status::of_check(passed(row)));
        self.units.iter().map(status).max().unwrap_or(Status::Success)
    }

    fn table(&self) -> Table {
        let mut headings = vec!["Unit", ">Angle range"];
        headings.extend([">Spikes", ">Autocorrs", ">Gaussians", ">Pulses", ">Triplets", ">Time"]);
        if self.compared {
            headings.extend(["Verdict", ">Q"]);
        }
        headings.push("");
        Table::new(&headings, self.units.iter().map(|row| row.cells(self.compared)))
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = |state| self.units.iter().filter(|row| row.status == state).count();
        let searched = counted(count(State::Searched), "unit");
        write!(f, "{}\n\nSearched {searched} in {:.2} s", self.table(), self.seconds)?;
        let backends: BTreeSet<_> = self.units.iter().filter_map(|row| row.backend).collect();
        if !backends.is_empty() {
            write!(f, " on {}", Vec::from_iter(backends).join(" and "))?;
        }
        if let skipped @ 1.. = count(State::Skipped) {
            write!(f, "; skipped {skipped} done before (--force redoes them)")?;
        }
        if let failed @ 1.. = count(State::Failed) {
            write!(f, "; {failed} failed")?;
        }
        match &self.units[..] {
            [Row { result: Some(path), .. }] => write!(f, ". Result: {}", printable(path)),
            _ => write!(f, "."),
        }
    }
}

impl<'a> Row<'a> {
    fn new((task, outcome): (&Task, &'a Outcome)) -> Self {
        let error =
            outcome.as_ref().map_or_else(Some, |done| done.standing.as_ref()?.as_ref().err());
        let row = Self {
            name: task.name.display().to_string(),
            unit: task.unit.display().to_string(),
            error: error.map(ToString::to_string),
            error_status: error.map(Status::called_for_by),
            ..Self::default()
        };
        let Ok(done) = outcome else { return row };
        let standing = done.standing.as_ref().and_then(|standing| standing.as_ref().ok());
        Self {
            result: Some(task.result.display().to_string()),
            status: if done.search.is_some() { State::Searched } else { State::Skipped },
            angle_range_degrees: Some(done.angle_range_degrees),
            counts: Some(Kind::ALL.into_iter().zip(done.counts.0).collect()),
            overflowed: Some(done.overflowed),
            backend: done.search.as_ref().map(|(backend, _)| &**backend),
            seconds: done.search.as_ref().map(|(_, time)| time.as_secs_f64()),
            verdict: standing.map(|standing| standing.verdict),
            q: standing.and_then(|standing| standing.q),
            ..row
        }
    }

    fn cells(&self, compared: bool) -> Vec<String> {
        let angle = self.angle_range_degrees.map(|angle| format!("{angle:.4}°"));
        let mut cells = vec![Some(self.name.clone()), angle];
        cells.extend(Kind::ALL.map(|kind| Some(self.counts.as_ref()?[&kind].to_string())));
        cells.push(match self.status {
            State::Searched => self.seconds.map(|seconds| format!("{seconds:.2} s")),
            State::Skipped => Some("skipped".into()),
            State::Failed => Some("failed".into()),
        });
        if compared {
            cells.extend(match self.verdict {
                Some(verdict) => [Some(verdict.to_string()), self.q.map(q_text)],
                None if self.status == State::Failed => [None, None],
                None if self.error.is_some() => [Some("bad reference".into()), None],
                None => [Some("no reference".into()), None],
            });
        }
        cells.push(Some(if self.overflowed == Some(true) { "overflow" } else { "" }.into()));
        cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".into())).collect()
    }
}
