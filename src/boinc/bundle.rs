//! The two files of a survey's job: pieces on the way out, and their hits on the way back.
//!
//! Both are tar files. The first entry is the manifest, which is the same in both. One entry follows
//! for each piece, in the manifest's order. Both come from another computer, and are checked as
//! they are read.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::recording::{Observation, Origin};
use crate::survey::{
    Hits, MOST_HITS_BYTES, MOST_PIECE_BYTES, Pass, Piece, PieceIndex, Plan, Search,
    first_search_in, parse_versioned,
};

const FORMAT_VERSION: u32 = 1;
/// A tar file starts with the name of its first entry, so this also tells a bundle from other files.
const MANIFEST: &str = "waterhole-job.json";
const MANIFEST_BYTES: u64 = 16 << 20;

/// How the name of every survey's job starts.
pub const JOB_PREFIX: &str = "waterhole-survey-";
/// The most pieces in one job.
pub const MOST_PIECES: usize = 1000;
/// The longest bundle of hits.
pub const HITS_BYTES: u64 = 128 << 20;
/// The most that its entries may unpack to together, which bounds the time that a hook takes.
const UNPACKED_HITS_BYTES: u64 = 4 * HITS_BYTES;

/// Whether a file starts as a bundle does, gzipped or not.
pub fn is_bundle(path: &Path) -> bool {
    files::head(path).is_ok_and(|head| head.starts_with(MANIFEST.as_bytes()))
}

/// The name of the first search in a bundle, gzipped or not, which tells its science. It is empty if
/// the bundle names none, and reading the bundle then says what is wrong with it.
pub fn search_name(path: &Path) -> String {
    let manifest = || {
        let mut archive = tar::Archive::new(files::open_unpacked(path).ok()?);
        Entries::of(&mut archive).ok()?.next(MANIFEST, MANIFEST_BYTES).ok()
    };
    first_search_in(&manifest().unwrap_or_default())
}

/// The pieces of one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest<S> {
    format_version: u32,
    runs: Vec<PassPieces<S>>,
}

/// Some pieces of one pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct PassPieces<S> {
    pass: Pass<S>,
    subbands: Vec<isize>,
    /// Early manifests have none.
    #[serde(default)]
    observed: Observed,
}

/// What a volunteer is told of a recording. Each field may be empty, and none has a part in the hits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// The target's name, or else the recording's.
    pub target: String,
    /// The telescope's name.
    pub telescope: String,
    /// The time of the recording's first sample.
    pub date: String,
}

impl From<&Observation> for Observed {
    fn from(Observation { name, target, telescope, start_time, .. }: &Observation) -> Self {
        let date = start_time.value.strftime("%Y-%m-%d %H:%M:%S UTC");
        Self {
            target: if target.is_empty() { name } else { target }.clone(),
            telescope: telescope.clone(),
            date: if start_time.origin == Origin::Assumed {
                String::new()
            } else {
                date.to_string()
            },
        }
    }
}

impl<S: Search> Manifest<S> {
    pub fn new<'a>(pieces: impl IntoIterator<Item = (&'a Pass<S>, isize)>) -> Self
    where
        S: 'a,
    {
        let mut runs: Vec<PassPieces<S>> = Vec::new();
        for (pass, subband) in pieces {
            match runs.last_mut().filter(|run| run.pass == *pass) {
                Some(run) => run.subbands.push(subband),
                None => runs.push(PassPieces {
                    pass: pass.clone(),
                    subbands: vec![subband],
                    observed: Observed::default(),
                }),
            }
        }
        Self { format_version: FORMAT_VERSION, runs }
    }

    /// Some pieces of a plan, with what it knows of their recordings.
    pub fn of(plan: &Plan<S>, pieces: &[PieceIndex]) -> Self {
        let mut manifest =
            Self::new(pieces.iter().map(|piece| (&plan.passes[piece.pass], piece.subband)));
        for run in &mut manifest.runs {
            run.observed = (&plan.scans[run.pass.scan].observation).into();
        }
        manifest
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let manifest: Self = parse_versioned(json, FORMAT_VERSION)?;
        let is_valid = |PassPieces { pass, subbands, .. }: &PassPieces<S>| {
            pass.is_valid()
                && !subbands.is_empty()
                && subbands.iter().all(|subband| pass.slot.subbands_in(Span::ALL).contains(subband))
        };
        if !(1..=MOST_PIECES).contains(&manifest.pieces().count())
            || !manifest.runs.iter().all(is_valid)
        {
            return Err(damaged("its pieces cannot be real"));
        }
        Ok(manifest)
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a manifest has no maps")
    }

    /// Each piece's pass and sub-band.
    pub fn pieces(&self) -> impl Iterator<Item = (&Pass<S>, isize)> + Clone {
        self.runs.iter().flat_map(|run| run.subbands.iter().map(|&subband| (&run.pass, subband)))
    }

    /// The nominal seconds of one core that the pieces take.
    pub fn cost_s(&self) -> f64 {
        self.pieces().map(|(pass, _)| pass.cost().core_s).sum()
    }

    /// The recording of each pass.
    pub fn observed(&self) -> impl Iterator<Item = &Observed> {
        self.runs.iter().map(|run| &run.observed)
    }

    /// The frequencies that the pieces answer for, from the lowest to the highest.
    pub fn band_hz(&self) -> Span {
        let bands = self.pieces().map(|(pass, subband)| pass.slot.rectangle(subband).own_hz);
        bands.reduce(Span::join).expect("a job has a piece")
    }

    /// A digest of the pieces' names, which is part of the name of every job of these pieces.
    pub fn digest(&self) -> String {
        let names: String =
            self.pieces().map(|(pass, subband)| pass.piece_name(subband) + " ").collect();
        Sha256::digest(names)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// How the name of a job of these pieces starts. The number of the attempt follows.
    ///
    /// It has no `_`, which is where a server's name for an upload goes on from its job's.
    pub fn job_stem(&self) -> String {
        const MOST_OF_TARGET: usize = 32;
        let target =
            self.runs[0].observed.target.split(|c: char| !c.is_ascii_alphanumeric() && c != '+');
        let target: String =
            target.filter(|word| !word.is_empty()).flat_map(|word| [word, "-"]).collect();
        let target = target[..target.len().min(MOST_OF_TARGET)].trim_end_matches('-');
        let megahertz = self.band_hz().middle() / 1e6;
        format!("{JOB_PREFIX}{target}-{megahertz:.3}MHz-{}-", self.digest())
    }

    /// Writes a bundle, with what `contents` gives for each piece in turn.
    pub fn write_bundle(
        &self,
        file: &mut dyn Write,
        mut contents: impl FnMut(&Pass<S>, isize) -> Result<Vec<u8>>,
    ) -> io::Result<()> {
        let mut tar = tar::Builder::new(file);
        let mut append = |name: &str, bytes: &[u8]| {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            tar.append_data(&mut header, name, bytes)
        };
        append(MANIFEST, &self.to_json())?;
        for (pass, subband) in self.pieces() {
            append(&pass.piece_name(subband), &contents(pass, subband).map_err(io::Error::other)?)?;
        }
        tar.finish()
    }
}

/// Opens the file of a bundle that is not gzipped.
pub fn open(path: &Path) -> Result<impl Read + use<>> {
    let file = File::open(path).map_err(|cause| ErrorKind::Read.because(cause).in_file(path))?;
    Ok(BufReader::new(file))
}

/// Reads a bundle's manifest, and no more.
pub fn read_manifest<S: Search>(file: impl Read) -> Result<Manifest<S>> {
    Entries::of(&mut tar::Archive::new(file))?.manifest()
}

/// Gives `take` each piece of a bundle that is `wanted`, one at a time.
pub fn read_pieces<S: Search>(
    file: impl Read,
    wanted: impl Fn(&Pass<S>, isize) -> bool,
    mut take: impl FnMut(Piece<S>) -> Result<()>,
) -> Result<()> {
    let read = |pass: &Pass<S>, subband, bytes: Vec<u8>| {
        if !wanted(pass, subband) {
            return Ok(());
        }
        let piece = Piece::parse(&bytes)?;
        drop(bytes);
        if piece.pass != *pass || piece.subband != subband {
            return Err(damaged("a piece is not the one that its manifest names"));
        }
        take(piece)
    };
    read_entries(file, MOST_PIECE_BYTES, read).map(drop)
}

/// Reads the piece at this place among a bundle's, and keeps none of those before it in memory.
pub fn read_piece<S: Search>(file: impl Read, index: usize) -> Result<Piece<S>> {
    let mut archive = tar::Archive::new(file);
    let mut entries = Entries::of(&mut archive)?;
    let manifest = entries.manifest::<S>()?;
    let (pass, subband) = manifest.pieces().nth(index).ok_or_else(|| damaged("it is too short"))?;
    entries.0.by_ref().take(index).for_each(drop);
    Piece::parse(&entries.next(&pass.piece_name(subband), MOST_PIECE_BYTES)?)
}

/// Gives `take` the checked hits of each piece of a bundle, one at a time.
pub fn read_hits<S: Search>(
    bundle: &[u8],
    mut take: impl FnMut(&Pass<S>, isize, Hits<S>) -> Result<()>,
) -> Result<Manifest<S>> {
    let mut room = UNPACKED_HITS_BYTES;
    read_entries(bundle, MOST_HITS_BYTES, |pass, subband, bytes| {
        let unpacked = files::gunzip(&bytes, room.min(MOST_HITS_BYTES))?;
        room -= unpacked.map_or(0, |json| json.len() as u64);
        let hits = Hits::parse(&bytes)?;
        hits.check(pass, subband)?;
        take(pass, subband, hits)
    })
}

fn read_entries<S: Search>(
    file: impl Read,
    most_bytes: u64,
    mut take: impl FnMut(&Pass<S>, isize, Vec<u8>) -> Result<()>,
) -> Result<Manifest<S>> {
    let mut archive = tar::Archive::new(file);
    let mut entries = Entries::of(&mut archive)?;
    let manifest = entries.manifest()?;
    for (pass, subband) in manifest.pieces() {
        take(pass, subband, entries.next(&pass.piece_name(subband), most_bytes)?)?;
    }
    Ok(manifest)
}

struct Entries<'a, R: Read>(tar::Entries<'a, R>);

impl<'a, R: Read> Entries<'a, R> {
    /// Raw entries are taken as they lie, so no extension of tar can claim memory.
    fn of(archive: &'a mut tar::Archive<R>) -> Result<Self> {
        Ok(Self(archive.entries().map_err(damaged)?.raw(true)))
    }

    fn manifest<S: Search>(&mut self) -> Result<Manifest<S>> {
        Manifest::parse(&self.next(MANIFEST, MANIFEST_BYTES)?)
    }

    fn next(&mut self, name: &str, most_bytes: u64) -> Result<Vec<u8>> {
        let lacking = || damaged(format_args!("it lacks {name}, or part of it"));
        let mut entry = self.0.next().ok_or_else(lacking)?.map_err(damaged)?;
        if entry.size() > most_bytes {
            return Err(damaged(format_args!("{name} is longer than {} MiB", most_bytes >> 20)));
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(damaged)?;
        if *entry.path_bytes() != *name.as_bytes() || bytes.len() as u64 != entry.size() {
            return Err(lacking());
        }
        Ok(bytes)
    }
}

fn damaged(cause: impl Display) -> Error {
    ErrorKind::Input.because(format_args!("the bundle is damaged: {cause}"))
}
