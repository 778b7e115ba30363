//! The file formats. Each reader finds where the samples lie, and what the headers say of them.

mod array;
mod auxi;
mod bare;
mod bytes;
mod cards;
mod claims;
mod contents;
mod dada;
mod foreign;
mod guppi;
mod hdf5;
mod ifs;
mod in_memory;
mod interleaving;
mod kiwi;
mod name;
mod presto;
mod probe;
mod psrfits;
mod sdriq;
mod sigmf;
mod sign;
mod sigproc;
mod spectra;
mod time;
mod timeline;
mod wav;

use std::path::Path;

pub use claims::{Claims, settle};
pub use contents::Contents;
pub use in_memory::{Columns, InMemory, read as read_array};
pub use name::claims_in_name;

use super::{BareFormat, Hints, unreadable, unusable};
use crate::error::Result;
use bytes::{head, suffix};
use interleaving::Interleaving;

/// So much of a file tells its format. It holds three frames of VDIF.
const HEAD_BYTES: u64 = 1 << 17;

/// Fills `contents` from a file. After an error, they still have the warnings that led up to it.
pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    contents.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    contents.files = vec![path.to_owned()];
    let container = Container::of(path, hints.format)?;
    match container {
        Container::Bare(format) => bare::read(path, format, hints, contents)?,
        Container::Dada => dada::read(path, hints, contents)?,
        Container::Guppi => guppi::read(path, hints, contents)?,
        Container::Hdf5 => hdf5::read(path, hints, contents)?,
        Container::Presto => presto::read(path, hints, contents)?,
        Container::Psrfits => psrfits::read(path, hints, contents)?,
        Container::Sdriq => sdriq::read(path, hints, contents)?,
        Container::Sigmf => sigmf::read(path, hints, contents)?,
        Container::Sigproc => sigproc::read(path, hints, contents)?,
        Container::Wav => wav::read(path, hints, contents)?,
    }
    let is_bare = matches!(container, Container::Bare(_));
    if hints.format.is_some() && !is_bare {
        contents
            .warnings
            .push(format!("--format is not used: the header says {}", contents.format));
    }
    if hints.verify && container != Container::Sigmf {
        contents.warnings.push("--verify checks nothing: only SigMF holds a checksum".into());
    }
    probe::examine(contents, is_bare && hints.format.is_some())
}

#[derive(Clone, Copy, PartialEq)]
enum Container {
    Bare(BareFormat),
    Dada,
    Guppi,
    Hdf5,
    Presto,
    Psrfits,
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
            "inf" => Ok(Self::Presto),
            _ if wav::begins(&head) => Ok(Self::Wav),
            _ if sigproc::begins(&head) => Ok(Self::Sigproc),
            _ if hdf5::begins(&head) => Ok(Self::Hdf5),
            _ if psrfits::begins(&head) => Ok(Self::Psrfits),
            _ if head.get(..cards::CARD_BYTES as usize).is_some_and(cards::is_card) => {
                Ok(Self::Guppi)
            }
            _ if sdriq::begins(&head) => Ok(Self::Sdriq),
            _ if dada::begins(&head[..head.len().min(dada::USUAL_HEADER_BYTES as usize)]) => {
                Ok(Self::Dada)
            }
            // `.dat` is also a common suffix of bare I/Q.
            "dat" if format.is_none() && presto::has_inf(path) => Ok(Self::Presto),
            "sdriq" => Ok(Self::Sdriq),
            "dada" => Ok(Self::Dada),
            "fil" | "tim" => lacks("a SIGPROC filterbank: it does not begin with HEADER_START"),
            "h5" | "hdf5" => lacks("an HDF5 filterbank: it lacks HDF5's signature"),
            "fits" | "sf" => lacks("PSRFITS: it does not begin with FITS's SIMPLE card"),
            "dat" if format.is_none() => Err(unusable(
                "the file has no header that is known: if it is PRESTO's time series, put its .inf \
                 beside it, and if it is bare I/Q, set --format to cu8, cs8, cs16 or cf32",
            )),
            _ => format.or_else(|| bare::format_in_name(path)).map(Self::Bare).ok_or_else(|| {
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
