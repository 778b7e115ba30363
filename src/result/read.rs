//! Reading a result, ours or another app's.

use std::path::Path;

use super::tag;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::signal::{Detail, Kind, Signal};
use crate::tags::{BadField, Element};
use crate::workunit::{Header, WorkUnit};

/// The signals of a result file.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultFile {
    entries: Vec<Entry>,
    /// The text of the header's echo, with its own tags.
    echo: String,
    /// Whether `</result>` is there. An overflow's file is never closed.
    pub(crate) closed: bool,
}

/// One signal in a result file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The signal. A best Gaussian of all zeros stands for none.
    pub signal: Signal,
    /// Whether it is one of the five bests, and not a reported signal.
    pub best: bool,
    /// The line of its opening tag, counted from 1.
    pub line: usize,
}

impl ResultFile {
    /// Reads a result from a file, which may be gzipped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&files::read(path, MAX_FILE_BYTES)?).map_err(|error| error.in_file(path))
    }

    /// Reads a result from a file's bytes, which may be gzipped. One with no signals is an error.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let unpacked = files::gunzip(bytes, MAX_FILE_BYTES)?;
        let text = String::from_utf8_lossy(unpacked.as_deref().unwrap_or(bytes));
        let entries = read_entries(&text)?;
        if entries.is_empty() {
            return Err(
                ErrorKind::Input.because("not a result: it has no signals, not even a best one")
            );
        }
        let header = Element::root(&text).child("workunit_header").inner;
        let echo = format!("<workunit_header>{header}</workunit_header>");
        Ok(Self { entries, echo, closed: text.contains("</result>") })
    }

    /// The signals, reported and best, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The header of the unit that was searched.
    pub(crate) fn header(&self) -> Result<Header> {
        Header::read(Element::root(&self.echo))
    }

    /// The entries, less a best Gaussian that stands for none.
    pub(crate) fn found(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !(entry.best && entry.signal.fft_len == 0))
    }

    /// The signals that passed their thresholds.
    pub(crate) fn reported(&self) -> impl Iterator<Item = &Signal> {
        self.entries.iter().filter(|entry| !entry.best).map(|entry| &entry.signal)
    }

    /// The number of reported signals of one kind.
    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.reported().filter(|signal| signal.kind() == kind).count()
    }

    /// Whether this has the unit's header, and goes on to the end or to an overflow.
    pub(crate) fn is_finished_for(&self, unit: &WorkUnit) -> bool {
        let whole = self.closed || self.reported().count() == unit.header().settings.max_signals;
        whole && unit.is_echoed_by(&self.echo)
    }
}

fn read_entries(text: &str) -> Result<Vec<Entry>> {
    let types: Vec<_> = [false, true]
        .into_iter()
        .flat_map(|best| Kind::ALL.map(|kind| (kind, best, format!("{}>", tag(kind, best)))))
        .collect();
    let type_at = |rest: &str| types.iter().find(|(.., tag)| rest.starts_with(tag));
    let (mut entries, mut line) = (Vec::new(), 1);
    let mut open: Option<(&(Kind, bool, String), usize, usize)> = None;
    for (at, mark) in text.match_indices(['<', '\n']) {
        let rest = &text[at + 1..];
        if mark == "\n" {
            line += 1;
        } else if let Some(this) = type_at(rest.trim_start_matches('/')) {
            match (open.take(), rest.starts_with('/')) {
                (None, false) => open = Some((this, at, line)),
                (Some((opened, start, line)), true) if opened == this => {
                    let signal = read_signal(this.0, Element::root(&text[start..at]));
                    let signal = signal.map_err(|cause| bad_block(line, &this.2, cause))?;
                    entries.push(Entry { signal, best: this.1, line });
                }
                (Some(((.., tag), _, line)), _) => {
                    return Err(bad_block(line, tag, "it is not closed"));
                }
                (None, true) => {
                    return Err(bad_block(line, &this.2, "it is closed but not opened"));
                }
            }
        }
    }
    match open {
        Some(((.., tag), _, line)) => Err(bad_block(line, tag, "the file is cut off inside it")),
        None => Ok(entries),
    }
}

fn bad_block(line: usize, tag: &str, cause: impl std::fmt::Display) -> crate::Error {
    ErrorKind::Input.because(format_args!("<{tag} at line {line}: {cause}"))
}

fn read_signal(kind: Kind, block: Element) -> std::result::Result<Signal, BadField> {
    let number = |name| block.child(name).number();
    let byte =
        |item: Element| u8::try_from(item.count()?).map_err(|_| item.is_not("from 0 to 255"));
    let profile = || block.child("pot").items().map(byte).collect::<std::result::Result<_, _>>();
    Ok(Signal {
        peak_power: number("peak_power")?,
        mean_power: number("mean_power")?,
        time_jd: number("time")?,
        ra_hours: number("ra")?,
        dec_degrees: number("decl")?,
        frequency_hz: number("freq")?,
        detection_frequency_hz: number("detection_freq")?,
        fft_len: block.child("fft_len").count()?,
        drift_hz_per_s: number("chirp_rate")?,
        detail: match kind {
            Kind::Spike => Detail::Spike,
            Kind::Autocorr => Detail::Autocorr { delay_s: number("delay")? },
            Kind::Triplet => Detail::Triplet { period_s: number("period")? },
            Kind::Gaussian => Detail::Gaussian {
                sigma: number("sigma")?,
                chisqr: number("chisqr")?,
                null_chisqr: number("null_chisqr")?,
                max_power: number("max_power")?,
                profile: profile()?,
            },
            Kind::Pulse => Detail::Pulse {
                period_s: number("period")?,
                snr: number("snr")?,
                threshold: number("thresh")?,
                profile_len: block.child("len_prof").count()?,
                profile: profile()?,
            },
        },
    })
}
