//! The program of one platform, from its release archive.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use zip::ZipArchive;

use crate::boinc::{Platform, build};
use crate::error::{ErrorKind, Result};
use crate::files;

/// A program, and the platform that it runs on.
pub struct Release {
    pub(super) platform: Platform,
    pub(super) program: Vec<u8>,
}

impl Release {
    /// The running program.
    pub fn own() -> Result<Self> {
        Ok(Self { platform: Platform::own()?, program: build::program()? })
    }

    /// Reads a `.tar.gz` or a `.zip` that `scripts/release.sh` made.
    pub fn open(path: &Path) -> Result<Self> {
        let refuse = |cause: String| ErrorKind::Input.because(cause).in_file(path);
        let file =
            File::open(path).map_err(|cause| ErrorKind::Read.because(cause).in_file(path))?;
        let is_zip = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"));
        let found = if is_zip { Self::in_zip(file) } else { Self::in_tar(file) };
        found
            .map_err(|cause| refuse(format!("not a whole .tar.gz or .zip archive: {cause}")))?
            .ok_or_else(|| refuse("it holds no waterhole-VERSION-PLATFORM/waterhole".into()))
    }

    fn in_tar(file: File) -> io::Result<Option<Self>> {
        let mut archive = tar::Archive::new(GzDecoder::new(file));
        let mut found = None;
        for entry in archive.entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            found = found.or(Self::of_entry(&name, entry)?);
        }
        // The checksum comes last, and is checked only when it is read.
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        Ok(found)
    }

    fn in_zip(file: File) -> io::Result<Option<Self>> {
        let mut archive = ZipArchive::new(file)?;
        let mut found = None;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            found = found.or(Self::of_entry(&name, entry)?);
        }
        Ok(found)
    }

    /// Reads an entry, if it is the program. The name of its folder gives the platform.
    fn of_entry(name: &str, contents: impl Read) -> io::Result<Option<Self>> {
        let holds_it = |platform: &Platform| {
            let Platform { arch, os, .. } = platform;
            name.ends_with(&format!("-{arch}-{os}/waterhole{}", platform.program_suffix()))
        };
        let Some(platform) = Platform::ALL.into_iter().find(holds_it) else { return Ok(None) };
        let mut program = Vec::new();
        let len = contents.take(files::MAX_FILE_BYTES).read_to_end(&mut program)?;
        if len == 0 || len as u64 == files::MAX_FILE_BYTES {
            return Err(io::Error::other("its program is empty or far too long"));
        }
        Ok(Some(Self { platform, program }))
    }
}
