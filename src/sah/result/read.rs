//! Reading a result, ours or another app's.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use super::analysis::tag;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::sah::signal::{Detail, Kind, Signal};
use crate::sah::tags::{BadField, Element};
use crate::sah::workunit::{Header, MAX_SIGNALS, WorkUnit};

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
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The signal. A best Gaussian of all zeros stands for none.
    #[serde(flatten)]
    pub signal: Signal,
    /// Whether it is one of the five bests, and not a reported signal.
    pub best: bool,
    /// The line of its opening tag, counted from 1.
    pub line: usize,
}

impl Entry {
    /// The tag of its block, which tells the ten types apart.
    pub(crate) fn tag(&self) -> &'static str {
        tag(self.signal.kind(), self.best)
    }

    /// Whether this is the best Gaussian of a search that had none.
    pub(crate) fn stands_for_none(&self) -> bool {
        self.best && self.signal.fft_len == 0
    }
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
        let bytes = unpacked.as_deref().unwrap_or(bytes);
        let text = String::from_utf8_lossy(bytes);
        let before_result = text.split_once("<result>").map_or(&*text, |(before, _)| before);
        if before_result.contains("<workunit>") {
            return Err(ErrorKind::Input.because("this is a work unit, not a result"));
        }
        let entries = read_entries(&text)?;
        if entries.is_empty() {
            let cause = match files::what_else(bytes) {
                Some(other) => format!("not a result: {other}"),
                None if before_result.len() == text.len() => {
                    "not a result: it has no <result>".into()
                }
                None => "the result has no signals, not even a best one: it may be cut off".into(),
            };
            return Err(ErrorKind::Input.because(cause));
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
        self.entries.iter().filter(|entry| !entry.stands_for_none())
    }

    /// The signals that passed their thresholds.
    pub(crate) fn reported(&self) -> impl Iterator<Item = &Signal> {
        self.entries.iter().filter(|entry| !entry.best).map(|entry| &entry.signal)
    }

    /// The number of reported signals of one kind.
    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.reported().filter(|signal| signal.kind() == kind).count()
    }

    /// Whether the search ended at its header's limit on signals, or the usual one if it has none.
    pub(crate) fn overflowed(&self) -> bool {
        let settings = || self.header().map(|header| header.settings).unwrap_or_default();
        !self.closed && self.reported().count() >= settings().max_signals
    }

    /// Whether the file stops before its end, and not because of an overflow.
    pub(crate) fn is_cut_off(&self) -> bool {
        !self.closed && !self.overflowed()
    }

    /// Whether this has the unit's header, and goes on to the end or to an overflow.
    pub(crate) fn is_finished_for(&self, unit: &WorkUnit) -> bool {
        !self.is_cut_off() && unit.is_echoed_by(&self.echo)
    }
}

fn read_entries(text: &str) -> Result<Vec<Entry>> {
    let types = || [false, true].into_iter().flat_map(|best| Kind::ALL.map(|kind| (kind, best)));
    let type_at = |rest: &str| {
        types().find(|&(kind, best)| {
            rest.strip_prefix(tag(kind, best)).is_some_and(|rest| rest.starts_with('>'))
        })
    };
    let bad = |(kind, best), line: usize, cause: &dyn Display| {
        ErrorKind::Input.because(format_args!("<{}> at line {line}: {cause}", tag(kind, best)))
    };
    let (mut entries, mut open, mut line) = (Vec::new(), None, 1);
    for (at, mark) in text.match_indices(['<', '\n']) {
        if mark == "\n" {
            line += 1;
            continue;
        }
        let closing = text[at + 1..].strip_prefix('/');
        let Some(this @ (kind, best)) = type_at(closing.unwrap_or(&text[at + 1..])) else {
            continue;
        };
        match (open.take(), closing.is_some()) {
            (None, false) if entries.len() == MAX_SIGNALS + Kind::ALL.len() => {
                return Err(bad(this, line, &format_args!("the limit is {MAX_SIGNALS} signals")));
            }
            (None, false) => open = Some((this, at, line)),
            (Some((opened, start, line)), true) if opened == this => {
                let signal = read_signal(kind, Element::root(&text[start..at]));
                let signal = signal.map_err(|cause| bad(this, line, &cause))?;
                entries.push(Entry { signal, best, line });
            }
            (Some((opened, _, line)), _) => return Err(bad(opened, line, &"it is not closed")),
            (None, true) => return Err(bad(this, line, &"it is closed but not opened")),
        }
    }
    match open {
        Some((opened, _, line)) => Err(bad(opened, line, &"the file is cut off inside it")),
        None => Ok(entries),
    }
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
