//! Telling one recording from another without reading terabytes.

use crc32fast::Hasher;

use super::Recording;
use super::medium::Medium;
use crate::error::Result;

/// A file of up to 16 MiB is read whole.
const PROBES: u64 = 256;
const PROBE_BYTES: u64 = 1 << 16;

impl Recording {
    /// Of its name, of how it is read, and of each file's length and bytes at even steps.
    pub fn checksum(&self) -> Result<u32> {
        self.checksum_as(&format!("{}{}", self.given_name, self.filterbank_flags))
    }

    /// The same under another name.
    pub fn checksum_as(&self, name: &str) -> Result<u32> {
        let mut hasher = Hasher::new();
        hasher.update(name.as_bytes());
        for stream in &self.streams {
            let (encoding, lane) = (stream.encoding, stream.lane);
            let ways = [stream.mirrored, lane.complex, encoding.high_first, encoding.is_unsigned()];
            hasher.update(&ways.map(u8::from));
            hasher.update(&encoding.bits().to_le_bytes());
        }
        for path in &self.files {
            probe(&Medium::file(path), &mut hasher).map_err(|error| error.in_file(path))?;
        }
        self.memory.iter().try_for_each(|memory| probe(memory, &mut hasher))?;
        Ok(hasher.finalize())
    }
}

fn probe(medium: &Medium, hasher: &mut Hasher) -> Result<()> {
    let reader = medium.open()?;
    let (len, mut bytes) = (reader.byte_count()?, Vec::new());
    hasher.update(&len.to_le_bytes());
    for offset in (0..len).step_by((len / PROBES).max(PROBE_BYTES) as usize) {
        bytes.resize(PROBE_BYTES.min(len - offset) as usize, 0);
        reader.read_at(offset, &mut bytes)?;
        hasher.update(&bytes);
    }
    Ok(())
}
