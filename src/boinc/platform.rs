//! The systems that the app runs on, under BOINC's names and under ours.

use std::env::consts::{ARCH, OS};
use std::fmt;

use crate::error::{ErrorKind, Result};

/// A processor and an operating system. It displays as BOINC's name for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    name: &'static str,
    /// Rust's name for the processor.
    pub arch: &'static str,
    /// Rust's name for the operating system.
    pub os: &'static str,
}

impl Platform {
    /// Every platform that there is code for.
    pub const ALL: [Self; 5] = [
        Self { name: "x86_64-pc-linux-gnu", arch: "x86_64", os: "linux" },
        Self { name: "aarch64-unknown-linux-gnu", arch: "aarch64", os: "linux" },
        Self { name: "windows_x86_64", arch: "x86_64", os: "windows" },
        Self { name: "x86_64-apple-darwin", arch: "x86_64", os: "macos" },
        Self { name: "arm64-apple-darwin", arch: "aarch64", os: "macos" },
    ];

    /// The platform of this build.
    pub fn own() -> Result<Self> {
        let own = Self::ALL.into_iter().find(|platform| platform.arch == ARCH && platform.os == OS);
        own.ok_or_else(|| ErrorKind::Input.because(format!("no BOINC platform for {OS} on {ARCH}")))
    }

    /// How the name of a program ends.
    pub fn program_suffix(self) -> &'static str {
        if self.os == "windows" { ".exe" } else { "" }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
