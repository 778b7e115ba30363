#![allow(dead_code, reason = "each target uses one of these")]

use std::fs;
use std::path::{Path, PathBuf};

/// Puts a valid file in a target's corpus, which libFuzzer reads after its `init`.
pub fn seed(target: &str, file: impl AsRef<[u8]>) {
    let name = format!("valid-{}", file.as_ref().len());
    fs::write(corpus(target).join(name), file).unwrap();
}

/// Puts each of the tests' recordings that has this suffix there.
pub fn recordings(target: &str, suffix: &str) {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/recordings/samples");
    for entry in samples.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().extension() == Some(suffix.as_ref()) {
            fs::copy(entry.path(), corpus(target).join(entry.file_name())).unwrap();
        }
    }
}

fn corpus(target: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    folder
}
