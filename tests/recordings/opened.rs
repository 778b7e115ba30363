//! Opening a recording and reading its samples, with no search.

use waterhole::internals::{Hints, Recording};

use crate::sky::Complex32;
use crate::work_folder::{WorkFolder, assert_has};

pub struct Opened {
    pub recording: Recording,
    /// All the samples of each stream.
    pub streams: Vec<Vec<Complex32>>,
}

impl Opened {
    /// Saves some files, and opens the first.
    #[track_caller]
    pub fn files(files: &[(&str, &[u8])], hints: &Hints) -> Self {
        let work_folder = WorkFolder::new();
        files.iter().for_each(|(name, bytes)| work_folder.put(name, bytes));
        let recording = Recording::open(work_folder.path(files[0].0), hints).unwrap();
        let streams = recording.streams.iter().map(|stream| {
            let mut samples = vec![Complex32::ZERO; stream.sample_count() as usize];
            stream.read(0, &mut samples).unwrap();
            samples
        });
        Self { streams: streams.collect(), recording }
    }

    #[track_caller]
    pub fn file(name: &str, bytes: &[u8]) -> Self {
        Self::files(&[(name, bytes)], &Hints::default())
    }

    #[track_caller]
    pub fn sigmf(metadata: &serde_json::Value, samples: &[u8]) -> Self {
        let metadata = metadata.to_string();
        let files = [("sky.sigmf-meta", metadata.as_bytes()), ("sky.sigmf-data", samples)];
        Self::files(&files, &Hints::default())
    }

    /// Requires warnings with these words, or none at all.
    #[track_caller]
    pub fn warns(&self, words: &[&str]) -> &Self {
        let warnings = self.recording.observation.warnings.join("\n");
        assert_eq!(warnings.is_empty(), words.is_empty(), "{warnings}");
        assert_has(&warnings, words);
        self
    }

    /// Requires these streams, without printing them all if they differ.
    #[track_caller]
    pub fn holds(&self, streams: &[&[Complex32]]) -> &Self {
        assert!(self.streams.iter().map(Vec::len).eq(streams.iter().map(|stream| stream.len())));
        for (read, expected) in self.streams.iter().zip(streams) {
            assert_eq!(read.iter().zip(*expected).position(|(a, b)| a != b), None);
        }
        self
    }

    pub fn center_hz(&self) -> f64 {
        self.recording.observation.center_frequency_hz.value
    }

    pub fn rate_hz(&self) -> f64 {
        self.recording.observation.sample_rate_hz.unwrap().value
    }

    pub fn start(&self) -> String {
        self.recording.observation.start_time.value.to_string()
    }
}

/// The samples in signed bytes.
pub fn of_cs8(bytes: &[u8]) -> Vec<Complex32> {
    let part = |byte: u8| f32::from(byte as i8);
    bytes.as_chunks().0.iter().map(|&[i, q]| Complex32::new(part(i), part(q))).collect()
}

/// Signed bytes, with the same values in 16 bits.
pub fn widened(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|&byte| i16::from(byte as i8).to_le_bytes()).collect()
}
