//! A work unit, and reading one from a file.

use std::path::Path;

use memchr::memmem;

use super::header::{Header, read_header};
use super::{echo, payload, samples, write};
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::math::Complex32;
use crate::sah::tags::Element;

/// A hundred times a real header.
const MAX_HEADER_BYTES: usize = 2 << 20;

/// A checked work unit: a header, and the complex samples of one radio band.
#[derive(Clone)]
pub struct WorkUnit {
    header: Header,
    echo: String,
    encoding: &'static str,
    samples: Vec<Complex32>,
}

impl WorkUnit {
    /// Reads a work unit from a file, which may be gzipped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&files::read(path, MAX_FILE_BYTES)?).map_err(|error| error.in_file(path))
    }

    /// Reads a work unit from a file's bytes, which may be gzipped.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let unpacked = files::gunzip(bytes, MAX_FILE_BYTES)?;
        let (head, rest) = split_after_header(unpacked.as_deref().unwrap_or(bytes))?;
        let (header, echo) = read_header(&String::from_utf8_lossy(head))?;
        let (bytes, encoding) = payload::decode(rest, header.depth.bytes_for(header.sample_count))?;
        let samples = samples::unpack(&bytes, header.depth, header.sample_count);
        Ok(Self { header, echo, encoding, samples })
    }

    /// A unit of unquantised samples. The header is read back as if it came from a file.
    pub(crate) fn from_samples(header: &Header, samples: Vec<Complex32>) -> Result<Self> {
        assert_eq!(samples.len(), header.sample_count);
        let (header, echo) = read_header(&write::header_text(header))?;
        Ok(Self { header, echo, encoding: "none", samples })
    }

    /// The name in the unit's header.
    pub fn name(&self) -> &str {
        &self.header.name
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    /// The header as a result file repeats it.
    pub(crate) fn echo(&self) -> &str {
        &self.echo
    }

    /// Whether a result's header is this unit's, however another app has laid it out.
    pub(crate) fn is_echoed_by(&self, header: &str) -> bool {
        let plain = |text| echo::echo(Element::root(text).child("workunit_header")).ok();
        plain(header) == plain(&self.echo)
    }

    /// How the file held the samples.
    pub(crate) fn encoding(&self) -> &'static str {
        self.encoding
    }

    /// The decoded samples, before smoothing.
    pub(crate) fn samples(&self) -> &[Complex32] {
        &self.samples
    }
}

impl std::fmt::Debug for WorkUnit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("WorkUnit").field("header", &self.header).finish_non_exhaustive()
    }
}

fn split_after_header(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    const CLOSING: &[u8] = b"</workunit_header>";
    let refuse = |cause: &str| Err(ErrorKind::Header.because(cause));
    let Some(start) = memmem::find(bytes, b"<workunit_header") else {
        let cause = files::what_else(bytes)
            .unwrap_or("it has no <workunit_header>. For a recording, use `waterhole search`");
        return refuse(&format!("not a work unit: {cause}"));
    };
    if memmem::find(&bytes[..start], b"<result>").is_some() {
        return refuse("this is a result, not a work unit: it has no <data>");
    }
    match memmem::find(&bytes[start..], CLOSING) {
        Some(MAX_HEADER_BYTES..) => refuse(&format!(
            "<workunit_header> is longer than the limit of {} MiB",
            MAX_HEADER_BYTES >> 20
        )),
        Some(length) => Ok(bytes[start..].split_at(length + CLOSING.len())),
        None => refuse("the file is cut off: <workunit_header> is never closed"),
    }
}
