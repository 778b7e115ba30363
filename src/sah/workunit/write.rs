//! Writing a work unit that the stock app can read too.

use super::header::{Header, Pointing, read_header};
use super::{payload, samples};
use crate::error::Result;
use crate::math::Complex32;
use crate::text::escape_xml;

/// The file for a header and its samples. A header that could not be read back is an error.
pub fn encode(header: &Header, samples: &[Complex32]) -> Result<String> {
    assert_eq!(samples.len(), header.sample_count);
    header.checked()?;
    let head = header_text(header);
    let data = payload::encode(&samples::pack(samples, header.depth));
    Ok(format!("<workunit>\n<app_name>setiathome_v8</app_name>\n{head}{data}</workunit>\n"))
}

impl Header {
    /// This header as it would be read back from a file, or why it would be refused.
    pub fn checked(&self) -> Result<Self> {
        Ok(read_header(&header_text(self))?.0)
    }
}

pub(super) fn header_text(header: &Header) -> String {
    let Header {
        start_jd,
        angle_range_degrees,
        beam_width_degrees,
        receiver_center_mhz,
        sample_count,
        ifft_len,
        subband,
        center_hz,
        base_hz,
        sample_rate_hz,
        ..
    } = header;
    let [name, tape, receiver, recorded] =
        [&header.name, &header.tape, &header.receiver, &header.recorded]
            .map(|text| escape_xml(text));
    let [(start_ra, start_dec), (end_ra, end_dec)] = [header.track.first(), header.track.last()]
        .map(|end| end.map_or((0.0, 0.0), |end| (end.ra_hours, end.dec_degrees)));
    let track: String = header.track.iter().map(pointing_text).collect();
    let (bits, settings) = (header.depth.bits(), header.settings.lines());
    format!(
        "<workunit_header>
  <name>{name}</name>
  <group_info>
    <tape_info>
      <name>{tape}</name>
      <start_time>{start_jd}</start_time>
    </tape_info>
    <name>{tape}</name>
    <data_desc>
      <start_ra>{start_ra}</start_ra>
      <start_dec>{start_dec}</start_dec>
      <end_ra>{end_ra}</end_ra>
      <end_dec>{end_dec}</end_dec>
      <true_angle_range>{angle_range_degrees}</true_angle_range>
      <time_recorded>{recorded}</time_recorded>
      <time_recorded_jd>{start_jd}</time_recorded_jd>
      <nsamples>{sample_count}</nsamples>
      <coords>
{track}      </coords>
    </data_desc>
    <receiver_cfg>
      <name>{receiver}</name>
      <beam_width>{beam_width_degrees}</beam_width>
      <center_freq>{receiver_center_mhz}</center_freq>
    </receiver_cfg>
    <recorder_cfg>
      <name>waterhole</name>
    </recorder_cfg>
    <splitter_cfg>
      <data_type>encoded</data_type>
      <ifft_len>{ifft_len}</ifft_len>
      <samples_per_wu>{sample_count}</samples_per_wu>
      <wu_bits_per_sample>{bits}</wu_bits_per_sample>
    </splitter_cfg>
    <analysis_cfg>
{settings}
    </analysis_cfg>
  </group_info>
  <subband_desc>
    <number>{subband}</number>
    <center>{center_hz}</center>
    <base>{base_hz}</base>
    <sample_rate>{sample_rate_hz}</sample_rate>
  </subband_desc>
</workunit_header>
"
    )
}

fn pointing_text(Pointing { time_jd, ra_hours, dec_degrees }: &Pointing) -> String {
    format!(
        "        <coordinate_t>
          <time>{time_jd}</time>
          <ra>{ra_hours}</ra>
          <dec>{dec_degrees}</dec>
        </coordinate_t>
"
    )
}
