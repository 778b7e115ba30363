//! The readers of a survey's files, which travel between strangers.
//!
//! No fuzzer would get through a checksum, so the input is the text inside a file. It is packed here.

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;

use crate::boinc::bundle::{self, Manifest};
use crate::compute::device::{BackendKind, Compute, Options};
use crate::compute::stop::Advanced;
use crate::error::{Error, Result};
use crate::files;
use crate::math::random::Random;
use crate::narrowband::{Narrowband, Settings};
use crate::recording::Hints;
use crate::sciences::with_science;
use crate::survey::{
    Folder, Hits, MOST_PIECE_BYTES, Pass, Piece, Pieces, Plan, Request, Science, Search, Searcher,
    Store, Survey, first_search_in, merge_folders,
};

/// Larger pieces are not made, and slower ones are read but not searched.
const MOST_VALUES: usize = 1 << 17;
const MOST_COST_S: f64 = 0.3;

static COMPUTE: LazyLock<Compute> = LazyLock::new(|| {
    let options = Options {
        backend: BackendKind::Cpu,
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    };
    Compute::choose(&options, |compute| Ok(compute.clone())).expect("the processor is always there")
});

fn search<S: Science>(piece: Piece<S>, advanced: Advanced) -> Result<Hits<S>> {
    Searcher::new(&COMPUTE, [&piece.pass.search].into_iter())?.search(piece, advanced)
}

/// The survey of a short recording with a tone, and its pieces: one for each search.
static SMALL_SURVEY: LazyLock<(Plan<Narrowband>, Vec<Piece<Narrowband>>)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut random = Random::new(1);
    let samples = (0..1 << 15).map(|n| random.noise() + [0.1, -0.1][n / 2 % 2]);
    let parts = Vec::from_iter(samples.flat_map(|z| [z.re, z.im].map(f32::to_le_bytes)));
    let path = folder.path().join("sky.cf32");
    files::write(&path, parts.as_flattened()).expect("room for a recording");

    let mut request = Request::new(vec![path], Settings::default(), Folder::new(folder.path()));
    request.hints =
        Hints { sample_rate_hz: Some(1e4), center_hz: Some(1420e6), ..Hints::default() };
    request.settings.scope.max_drift_hz_per_s = 0.3;
    let pool = &COMPUTE.pool;
    let survey = Survey::open(&request, pool).expect("the small recording can be searched");
    let pieces =
        Pieces::new(&survey, &survey.remaining, pool).map(|piece| piece.expect("it can be cut"));
    (survey.plan.clone(), pieces.collect())
});

/// The label of each piece of the small survey.
pub fn small_labels() -> Vec<String> {
    let label = |piece: &Piece<_>| unpacked(&piece.to_bytes()).lines().next().map(String::from);
    SMALL_SURVEY.1.iter().filter_map(label).collect()
}

/// The text of the hits of each of those pieces.
pub fn small_hits() -> Vec<String> {
    let hits = |piece: &Piece<_>| search(piece.clone(), &|_| Ok(())).expect("it can be searched");
    SMALL_SURVEY.1.iter().map(|piece| unpacked(&hits(piece).to_bytes())).collect()
}

/// A piece that is accepted is searched or refused, and its hits pass the server's check.
///
/// The input is a label. Any bytes after its line are the start of the data, and noise is the rest.
pub fn piece(bytes: &[u8]) -> bool {
    let label = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let manifest = [b"{\"runs\":[", label, b"]}"].concat();
    with_science!(first_search_in(&manifest), S => piece_of::<S>(bytes))
}

fn piece_of<S: Science>(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Label<S> {
        pass: Pass<S>,
        subband: isize,
    }
    _ = bundle::read_pieces::<S>(bytes, |_, _| true, |_| Ok(()));
    let (label, start) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
    let Ok(Label::<S> { pass, subband }) = serde_json::from_slice(label) else { return false };
    let manifest = Manifest::new([(&pass, subband)]);
    if Manifest::<S>::parse(&manifest.to_json()).is_err() || pass.slot.piece_len() > MOST_VALUES {
        return false;
    }

    let words = match pass.slot.fine_channels(subband).len() {
        0 => 2 * pass.slot.piece_len(),
        channels => channels * pass.slot.row_count(),
    };
    let mut random = Random::new(2);
    let noise = (0..words).map(|_| (8.0 * random.noise().re).abs() as u8);
    let data =
        start.iter().skip(1).copied().chain(noise).chain(std::iter::repeat(0)).take(4 * words);
    let file = bundled(&manifest, &[label, b"\n", &Vec::from_iter(data)].concat());
    let search_briefly = |piece: Piece<S>| {
        if pass.cost().core_s <= MOST_COST_S {
            let start = Instant::now();
            let is_late = || start.elapsed().as_secs_f64() > 3.0 * MOST_COST_S;
            let advanced = |_| if is_late() { Err(Error::stopped()) } else { Ok(()) };
            let hits = search(piece, &advanced)?;
            let read_back =
                Hits::<S>::parse(&hits.to_bytes()).and_then(|hits| hits.check(&pass, subband));
            read_back.expect("an honest volunteer's hits are accepted");
        }
        Ok(())
    };
    bundle::read_pieces(&*file, |_, _| true, search_briefly).is_ok()
}

/// Hits that the server accepts for a piece of the small survey can be merged and reported.
pub fn hits(bytes: &[u8]) -> bool {
    _ = bundle::read_hits::<Narrowband>(bytes, |_, _, _| Ok(()));
    let (plan, pieces) = &*SMALL_SURVEY;
    let merge = |pass: &Pass<Narrowband>, subband, hits| {
        let place = tempfile::tempdir().expect("a temporary folder");
        let folder = Folder::new(place.path());
        folder.save(pass, subband, &hits)?;
        drop(folder.claim(plan)?);
        let store = Store::open([folder.clone()])?;
        merge_folders::<Narrowband>(&store, &folder, &())
            .expect("checked hits can be merged and written");
        Ok(())
    };
    pieces.iter().any(|piece| {
        bundle::read_hits(&bundled(&Manifest::new([(&piece.pass, piece.subband)]), bytes), merge)
            .is_ok()
    })
}

/// A bundle of one piece, whose entry unpacks to `contents`.
fn bundled<S: Search>(manifest: &Manifest<S>, contents: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    let packed =
        packer.write_all(contents).and_then(|()| packer.finish()).expect("it goes into memory");
    let mut file = Vec::new();
    manifest.write_bundle(&mut file, |_, _| Ok(packed.clone())).expect("it goes into memory");
    file
}

fn unpacked(file: &[u8]) -> String {
    let contents =
        files::gunzip(file, MOST_PIECE_BYTES).ok().flatten().expect("our own file is gzip");
    String::from_utf8_lossy(&contents).into()
}
