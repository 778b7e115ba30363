//! Keeping the series of all the pieces of a stretch, and giving them back a group at a time.
//!
//! Hits come piece by piece, and a fold needs all the time of one DM. A blind search has gigabytes
//! between the two, which pass through a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;
use tempfile::SpooledTempFile;

use crate::dispersed::periods::FoldPlan;
use crate::dispersed::series::{Packed, Series};

/// So many bytes stay in memory, and need no file.
const IN_MEMORY: usize = 1 << 28;

/// The series of the pieces of one stretch.
pub struct Archive {
    file: Mutex<SpooledTempFile>,
    len: u64,
    pieces: Vec<Entry>,
}

struct Entry {
    /// The piece's own samples, counted from the stretch's first.
    own: Range<u64>,
    /// Where the series of each octave and group lie in the file.
    places: Vec<Vec<Range<u64>>>,
}

impl Archive {
    /// If it outgrows memory, it makes a file in `folder`, which goes when the program ends.
    pub fn new(folder: &Path) -> Self {
        let file = Mutex::new(tempfile::spooled_tempfile_in(IN_MEMORY, folder));
        Self { file, len: 0, pieces: Vec::new() }
    }

    /// Adds the valid series of a piece, whose `own` samples count from the stretch's first.
    pub fn add(&mut self, own: Range<u64>, series: Vec<Vec<Series>>) -> io::Result<()> {
        let file = self.file.get_mut().expect("no holder of the lock panics");
        file.seek(SeekFrom::End(0))?;
        let mut append = |series: Series| {
            let (start, bytes) = (self.len, series.into_bytes());
            self.len += bytes.len() as u64;
            file.write_all(&bytes).map(|()| start..self.len)
        };
        let places = series.into_iter().map(|groups| groups.into_iter().map(&mut append).collect());
        let places = places.collect::<io::Result<_>>()?;
        self.pieces.push(Entry { own, places });
        Ok(())
    }

    /// Each sub-band of a group through so many samples, with its variance. Missing pieces are masked.
    pub(super) fn load(
        &self,
        plan: &FoldPlan,
        [octave, group]: [usize; 2],
        samples: u64,
    ) -> io::Result<Vec<(f32, Vec<f32>)>> {
        let level = plan.octaves[octave].level;
        let mut file = self.file.lock().expect("no holder of the lock panics");
        let mut read = |piece: &Entry| {
            let place = &piece.places[octave][group];
            let mut bytes = vec![0; (place.end - place.start) as usize];
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        let all = self.pieces.iter().map(&mut read).collect::<io::Result<Vec<_>>>()?;
        drop(file);

        let mut subbands = Vec::from_iter(plan.subbands.iter().map(|_| Vec::new()));
        for (Entry { own, .. }, bytes) in self.pieces.iter().zip(&all) {
            let (mut rest, bins) = (&bytes[..], ((own.end - own.start) >> level) as usize);
            for parts in &mut subbands {
                let packed = Packed::take(&mut rest, bins).ok_or(io::ErrorKind::InvalidData)?;
                parts.push(((own.start >> level) as usize, bins, packed));
            }
        }
        let join = |parts: Vec<(usize, usize, Packed)>| {
            let mut series = vec![0.0; (samples >> level) as usize];
            let (mut squares, mut live) = (0.0, 0.0);
            for (first, bins, packed) in parts.iter().filter(|(.., packed)| packed.variance > 0.0) {
                packed.unpack(series.get_mut(*first..).unwrap_or_default());
                squares += f64::from(packed.variance) * *bins as f64;
                live += *bins as f64;
            }
            ((squares / live.max(1.0)) as f32, series)
        };
        Ok(subbands.into_par_iter().map(join).collect())
    }
}
