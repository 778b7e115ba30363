//! What the tests of the whole program share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path in the third-party test data, which is not part of the repository.
///
/// Without `WATERHOLE_TEST_DATA` this says that the test is skipped, and gives `None`.
pub fn third_party(path: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("WATERHOLE_TEST_DATA") else {
        skip(&format!("{path}: set WATERHOLE_TEST_DATA to the folder of third-party test data"));
        return None;
    };
    let path = Path::new(&folder).join(path);
    assert!(path.exists(), "{} is missing", path.display());
    Some(path)
}

/// Says, past the harness's capture, why a test does not run. With `WATERHOLE_NO_SKIP`, fails.
pub fn skip(reason: &str) {
    use std::io::Write;
    assert!(std::env::var_os("WATERHOLE_NO_SKIP").is_none(), "may not skip {reason}");
    _ = writeln!(std::io::stderr(), "skipped {reason}");
}

/// The program, ready for arguments.
pub fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_waterhole"))
}

/// What a run of the program printed, and its exit code.
#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Runs the program to its end.
pub fn waterhole(arguments: &[&dyn AsRef<OsStr>]) -> Outcome {
    program().args(arguments).output().unwrap().into()
}
