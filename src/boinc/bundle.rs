//! The two files of a survey's job: pieces on the way out, and their hits on the way back.
//!
//! Both are tar files. The first entry is the manifest, which is the same in both. One entry follows
//! for each piece, in the manifest's order. Both may come from a stranger.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::survey::{
    Hits, MOST_HITS_BYTES, MOST_PIECE_BYTES, Pass, Piece, Search, first_search_in, parse_versioned,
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
                None => runs.push(PassPieces { pass: pass.clone(), subbands: vec![subband] }),
            }
        }
        Self { format_version: FORMAT_VERSION, runs }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let manifest: Self = parse_versioned(json, FORMAT_VERSION)?;
        let is_valid = |PassPieces { pass, subbands }: &PassPieces<S>| {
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

    /// How the name of a job of these pieces starts. The number of the attempt follows.
    pub fn job_stem(&self) -> String {
        let names: String =
            self.pieces().map(|(pass, subband)| pass.piece_name(subband) + " ").collect();
        let digest: String =
            Sha256::digest(names)[..10].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{JOB_PREFIX}{digest}-")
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
