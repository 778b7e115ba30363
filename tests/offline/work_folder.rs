//! A scratch folder to run the program in, and the small unit that most tests start from.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::common::{self, Outcome};

pub struct WorkFolder(tempfile::TempDir);

impl WorkFolder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A work folder with `small.wu` and `small.result.sah`.
    pub fn with_result() -> Self {
        let work_folder = Self::new();
        work_folder.put("small.wu", small_unit());
        work_folder.ok("run small.wu");
        work_folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, hidden ones too, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|e| e.unwrap().file_name().display().to_string()));
        names.sort();
        names
    }

    /// The program in this folder, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = common::program();
        command.current_dir(self.0.path()).args(shlex::split(line).unwrap());
        command
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Outcome {
        let outcome = Outcome::from(self.command(line).output().unwrap());
        assert_eq!(outcome.code, Some(code), "{line}\n{}{}", outcome.stdout, outcome.stderr);
        outcome
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Outcome {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn json(&self, code: i32, line: &str) -> Value {
        serde_json::from_str(&self.exits(code, &format!("{line} --json")).stdout).unwrap()
    }
}

/// A unit that takes milliseconds, with signals of every kind.
pub fn small_unit() -> String {
    String::from_utf8(waterhole::fuzzing::small_unit()).unwrap()
}

/// A file with the text of the first `field` replaced.
#[track_caller]
pub fn with_field(file: &str, field: &str, text: &str) -> String {
    let (before, rest) = file.split_once(&format!("<{field}>")).unwrap();
    let (_, after) = rest.split_once(&format!("</{field}>")).unwrap();
    format!("{before}<{field}>{text}</{field}>{after}")
}

pub fn gzip(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// One field of each object in a JSON list.
pub fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
