//! The file formats. Each reader finds where the samples lie, and what the headers say of them.

mod auxi;
mod bare;
mod bitshuffle;
mod cards;
mod claims;
mod dada;
mod foreign;
mod guppi;
mod hdf5;
mod interleaving;
mod kiwi;
mod name;
mod probe;
mod sdriq;
mod sigmf;
mod sigproc;
mod spectra;
mod timeline;
mod wav;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

pub use bare::BareFormat;
pub use claims::settle;
pub use name::Clues;

use super::{Filterbank, Hints, Motion, Position, Stream, unreadable, unusable};
use crate::error::Result;
use crate::units::SECONDS_PER_DAY;
use claims::Claims;
use interleaving::Interleaving;

/// The most interleaved channels, or channels of a GUPPI block.
const MOST_CHANNELS: u64 = 1 << 16;
/// So much of a file tells its format. It holds three frames of VDIF.
const HEAD_BYTES: u64 = 1 << 17;

/// What a recording's files say.
#[derive(Debug, Default)]
pub struct Contents {
    pub name: String,
    pub files: Vec<PathBuf>,
    pub format: String,
    pub telescope: String,
    pub target: String,
    pub header: Claims,
    pub position: Option<Position>,
    pub beam_degrees: Option<f64>,
    pub motion: Option<Motion>,
    pub reference_dm: Option<f64>,
    pub barycentric: bool,
    pub streams: Vec<Stream>,
    pub filterbank: Option<Filterbank>,
    pub warnings: Vec<String>,
    pub obstacle: Option<String>,
}

impl Contents {
    /// Fills itself from a file. After an error, it still has the warnings that led up to it.
    pub fn read(&mut self, path: &Path, hints: &Hints) -> Result<()> {
        self.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.files = vec![path.to_owned()];
        let container = Container::of(path, hints.format)?;
        match container {
            Container::Bare(format) => bare::read(path, format, hints, self)?,
            Container::Dada => dada::read(path, hints, self)?,
            Container::Guppi => guppi::read(path, hints, self)?,
            Container::Hdf5 => hdf5::read(path, hints, self)?,
            Container::Sdriq => sdriq::read(path, hints, self)?,
            Container::Sigmf => sigmf::read(path, hints, self)?,
            Container::Sigproc => sigproc::read(path, hints, self)?,
            Container::Wav => wav::read(path, hints, self)?,
        }
        let is_bare = matches!(container, Container::Bare(_));
        if hints.format.is_some() && !is_bare {
            self.warnings.push(format!("--format is not used: the header says {}", self.format));
        }
        if hints.verify && container != Container::Sigmf {
            self.warnings.push("--verify checks nothing: only SigMF holds a checksum".into());
        }
        probe::examine(self, is_bare && hints.format.is_some())
    }

    /// Names the format, with the type of its samples.
    fn describe(&mut self, frames: Interleaving, container: &str) {
        let kind = if frames.complex { "I/Q" } else { "real" };
        self.format = format!("{container}, {} {kind}", frames.encoding);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Container {
    Bare(BareFormat),
    Dada,
    Guppi,
    Hdf5,
    Sdriq,
    Sigmf,
    Sigproc,
    Wav,
}

impl Container {
    /// The content decides before the suffix, since both GUPPI and Gqrx use `.raw`, and before
    /// `--format`, since a header taken for samples gives nonsense.
    fn of(path: &Path, format: Option<BareFormat>) -> Result<Self> {
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(unusable("a recording must be a plain file, not a folder or a pipe"));
        }
        let head = head(path, HEAD_BYTES)?;
        let suffix = suffix(path);
        if head.is_empty() && suffix != "sigmf-meta" {
            return Err(unusable("the file is empty"));
        }
        if let Some(refusal) = foreign::refusal(&head, &suffix) {
            return Err(unusable(refusal));
        }
        let lacks = |what: &str| Err(unusable(format_args!("this is not {what}")));
        match suffix.as_str() {
            "sigmf" | "sigmf-meta" => Ok(Self::Sigmf),
            "sigmf-data" if format.is_none() => Ok(Self::Sigmf),
            _ if wav::begins(&head) => Ok(Self::Wav),
            _ if sigproc::begins(&head) => Ok(Self::Sigproc),
            _ if hdf5::begins(&head) => Ok(Self::Hdf5),
            _ if head.get(..cards::CARD_BYTES as usize).is_some_and(cards::is_card) => {
                Ok(Self::Guppi)
            }
            _ if sdriq::begins(&head) => Ok(Self::Sdriq),
            _ if dada::begins(&head[..head.len().min(dada::USUAL_HEADER_BYTES as usize)]) => {
                Ok(Self::Dada)
            }
            "sdriq" => Ok(Self::Sdriq),
            "dada" => Ok(Self::Dada),
            "fil" | "tim" => lacks("a SIGPROC filterbank: it does not begin with HEADER_START"),
            "h5" | "hdf5" => lacks("an HDF5 filterbank: it lacks HDF5's signature"),
            _ => format.or_else(|| BareFormat::of_name(path)).map(Self::Bare).ok_or_else(|| {
                unusable(
                    "the file has no header that is known, and its name does not tell the type of \
                     its samples: if they are bare I/Q, set --format to cu8, cs8, cs16 or cf32",
                )
            }),
        }
    }
}

/// Whether a file begins as one of the formats that are more than bare samples.
pub fn has_header(path: &Path) -> bool {
    Container::of(path, Some(BareFormat::Cu8)).is_ok_and(|kind| !matches!(kind, Container::Bare(_)))
}

/// The start of a file.
fn head(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes).read_to_end(&mut head));
    read.map_err(unreadable).map(|_| head)
}

/// The number in up to eight bytes.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// A modified Julian date, and some seconds more. They are added one by one to keep their digits.
/// Writers that do not know the date put zero.
fn time_of_mjd(mjd: f64, seconds: &[f64]) -> Option<Timestamp> {
    const UNIX_EPOCH_MJD: f64 = 40_587.0;
    let days = [mjd.trunc() - UNIX_EPOCH_MJD, mjd.fract()].map(|days| days * SECONDS_PER_DAY);
    after_1970(&[&days, seconds].concat()).filter(|_| mjd > 0.0)
}

fn after_1970(seconds: &[f64]) -> Option<Timestamp> {
    let add = |time: Timestamp, &seconds| {
        time.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
    };
    seconds.iter().try_fold(Timestamp::UNIX_EPOCH, add)
}

fn suffix(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
