//! The header as a result repeats it: a fixed list of fields, printed from their parsed values.

use crate::sah::tags::{BadField, Element};
use crate::text;

/// The children of each element, in order. `$` marks a string, `%` a list of f32, and
/// `list[item]` a list of elements. A name with no entry here is a number.
fn children(element: &str) -> Option<&'static str> {
    Some(match element {
        "workunit_header" => "$name group_info subband_desc sb_id",
        "group_info" => {
            "tape_info $name data_desc receiver_cfg recorder_cfg splitter_cfg analysis_cfg sb_id
             iq_modified alfa_filter_bank"
        }
        "tape_info" => "$name start_time last_block_time last_block_done missed tape_quality beam",
        "data_desc" => {
            "start_ra start_dec end_ra end_dec true_angle_range $time_recorded time_recorded_jd
             nsamples coords[coordinate_t]"
        }
        "coordinate_t" => "time ra dec",
        "receiver_cfg" => {
            "s4_id $name beam_width center_freq latitude longitude elevation diameter az_orientation
             %az_corr_coeff %zen_corr_coeff array_az_ellipse array_za_ellipse array_angle min_vgc"
        }
        "recorder_cfg" => "$name bits_per_sample sample_rate beams version",
        "splitter_cfg" => {
            "version $data_type fft_len ifft_len $filter $window samples_per_wu highpass
             $blanker_filter pfb_ntaps pfb_width_factor wu_bits_per_sample"
        }
        "analysis_cfg" => {
            "spike_thresh spikes_per_spectrum autocorr_thresh autocorr_per_spectrum autocorr_fftlen
             gauss_null_chi_sq_thresh gauss_chi_sq_thresh gauss_power_thresh gauss_peak_power_thresh
             gauss_pot_length pulse_thresh pulse_display_thresh pulse_max pulse_min pulse_fft_max
             pulse_pot_length triplet_thresh triplet_max triplet_min triplet_pot_length
             pot_overlap_factor pot_t_offset pot_min_slew pot_max_slew chirp_resolution
             analysis_fft_lengths bsmooth_boxcar_length bsmooth_chunk_size chirps[chirp_parameter_t]
             pulse_beams max_signals max_spikes max_autocorr max_gaussians max_pulses max_triplets
             keyuniq credit_rate"
        }
        "chirp_parameter_t" => "chirp_limit fft_len_flags",
        "subband_desc" => "number center base sample_rate",
        _ => return None,
    })
}

pub fn echo(header: Element) -> Result<String, BadField> {
    let mut printer = Printer { text: String::new(), indent: 2 };
    printer.element("workunit_header", header)?;
    Ok(printer.text)
}

struct Printer {
    text: String,
    indent: usize,
}

impl Printer {
    fn element(&mut self, name: &'static str, element: Element) -> Result<(), BadField> {
        let Some(fields) = children(name) else {
            self.leaf(name, &text::real(element.number()?));
            return Ok(());
        };
        self.line(&format!("<{name}>"));
        self.indent += 2;
        for field in fields.split_whitespace() {
            self.field(field, element)?;
        }
        self.close(name);
        Ok(())
    }

    fn field(&mut self, field: &'static str, parent: Element) -> Result<(), BadField> {
        if let Some(name) = field.strip_prefix('$') {
            self.leaf(name, &text::escape_xml(&parent.child(name).text()));
        } else if let Some(name) = field.strip_prefix('%') {
            self.coefficients(name, parent.child(name))?;
        } else if let Some((list, item)) = field.trim_end_matches(']').split_once('[') {
            // The stock app does not indent a list's items, yet steps back to close it.
            self.line(&format!("<{list}>"));
            for entry in parent.child(list).all(item) {
                self.element(item, entry)?;
            }
            self.close(list);
        } else {
            self.element(field, parent.child(field))?;
        }
        Ok(())
    }

    fn coefficients(&mut self, name: &str, list: Element) -> Result<(), BadField> {
        let print = |item: Element| Ok(text::general(f64::from(item.number()? as f32), 6));
        let values: Vec<_> = list.items().map(print).collect::<Result<_, _>>()?;
        self.text += &if values.is_empty() {
            format!("</{name}>\n")
        } else {
            text::csv_element(name, self.indent, values)
        };
        Ok(())
    }

    fn leaf(&mut self, name: &str, value: &str) {
        self.line(&format!("<{name}>{value}</{name}>"));
    }

    fn close(&mut self, name: &str) {
        self.indent = self.indent.saturating_sub(2);
        self.line(&format!("</{name}>"));
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("{:indent$}{line}\n", "", indent = self.indent);
    }
}
