//! This program under BOINC's names: its versions and its file.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{ErrorKind, Result};

/// The protocol that the app speaks. From 7.5 on, the client maps a file and names the GPU.
pub const API_VERSION: &str = "7.20.5";

/// A server that is not told the API version looks for this string in the program.
#[used]
static API_MARK: [u8; 20] = *b"\0API_VERSION_7.20.5\0";

/// The share of a processor that a GPU task is budgeted.
pub const CPUS_BESIDE_GPU: f64 = 0.1;

static HAS_HOST_PROGRAM: AtomicBool = AtomicBool::new(false);

/// Notes that the running program is another, such as Python, which must not be given to BOINC.
pub fn note_host_program() {
    HAS_HOST_PROGRAM.store(true, Ordering::Relaxed);
}

/// The bytes of the running program.
pub fn program() -> Result<Vec<u8>> {
    if HAS_HOST_PROGRAM.load(Ordering::Relaxed) {
        return Err(ErrorKind::Input.because(
            "BOINC needs waterhole as a program of its own, and this one runs inside Python: unpack the \
             release archive for this system, and run the same command with the program in it",
        ));
    }
    let bytes = std::env::current_exe().and_then(std::fs::read);
    bytes.map_err(|cause| ErrorKind::Read.because(cause).about("cannot read this program's file"))
}

/// An app version, as hundredths: 900 displays as 9.00.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version(pub u32);

impl Version {
    /// This release's. It is above every stock app's, since a server sends the highest.
    pub const CURRENT: Self = Self(900);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:02}", self.0 / 100, self.0 % 100)
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let version = text.replace('.', "").parse().map(Self).ok();
        let exact = version.filter(|version| version.0 < 1_000_000 && version.to_string() == text);
        exact.ok_or("a version has two decimals, as in 9.00")
    }
}

/// The name of an app or a job. BOINC puts it in XML, URLs and shell commands, all unescaped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-+".contains(c);
        let fits = text.len() <= 200 && !text.contains("..");
        (fits && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(plain))
            .then(|| Self(text.into()))
            .ok_or(
                "a name in BOINC starts with a letter or a digit, and has up to 200 letters, \
                 digits, '_', '-', '+' and single dots",
            )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_names_the_declared_api_version() {
        assert_eq!(API_MARK, format!("\0API_VERSION_{API_VERSION}\0").as_bytes());
    }

    #[test]
    fn a_version_needs_exactly_two_decimals() {
        assert_eq!("9.07".parse(), Ok(Version(907)));
        assert!(
            ["9", "9.1", "900", "9.001", "-9.00"].iter().all(|v| v.parse::<Version>().is_err())
        );
    }
}
