//! The header fields that matter, checked once so that the rest can trust them.

use super::settings::Number;
use super::{Depth, Settings, echo};
use crate::error::{Error, ErrorKind, Result};
use crate::sah::tags::{self, BadField, Element};
use crate::units::SECONDS_PER_DAY;

/// The most samples in a unit: sixteen times the usual number.
pub const MAX_SAMPLES: usize = 1 << 24;

/// Where the telescope pointed at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointing {
    /// The moment, as a Julian date.
    pub time_jd: f64,
    /// Right ascension.
    pub ra_hours: f64,
    /// Declination.
    pub dec_degrees: f64,
}

/// What a unit recorded, and how to search it.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The unit's name.
    pub name: String,
    /// The recording that the unit was cut from.
    pub tape: String,
    /// The telescope and receiver.
    pub receiver: String,
    /// The time of the first sample, as free text.
    pub recorded: String,
    /// The time of the first sample, as a Julian date.
    pub start_jd: f64,
    /// The length of the beam's path over the sky.
    pub angle_range_degrees: f64,
    /// At least two pointings, in time order.
    pub track: Vec<Pointing>,
    /// The beam's half-power width at `receiver_center_mhz`.
    pub beam_width_degrees: f64,
    /// The frequency at which the beam's width is given.
    pub receiver_center_mhz: f64,
    /// The number of complex samples.
    pub sample_count: usize,
    /// The bits in a stored sample.
    pub depth: Depth,
    /// The band starts 1 / (2·`ifft_len`) of its width below `base_hz`.
    pub ifft_len: usize,
    /// The sub-band's number in its group.
    pub subband: usize,
    /// The middle of the band.
    pub center_hz: f64,
    /// The frequency of bin 0.
    pub base_hz: f64,
    /// Complex samples a second, which is also the band's width.
    pub sample_rate_hz: f64,
    /// What to search for.
    pub settings: Settings,
}

impl Header {
    /// Whether the header that a result repeats has this one's name, time and band.
    pub fn has_samples_of(&self, echo: &Self) -> bool {
        crate::text::printable(&self.name) == echo.name
            && (self.start_jd - echo.start_jd).abs() < 1e-6
            && (self.base_hz - echo.base_hz).abs() < 0.5 * self.sample_rate_hz
    }

    /// Reads and checks a `<workunit_header>`, from a unit or from a result.
    pub fn read(header: Element) -> Result<Self> {
        // Each part comes from where a result's echo takes it.
        let (group, subband) = (part(header, "group_info")?, part(header, "subband_desc")?);
        let (data, receiver) = (part(group, "data_desc")?, part(group, "receiver_cfg")?);
        let splitter = part(group, "splitter_cfg")?;
        let data_type = splitter.child("data_type");
        if !["encoded", "sun_binary"].contains(&data_type.text().as_str()) {
            return Err(data_type.is_not("\"encoded\" or \"sun_binary\"").into());
        }
        let bits = splitter.child("wu_bits_per_sample");
        let header = Self {
            name: header.child("name").text(),
            tape: group.child("tape_info").child("name").text(),
            receiver: receiver.child("name").text(),
            recorded: data.child("time_recorded").text(),
            start_jd: Number::read_within(data.child("time_recorded_jd"), 0.0..=1e8)?,
            angle_range_degrees: Number::read_within(data.child("true_angle_range"), 0.0..=1e6)?,
            track: read_track(data.child("coords"))?,
            beam_width_degrees: Number::read_within(receiver.child("beam_width"), 1e-9..=1e3)?,
            receiver_center_mhz: Number::read_within(receiver.child("center_freq"), 1e-6..=1e9)?,
            sample_count: Number::read_within(data.child("nsamples"), 16..=MAX_SAMPLES)?,
            depth: match bits.count()? {
                0 => Depth::Two,
                count => Depth::from_bits(count).ok_or_else(|| bits.is_not("2, 4, 8 or 16"))?,
            },
            ifft_len: Number::read_within(splitter.child("ifft_len"), 1..=MAX_SAMPLES)?,
            subband: subband.child("number").number()? as usize,
            center_hz: Number::read_within(subband.child("center"), 1.0..=1e15)?,
            base_hz: Number::read_within(subband.child("base"), 0.0..=1e15)?,
            sample_rate_hz: Number::read_within(subband.child("sample_rate"), 1.0..=1e10)?,
            settings: Settings::read(part(group, "analysis_cfg")?)?,
        };
        header.check_agreement().map_err(|cause| ErrorKind::Header.because(cause))?;
        Ok(header)
    }

    /// The time that the samples span.
    pub fn duration_s(&self) -> f64 {
        self.sample_count as f64 / self.sample_rate_hz
    }

    /// The time from the first sample to a Julian date.
    pub fn seconds_to(&self, time_jd: f64) -> f64 {
        (time_jd - self.start_jd) * SECONDS_PER_DAY
    }

    /// The beam's half-power width in this band.
    pub fn beam_in_band_degrees(&self) -> f64 {
        self.beam_width_degrees * (self.receiver_center_mhz * 1e6 / self.center_hz)
    }

    /// The lower edge of the band.
    pub fn lowest_hz(&self) -> f64 {
        self.base_hz - 0.5 * self.sample_rate_hz * (1.0 / self.ifft_len as f64)
    }

    /// Checks the fields against each other.
    fn check_agreement(&self) -> std::result::Result<(), String> {
        let samples = self.sample_count;
        let Settings { bsmooth_chunk_size: chunk, bsmooth_boxcar_length: boxcar, .. } =
            self.settings;
        if self.track.len() < 2 {
            return Err(format!(
                "<coords> needs two or more entries, and has {}",
                self.track.len()
            ));
        }
        if !self.track.is_sorted_by_key(|pointing| pointing.time_jd) {
            return Err("<coords> is not in order of <time>".into());
        }
        if let Some(length) = self.settings.lengths().find(|length| !(2..=samples).contains(length))
        {
            return Err(format!(
                "<analysis_fft_lengths> has the length {length}, which is not from 2 to <nsamples>, {samples}"
            ));
        }
        if chunk > samples {
            return Err(format!(
                "<bsmooth_chunk_size> is {chunk}, more than <nsamples>, {samples}"
            ));
        }
        if boxcar > chunk / 2 {
            return Err(format!(
                "<bsmooth_boxcar_length> is {boxcar}, more than half of <bsmooth_chunk_size>, {chunk}"
            ));
        }
        Ok(())
    }
}

fn part<'a>(parent: Element<'a>, name: &'a str) -> Result<Element<'a>> {
    let cause = || format!("the header's <{name}> is missing or out of place");
    parent.find(name).ok_or_else(|| ErrorKind::Header.because(cause()))
}

fn read_track(list: Element) -> std::result::Result<Vec<Pointing>, BadField> {
    let read = |entry: Element| {
        Ok(Pointing {
            time_jd: Number::read_within(entry.child("time"), 0.0..=1e8)?,
            ra_hours: Number::read_within(entry.child("ra"), -360.0..=360.0)?,
            dec_degrees: Number::read_within(entry.child("dec"), -360.0..=360.0)?,
        })
    };
    list.all("coordinate_t").map(read).collect()
}

/// The checked header in a text, and that header as a result file repeats it.
pub(super) fn read_header(text: &str) -> Result<(Header, String)> {
    let text = tags::without_comments(text);
    let element = Element::root(&text).child("workunit_header");
    Ok((Header::read(element)?, echo::echo(element)?))
}

impl From<BadField> for Error {
    fn from(cause: BadField) -> Self {
        ErrorKind::Header.because(cause)
    }
}
