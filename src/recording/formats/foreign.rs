//! Formats that are known and not read. Taken for bare samples, they would give nonsense.

use super::bytes::little_endian;

const UNPACK: &str = "unpack it first, with gunzip, bunzip2, unxz or unzstd";
const UNARCHIVE: &str = "unpack it first, with unzip, 7z or tar";
const TO_WAV: &str = "convert it to WAV with sox or ffmpeg";
const BY_BASEBAND: &str = "convert it to DADA with the Python package baseband";
const BY_LSL: &str = "read it with the Python package lsl, and write its samples as .cf32";
const BY_SIGMF: &str = "convert it with sigmf_convert, of the Python package sigmf";
const BY_SCIPY: &str = "read it with scipy.io.loadmat, and write its samples as .cf32 with tofile";
const FETCH: &str = "check the file's name, or fetch it again";

/// A format's name, its suffixes, the bytes that it may begin with, and what to do with it.
type Format = (&'static str, &'static [&'static str], &'static [&'static [u8]], &'static str);

const FORMATS: &[Format] = &[
    ("compressed", &["gz", "bz2", "xz", "zst"], COMPRESSED, UNPACK),
    ("an archive", &["zip", "7z", "tar"], &[b"PK\x03\x04", b"7z\xbc\xaf\x27\x1c"], UNARCHIVE),
    ("VDIF", &["vdif"], &[], BY_BASEBAND),
    ("Mark 5B", &["m5b"], &[b"\xed\xde\xad\xab"], BY_BASEBAND),
    ("an LWA recording", &[], &[b"\xde\xc0\xde\x5c"], BY_LSL),
    ("SatDump's ZIQ", &["ziq"], &[b"ZIQ_", b"ZIQ2"], "have SatDump convert it to cs16"),
    ("MIDAS BLUE", &[], &[b"BLUEEEEI", b"BLUEIEEE"], BY_SIGMF),
    ("a NumPy array", &["npy"], &[b"\x93NUMPY"], "write its samples with tofile"),
    ("MATLAB data", &["mat"], &[b"MATLAB "], BY_SCIPY),
    (
        "a packet capture (pcap)",
        &["pcap", "pcapng"],
        PACKETS,
        "take the samples out of the packets, as with tshark",
    ),
    ("a SigMF collection", &["sigmf-collection"], &[], "name its .sigmf-meta files"),
    ("FLAC", &["flac"], &[b"fLaC"], TO_WAV),
    ("Ogg", &["ogg"], &[b"OggS\0"], TO_WAV),
    ("MP3", &["mp3"], &[b"ID3\x03\0", b"ID3\x04\0"], TO_WAV),
    ("Wave64", &["w64"], &[b"riff\x2e\x91\xcf\x11"], TO_WAV),
    ("big-endian WAV (RIFX)", &[], &[b"RIFX"], TO_WAV),
    ("AIFF", &["aif", "aiff"], &[], TO_WAV),
    ("a picture", &[], &[b"\x89PNG", b"\xff\xd8\xff\xe0\0\x10JFIF"], FETCH),
    ("a web page", &[], &[b"<!DOCTYPE", b"<!doctype", b"<html"], FETCH),
    ("a Git LFS pointer", &[], &[b"version https://git-lfs"], "fetch the file with git lfs pull"),
    (
        "a table of hits, as turboSETI writes",
        &[],
        &[b"# ------------"],
        "name the recording instead",
    ),
    ("a work unit", &[], &[b"<workunit"], "search it with `waterhole run`"),
];
const COMPRESSED: &[&[u8]] = &[b"\x1f\x8b\x08", b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"];
const PACKETS: &[&[u8]] = &[b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\xb2\xa1", b"\x0a\x0d\x0d\x0a"];

/// Why a file that begins so, and has this suffix, is refused.
pub fn refusal(head: &[u8], suffix: &str) -> Option<String> {
    let holds = |text: &[u8]| memchr::memmem::find(&head[..head.len().min(256)], text).is_some();
    let is_it = |(_, suffixes, starts, _): &&Format| {
        suffixes.contains(&suffix) || starts.iter().any(|start| head.starts_with(start))
    };
    let (name, remedy) = match FORMATS.iter().find(is_it) {
        Some(&(name, _, _, remedy)) => (name, remedy),
        None if is_vdif(head) => ("VDIF", BY_BASEBAND),
        None if holds(b"rx_rate") => {
            ("GNU Radio's file with metadata", "record with detached headers")
        }
        None => return None,
    };
    Some(format!("the file is {name}, which cannot be read as a recording: {remedy}"))
}

/// VDIF has no signature. Its frames all have one length, station and type of sample, which their
/// headers state, and nearly the same time. A steady signal can repeat like that, but its frames
/// are not numbered.
fn is_vdif(head: &[u8]) -> bool {
    let header = |offset: usize| {
        let words = head.get(offset..offset + 16)?;
        Some(std::array::from_fn::<u64, 4, _>(|word| little_endian(&words[4 * word..][..4])))
    };
    let Some(first) = header(0) else { return false };
    let frame_bytes = 8 * (first[2] & 0xff_ffff) as usize;
    let is_later_frame = |count: usize| {
        header(count * frame_bytes).is_some_and(|later| {
            let second = |header: [u64; 4]| header[0] & 0x3fff_ffff;
            // The thread's number lies in these bits of the last word.
            let is_alike = later[2] == first[2] && (later[3] ^ first[3]) & !0x03ff_0000 == 0;
            let same_epoch = later[1] >> 24 == first[1] >> 24;
            is_alike && same_epoch && second(later).abs_diff(second(first)) <= 2 && later != first
        })
    };
    frame_bytes > 32 && is_later_frame(1) && is_later_frame(2)
}
