//! `waterhole validate`

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::table::Table;
use super::{Status, output};
use crate::batch::{name_of, results_in};
use crate::error::{ErrorKind, Result};
use crate::sah::result::ResultFile;
use crate::sah::validate::{Comparison, Verdict, q_text};
use crate::text::{counted, printable};

/// Compare two results, or two folders of them; exit 0 only if all are strongly similar
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole validate drift-scan.result.sah validation/drift-scan.result.sah
  waterhole validate results/ validation/")]
pub struct Validate {
    /// R1: the result to check, or a folder of them
    result: PathBuf,
    /// R2: the result to check it against, or a folder with one of the same NAME
    reference: PathBuf,
    /// Show the table of matches even for close results
    #[arg(long)]
    table: bool,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

/// The two results of one NAME, and how they compare.
#[derive(Default, Serialize)]
struct Row {
    name: String,
    result: Option<String>,
    reference: Option<String>,
    error: Option<String>,
    verdict: Option<Verdict>,
    q: Option<f64>,
    worst_field: Option<&'static str>,
    unmatched: Vec<Value>,
}

type Couple = (OsString, [Option<PathBuf>; 2]);

impl Validate {
    pub(super) fn run(self) -> Result<Status> {
        let of_folders = self.result.is_dir() && self.reference.is_dir();
        let couples = if of_folders { self.by_name()? } else { vec![self.lone_couple()?] };
        let rows: Vec<_> = couples.iter().map(|couple| self.row(couple, of_folders)).collect();
        if self.json {
            output::json(&serde_json::json!({ "comparisons": rows }));
        } else if of_folders {
            let strong = rows.iter().filter(|row| row.status() == Status::Success).count();
            let headings = ["Unit", "Verdict", ">Q", "Worst field"];
            output::say(Table::new(&headings, rows.iter().map(Row::cells)));
            output::say(format_args!(
                "\nStrongly similar: {strong} of {}.",
                counted(rows.len(), "unit")
            ));
        }
        Ok(rows.iter().map(Row::status).max().unwrap_or(Status::Success))
    }

    fn by_name(&self) -> Result<Vec<Couple>> {
        let sides = [results_in(&self.result)?, results_in(&self.reference)?];
        let names: BTreeSet<_> = sides.iter().flat_map(|side| side.keys()).collect();
        let couple =
            |name: &OsString| (name.clone(), sides.each_ref().map(|side| side.get(name).cloned()));
        Ok(names.into_iter().map(couple).collect())
    }

    /// Two files, or a file and its namesake in a folder.
    fn lone_couple(&self) -> Result<Couple> {
        let name = name_of(if self.result.is_dir() { &self.reference } else { &self.result });
        let file = |path: &Path| {
            if !path.is_dir() {
                return Ok(path.to_owned());
            }
            let missing = ErrorKind::Input.because(format_args!("it has no result named {name:?}"));
            results_in(path)?.remove(name).ok_or(missing.in_file(path))
        };
        Ok((name.to_owned(), [Some(file(&self.result)?), Some(file(&self.reference)?)]))
    }

    fn row(&self, (name, paths): &Couple, of_folders: bool) -> Row {
        let [result, reference] =
            paths.each_ref().map(|path| Some(path.as_ref()?.display().to_string()));
        let row = Row { name: name.display().to_string(), result, reference, ..Row::default() };
        let [Some(result), Some(reference)] = paths else { return row };
        let (result, reference) = match open(result).and_then(|first| Ok((first, open(reference)?)))
        {
            Ok(files) => files,
            Err(error) => {
                output::error(&error);
                return Row { error: Some(error.to_string()), ..row };
            }
        };
        let comparison = Comparison::new(&result, &reference);
        let (verdict, mismatches) = (comparison.verdict(), comparison.mismatches());
        let reasons: String = mismatches.iter().map(|mismatch| format!("{mismatch}\n")).collect();
        let report = if self.table { format!("{comparison:#}") } else { comparison.to_string() };
        match (self.json, of_folders) {
            (false, false) => output::say(format_args!("{reasons}{report}")),
            (false, true) if self.table || verdict != Verdict::StronglySimilar => {
                output::say(format_args!("== {}\n{reasons}{report}\n", printable(&row.name)));
            }
            _ => {}
        }
        Row {
            verdict: Some(verdict),
            q: comparison.q(),
            worst_field: comparison.worst_field().filter(|_| comparison.q() != Some(100.0)),
            unmatched: mismatches.iter().map(|mismatch| serde_json::json!(mismatch)).collect(),
            ..row
        }
    }
}

/// Validators do not ask whether a file is whole, but someone who reads a verdict would.
fn open(path: &Path) -> Result<ResultFile> {
    let result = ResultFile::open(path)?;
    if result.is_cut_off() {
        let path = printable(&path.to_string_lossy());
        output::note(format_args!(
            "warning: {path} is cut off: it has no </result>, and is no overflow"
        ));
    }
    Ok(result)
}

impl Row {
    fn status(&self) -> Status {
        match self.error {
            Some(_) => Status::BadInput,
            None => Status::of_check(self.verdict == Some(Verdict::StronglySimilar)),
        }
    }

    fn cells(&self) -> Vec<String> {
        let verdict = match self {
            Self { verdict: Some(verdict), .. } => verdict.to_string(),
            Self { result: None, .. } => "no result".into(),
            Self { reference: None, .. } => "no reference".into(),
            _ => "unreadable".into(),
        };
        let q = self.q.map_or("-".into(), q_text);
        vec![self.name.clone(), verdict, q, self.worst_field.unwrap_or("-").into()]
    }
}
