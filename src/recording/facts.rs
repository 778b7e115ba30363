//! A recording and its units in words: what was read, and what was assumed.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::{Fact, Layout, Motion, Origin, Position, Recording, Stream};
use crate::math::Span;
use crate::text::{counted, general};

impl<T: Copy> Fact<T> {
    fn words(self, flag: &str, words: impl FnOnce(T) -> String) -> String {
        let words = words(self.value);
        match self.origin {
            Origin::Header => words,
            Origin::Flag => format!("{words} (from {flag})"),
            Origin::Name => format!("{words} (from the file's name)"),
            Origin::Assumed => format!("{words} (assumed: see {flag})"),
        }
    }
}

impl Recording {
    /// The number of channels and of polarisations.
    pub fn shape(&self) -> [usize; 2] {
        let count = |number: fn(&Stream) -> usize| self.streams.iter().map(number).max();
        [count(|stream| stream.channel), count(|stream| stream.polarisation)]
            .map(|last| last.map_or(0, |last| last + 1))
    }

    /// The samples of one channel and polarisation.
    pub fn sample_count(&self) -> u64 {
        let first = self.streams.iter().filter(|s| s.channel == 0 && s.polarisation == 0);
        first.map(Stream::sample_count).sum()
    }

    /// Labels and their values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let ([channels, polarisations], samples) = (self.shape(), self.sample_count());
        let mut streams =
            format!("{}, {}", counted(channels, "channel"), counted(polarisations, "polarisation"));
        if let stretches @ 2.. = self.streams.len() / (channels * polarisations).max(1) {
            streams += &format!(", in {stretches} unbroken stretches");
        }
        if self.streams.iter().any(|stream| stream.mirrored) {
            streams += ", mirrored spectrum";
        }
        let (rate, center) = (self.sample_rate_hz, self.center_frequency_hz);
        let mhz = |hz: f64| general((hz * 1e3).round() / 1e9, 15);
        let band = rate.and_then(|rate| {
            let bands = self.streams.iter().map(|stream| stream.band_hz(center.value, rate.value));
            bands.reduce(Span::join)
        });
        let seconds = rate.map(|rate| format!("{:.3} s, ", samples as f64 / rate.value));
        let position = |Position { ra_hours, dec_degrees }| {
            format!("RA {ra_hours:.5} h, Dec {dec_degrees:+.4}°")
        };
        let motion =
            |motion| if motion == Motion::Tracking { "tracking" } else { "drift scan" }.to_owned();
        let rate = rate.map(|r| r.words("--sample-rate", |hz| format!("{} Hz", general(hz, 10))));
        let mut facts = vec![
            ("Recording", self.name.clone()),
            ("Format", format!("{}, in {}", self.format, counted(self.files.len(), "file"))),
            ("Telescope", self.telescope.clone()),
            ("Target", self.target.clone()),
            ("Streams", streams),
            ("Sample rate", rate.unwrap_or_else(|| "unknown".into())),
            ("Centre", center.words("--center-frequency", |hz| format!("{} MHz", mhz(hz)))),
            (
                "Band",
                band.map_or(String::new(), |b| format!("{} to {} MHz", mhz(b.low), mhz(b.high))),
            ),
            ("Length", format!("{}{samples} samples", seconds.unwrap_or_default())),
            ("Start", self.start_time.words("--start-time", utc)),
            ("Position", self.position.words("--ra and --dec", position)),
            ("Beam", self.beam_width_degrees.words("--beam-width", |w| general(w, 4) + "°")),
            ("Motion", self.motion.words("--motion", motion)),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }
}

impl Layout {
    /// The recording's facts, and those of its units.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let lengths = || self.slots.iter().map(|slot| slot.samples);
        let (samples, width_hz) = (lengths().max().unwrap_or(0), self.unit_rate_hz());
        let up_to = if lengths().any(|other| other < samples) { "up to " } else { "" };
        let units = format!(
            "{}, of {up_to}{samples} samples: {:.1} s by {width_hz:.1} Hz",
            self.units().count(),
            samples as f64 / width_hz
        );
        self.recording.facts().into_iter().chain([("Units", units)]).collect()
    }

    /// The recording's warnings, and those of the cut.
    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.recording.warnings.iter().chain(&self.warnings)
    }
}

fn utc(time: Timestamp) -> String {
    let nearest = time.round(jiff::Unit::Millisecond).unwrap_or(time);
    nearest.strftime("%Y-%m-%d %H:%M:%S%.f UTC").to_string()
}

/// As RFC 3339.
pub(super) fn serialize_time<S: Serializer>(
    time: &Fact<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Fact { value: time.value.to_string(), origin: time.origin }.serialize(serializer)
}
