//! A recording and its units in words: what was read, and what was assumed.

use jiff::Timestamp;

use super::{Fact, Motion, Observation, Origin, Position, Shape, Stream};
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

impl Shape {
    pub(super) fn of_streams(
        streams: &[Stream],
        file_count: usize,
        center_hz: f64,
        rate_hz: Option<f64>,
    ) -> Self {
        let count = |number: fn(&Stream) -> usize| {
            streams.iter().map(number).max().map_or(0, |last| last + 1)
        };
        let first = || streams.iter().filter(|s| s.channel == 0 && s.polarisation == 0);
        let samples = first().map(Stream::sample_count).sum();
        let band_hz = rate_hz.and_then(|rate_hz| {
            streams.iter().map(|stream| stream.band_hz(center_hz, rate_hz)).reduce(Span::join)
        });
        Self {
            file_count,
            channels: count(|stream| stream.channel),
            polarisations: count(|stream| stream.polarisation),
            samples,
            stretches: first().count(),
            mirrored: streams.iter().any(|stream| stream.mirrored),
            band_hz,
            length_s: rate_hz.map(|rate_hz| samples as f64 / rate_hz),
            resolution: None,
        }
    }

    fn streams(&self) -> String {
        let channels = counted(self.channels, "channel");
        let mut words = format!("{channels}, {}", counted(self.polarisations, "polarisation"));
        if self.stretches > 1 {
            words += &format!(", in {} unbroken stretches", self.stretches);
        }
        if self.mirrored {
            words += ", mirrored spectrum";
        }
        words
    }

    fn length(&self) -> String {
        let seconds = self.length_s.map(|seconds| format!("{seconds:.3} s, "));
        let noun = if self.resolution.is_some() { "spectra" } else { "samples" };
        format!("{}{} {noun}", seconds.unwrap_or_default(), self.samples)
    }
}

impl Observation {
    /// Labels and their values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mhz = |hz: f64| general((hz * 1e3).round() / 1e9, 15);
        let band = |band: Span| format!("{} to {} MHz", mhz(band.low), mhz(band.high));
        let center = |hz| format!("{} MHz", mhz(hz));
        let position = |Position { ra_hours, dec_degrees }| {
            format!("RA {ra_hours:.5} h, Dec {dec_degrees:+.4}°")
        };
        let motion =
            |motion| if motion == Motion::Tracking { "tracking" } else { "drift scan" }.to_owned();
        let mut facts = vec![
            ("Recording", self.name.clone()),
            ("Format", format!("{}, in {}", self.format, counted(self.shape.file_count, "file"))),
            ("Telescope", self.telescope.clone()),
            ("Target", self.target.clone()),
            ("Streams", self.shape.streams()),
            self.sampling(),
            ("Centre", self.center_frequency_hz.words("--center-frequency", center)),
            ("Band", self.shape.band_hz.map(band).unwrap_or_default()),
            ("Length", self.shape.length()),
            ("Start", self.start()),
            ("Position", self.position.words("--ra and --dec", position)),
            ("Beam", self.beam_width_degrees.words("--beam-width", |w| general(w, 4) + "°")),
            ("Motion", self.motion.words("--motion", motion)),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    fn start(&self) -> String {
        let mut words = self.start_time.words("--start-time", utc);
        if self.zone_assumed {
            words += ". No time zone is given, so UTC is assumed: see --start-time";
        }
        if self.barycentric {
            words += ", at the barycentre";
        }
        words
    }

    fn sampling(&self) -> (&'static str, String) {
        let hertz = |hz| format!("{} Hz", general(hz, 10));
        match (self.shape.resolution, self.sample_rate_hz) {
            (Some(cell), _) => (
                "Resolution",
                format!("{} by {} s", hertz(cell.channel_hz), general(cell.row_s, 10)),
            ),
            (None, Some(rate)) => ("Sample rate", rate.words("--sample-rate", hertz)),
            (None, None) => ("Sample rate", "unknown".into()),
        }
    }
}

fn utc(time: Timestamp) -> String {
    let nearest = time.round(jiff::Unit::Millisecond).unwrap_or(time);
    nearest.strftime("%Y-%m-%d %H:%M:%S%.f UTC").to_string()
}
