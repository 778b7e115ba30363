//! The file formats. Each reader finds where the samples lie, and what the headers say of them.

mod bare;
mod bitshuffle;
mod cards;
mod guppi;
mod hdf5;
mod name;
mod sigmf;
mod sigproc;
mod spectra;
mod wav;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use bare::BareFormat;
pub use name::Clues;

use super::encoding::{Encoding, Lane};
use super::stream::Extent;
use super::{Filterbank, Hints, Motion, Position, Samples, Stream, unreadable, unusable};
use crate::error::Result;
use crate::units::SECONDS_PER_DAY;

/// The most interleaved channels, or channels of a GUPPI block.
const MOST_CHANNELS: u64 = 1 << 16;

/// What a recording's files say.
#[derive(Debug, Default)]
pub struct Contents {
    pub name: String,
    pub files: Vec<PathBuf>,
    pub format: String,
    pub telescope: String,
    pub target: String,
    pub sample_rate_hz: Option<f64>,
    pub center_hz: Option<f64>,
    pub start: Option<Timestamp>,
    pub position: Option<Position>,
    pub beam_degrees: Option<f64>,
    pub motion: Option<Motion>,
    pub streams: Vec<Stream>,
    pub filterbank: Option<Filterbank>,
    pub warnings: Vec<String>,
    pub obstacle: Option<String>,
}

enum Container {
    Guppi,
    Hdf5,
    Sigmf,
    Sigproc,
    Wav,
    Bare(BareFormat),
}

impl Container {
    /// The content decides before the suffix, since both GUPPI and Gqrx use `.raw`.
    fn of(path: &Path, format: Option<BareFormat>) -> Result<Self> {
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(unusable("a recording must be a plain file, not a folder or a pipe"));
        }
        let head = head(path, cards::CARD_BYTES)?;
        let suffix = suffix(path);
        if head.is_empty() && suffix != "sigmf-meta" {
            Err(unusable("the file is empty"))
        } else if ["gz", "bz2", "xz", "zst", "zip", "7z"].contains(&&*suffix) {
            Err(unusable("the file is compressed: unpack it first"))
        } else if wav::begins(&head) {
            Ok(Self::Wav)
        } else if sigproc::begins(&head) {
            Ok(Self::Sigproc)
        } else if hdf5::begins(&head) {
            Ok(Self::Hdf5)
        } else if ["fil", "tim"].contains(&&*suffix) {
            Err(unusable("this is not a SIGPROC filterbank: it does not begin with HEADER_START"))
        } else if ["h5", "hdf5"].contains(&&*suffix) {
            Err(unusable("this is not an HDF5 filterbank: it lacks HDF5's signature"))
        } else if cards::is_card(&head) {
            Ok(Self::Guppi)
        } else if suffix.starts_with("sigmf") && (format.is_none() || suffix != "sigmf-data") {
            Ok(Self::Sigmf)
        } else {
            format.or_else(|| BareFormat::of_name(path)).map(Self::Bare).ok_or_else(|| {
                unusable(
                    "this is not GUPPI RAW, SigMF or WAV, and its name does not tell the type of \
                     its samples: set --format to cu8, cs8, cs16 or cf32",
                )
            })
        }
    }
}

pub fn read(path: &Path, hints: &Hints) -> Result<Contents> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut contents = Contents { name, files: vec![path.to_owned()], ..Contents::default() };
    match Container::of(path, hints.format)? {
        Container::Guppi => guppi::read(path, hints, &mut contents)?,
        Container::Sigmf => sigmf::read(path, hints, &mut contents)?,
        Container::Hdf5 => hdf5::read(path, hints, &mut contents)?,
        Container::Sigproc => sigproc::read(path, hints, &mut contents)?,
        Container::Wav => wav::read(path, hints, &mut contents)?,
        Container::Bare(format) => bare::read(path, format, hints, &mut contents)?,
    }
    Ok(contents)
}

/// The start of a file.
fn head(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes).read_to_end(&mut head));
    read.map_err(unreadable).map(|_| head)
}

/// A modified Julian date, and some seconds more. They are added one by one to keep their digits.
/// Writers that do not know the date put zero.
fn time_of_mjd(mjd: f64, seconds: &[f64]) -> Option<Timestamp> {
    const UNIX_EPOCH_MJD: f64 = 40_587.0;
    let days = [mjd.trunc() - UNIX_EPOCH_MJD, mjd.fract()].map(|days| days * SECONDS_PER_DAY);
    let add = |time: Timestamp, &seconds| {
        time.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
    };
    days.iter().chain(seconds).try_fold(Timestamp::UNIX_EPOCH, add).filter(|_| mjd > 0.0)
}

fn suffix(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Samples that hold one number, or one pair, from each channel in turn.
#[derive(Clone, Copy)]
struct Interleaving {
    encoding: Encoding,
    channels: u64,
    complex: bool,
}

impl Interleaving {
    /// Takes the `numbers` of one instant as the user says, or else as the file does.
    fn new(
        encoding: Encoding,
        numbers: u64,
        complex: bool,
        hints: &Hints,
        contents: &mut Contents,
    ) -> Result<Self> {
        if !(1..=MOST_CHANNELS).contains(&numbers) {
            return Err(unusable(format_args!("the header gives {numbers} channels")));
        }
        let paired = numbers.is_multiple_of(2);
        let complex = paired && hints.samples.map_or(complex, |samples| samples == Samples::Iq);
        if !complex && hints.samples != Some(Samples::Real) {
            let or_pairs = ", or --samples iq if each pair of channels is I and Q";
            contents.obstacle = Some(format!(
                "the samples are real, not I/Q: set --samples real to take them as voltages{}",
                if paired { or_pairs } else { "" }
            ));
        }
        Ok(Self { encoding, channels: numbers / (1 + u64::from(complex)), complex })
    }

    fn frame_bytes(self) -> u64 {
        self.channels * (1 + u64::from(self.complex)) * self.encoding.bits() / 8
    }

    /// The format's name with the type of its samples.
    fn describe(self, container: &str) -> String {
        format!("{container}, {} {}", self.encoding, if self.complex { "I/Q" } else { "real" })
    }

    /// Each channel's stream through some pieces of a file, given as offset and length.
    fn streams(self, file: &Path, pieces: &[(u64, u64)]) -> impl Iterator<Item = Stream> + use<> {
        let (file, mut next) = (Arc::<Path>::from(file), 0);
        let extent = |&(offset, bytes): &(u64, u64)| {
            let (first, samples) = (next, bytes / self.frame_bytes());
            next += samples;
            Extent { file: Arc::clone(&file), offset, bytes, first, samples }
        };
        let extents: Arc<[Extent]> = pieces.iter().map(extent).collect();
        (0..self.channels).map(move |channel| {
            let lane = Lane::interleaved(channel, self.channels, self.complex);
            let mut stream = Stream::new(self.encoding, lane, Arc::clone(&extents));
            stream.channel = channel as usize;
            stream
        })
    }

    fn warn_of_part_sample(self, bytes: u64, contents: &mut Contents) {
        if !bytes.is_multiple_of(self.frame_bytes()) {
            contents.warnings.push("the file ends inside a sample, and is used up to there".into());
        }
    }
}
