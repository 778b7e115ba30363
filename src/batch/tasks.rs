//! From the paths that a user gives to a list of units, each with a result file of its own.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, is_separator};

use super::folder::{Content, name_of, results_in};
use crate::error::{ErrorKind, Result};
use crate::files;

/// One unit to analyse.
#[derive(Debug)]
pub struct Task {
    /// The unit's NAME, numbered if another input has it too.
    pub name: OsString,
    /// The work unit.
    pub unit: PathBuf,
    /// Where its result goes.
    pub result: PathBuf,
    /// The result to compare that with, if there is one.
    pub reference: Option<PathBuf>,
}

impl Task {
    /// Where progress is kept until the result is written. A pipe or a device has no such place.
    pub(super) fn checkpoint(&self) -> Option<PathBuf> {
        let beside_result = || files::target_of(&self.result).with_added_extension("checkpoint");
        (!files::is_stream(&self.result)).then(beside_result)
    }
}

/// The files and folders of a run.
#[derive(Clone, Copy, Debug)]
pub struct Paths<'a> {
    /// Units, and folders of them.
    pub inputs: &'a [PathBuf],
    /// The result file of a lone unit, or else a folder. By default, the current folder.
    pub output: Option<&'a Path>,
    /// A folder of results to compare with, or one result for a lone unit.
    pub reference: Option<&'a Path>,
}

impl Paths<'_> {
    /// Whether the input is one file, which is analysed even if its result is there.
    pub fn is_lone_unit(self) -> bool {
        matches!(self.inputs, [input] if !input.is_dir())
    }

    /// The tasks in the order given, with the folder for their results made and tried out.
    pub fn tasks(self) -> Result<Vec<Task>> {
        let units = self.units()?;
        let names = distinct_names(&units);
        let references = self.references(&units)?;
        let task = |((unit, name), reference): ((PathBuf, OsString), _)| Task {
            result: self.result_of(&name),
            name,
            unit,
            reference,
        };
        let tasks: Vec<_> = units.into_iter().zip(names).zip(references).map(task).collect();
        for task in &tasks {
            files::keep_apart(&task.result, task.reference.iter().chain([&task.unit]))?;
        }
        // What a result would replace is judged once its unit has been read.
        files::reserve(tasks.first().map(|task| &task.result), |_, _| true)?;
        Ok(tasks)
    }

    /// Each file once, however often it is given.
    pub fn units(self) -> Result<Vec<PathBuf>> {
        let mut units = Vec::new();
        for input in self.inputs {
            if input.is_dir() {
                units.extend(Content::Unit.files_in(input)?);
            } else {
                units.push(input.clone());
            }
        }
        let mut seen = HashSet::new();
        units.retain(|unit| {
            let real = unit.canonicalize().unwrap_or_else(|_| unit.clone());
            seen.insert((real, name_of(unit).to_owned()))
        });
        Ok(units)
    }

    fn result_of(self, name: &OsStr) -> PathBuf {
        let is_folder =
            |path: &Path| path.is_dir() || path.to_string_lossy().ends_with(is_separator);
        match self.output {
            Some(file) if self.is_lone_unit() && !is_folder(file) => file.to_owned(),
            folder => {
                let file = OsString::from_iter([name, OsStr::new(".result.sah")]);
                folder.unwrap_or(Path::new("")).join(file)
            }
        }
    }

    /// The result to compare each unit's with, if there is one.
    pub fn references(self, units: &[PathBuf]) -> Result<Vec<Option<PathBuf>>> {
        match self.reference {
            None => Ok(vec![None; units.len()]),
            Some(file) if file.is_file() && units.len() == 1 => Ok(vec![Some(file.to_owned())]),
            Some(file) if file.is_file() => {
                let cause = "several units need a folder of references, not a file";
                Err(ErrorKind::Input.because(cause).in_file(file))
            }
            Some(folder) => {
                let results = results_in(folder)?;
                Ok(units.iter().map(|unit| results.get(name_of(unit)).cloned()).collect())
            }
        }
    }
}

/// Units of one NAME become `NAME`, `NAME-2` and so on, in the order of their paths, so that the
/// order of the arguments plays no part. Case is ignored, as some file systems ignore it.
fn distinct_names(units: &[PathBuf]) -> Vec<OsString> {
    let key = |name: &OsStr| name.to_string_lossy().to_lowercase();
    let mut names: Vec<_> = units.iter().map(|unit| name_of(unit).to_owned()).collect();
    let mut taken: HashSet<_> = names.iter().map(|name| key(name)).collect();
    let mut by_path: Vec<_> = units.iter().zip(&mut names).collect();
    by_path.sort_by_cached_key(|(unit, _)| std::path::absolute(unit).ok());
    let mut seen = HashSet::new();
    for (unit, name) in by_path.into_iter().filter(|(_, name)| !seen.insert(key(name))) {
        let numbered = |n: usize| OsString::from_iter([&**name, format!("-{n}").as_ref()]);
        let free = (2..).map(numbered).find(|name| taken.insert(key(name)));
        *name = free.expect("there are more numbers than units");
        tracing::info!("{unit:?} has another input's name, and goes by {name:?}");
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_are_numbered_by_path_around_names_that_are_taken() {
        let units = ["b/x.wu", "a/x.wu.gz", "c/X", "c/x-2.wu", "y.wu"].map(PathBuf::from);
        assert_eq!(distinct_names(&units), ["x-3", "x", "X-4", "x-2", "y"]);
    }
}
