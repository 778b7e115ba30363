//! Writing a recording as SETI@home work units, for apps that know nothing of pieces.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::algorithm::MultiBeamSettings;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::{Complex32, Span};
use crate::multibeam::scene::LONGEST_CROSSING_SHARE;
use crate::recording::{
    Choices, Cover, Cutter, Layout, Observation, Origin, Recording, Slot, Subbands, UNIT_SAMPLES,
};
use crate::sah::workunit::{self, Depth, Header, Pointing};
use crate::text::general;
use crate::units::{SECONDS_PER_DAY, UNIX_EPOCH_JD};

/// A recording, and the work units to make of it.
pub struct Split {
    recording: Recording,
    layout: Layout,
    frequencies_hz: Span,
}

/// What the units' headers say beyond the recording's facts.
#[derive(Clone, Copy)]
pub struct UnitFormat {
    pub depth: Depth,
    pub max_drift_hz_per_s: f64,
}

/// The warning for a drift scan whose beam crossing does not fit in a slot's units.
pub fn unsought_gaussians(observation: &Observation, slot: &Slot) -> Option<String> {
    let unit_s = slot.times_s().width();
    let crossing_s = observation.crossing_s().filter(|s| s / unit_s > LONGEST_CROSSING_SHARE)?;
    // Longer units help only if one of them would fit both the crossing and the recording.
    let needed = (crossing_s / LONGEST_CROSSING_SHARE * slot.row_rate_hz()).min(1e12) as usize;
    let needed = needed.next_power_of_two();
    let length_s = observation.shape.length_s.unwrap_or(0.0);
    let can_help = UNIT_SAMPLES.contains(&needed) && needed as f64 / slot.row_rate_hz() <= length_s;
    let advice = if can_help { format!(": set --unit-samples {needed}") } else { String::new() };
    Some(format!(
        "no Gaussians are sought: a source takes {} s to cross the beam, which is more than 3/4 of \
         a unit's {unit_s:.0} s{advice}",
        general(crossing_s, 4)
    ))
}

impl Split {
    pub fn new(recording: Recording, choices: &Choices) -> Result<Self> {
        let mut layout = Layout::new(&recording, choices, Cover::WorkUnits)?;
        layout.warnings.extend(unsought_gaussians(&recording.observation, &layout.slots[0]));
        Ok(Self { recording, layout, frequencies_hz: choices.frequencies_hz })
    }

    fn units(&self) -> impl Iterator<Item = (&Slot, isize)> {
        self.layout.slots.iter().flat_map(|slot| {
            slot.subbands_in(self.frequencies_hz).map(move |subband| (slot, subband))
        })
    }

    pub fn unit_count(&self) -> usize {
        self.units().count()
    }

    /// The recording's facts, and those of its units.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = self.recording.observation.facts();
        facts.push(("Units", Slot::describe(self.layout.slots.iter(), self.frequencies_hz)));
        facts
    }

    /// The recording's warnings, and those of the cut.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.recording.observation.warnings.iter().chain(&self.layout.warnings)
    }

    /// Writes each unit to `folder` as `NAME.wu`, on the current thread pool, and tells `advanced`
    /// after each. Gives the number of units that were left out because they are silent.
    pub fn write(
        &self,
        format: UnitFormat,
        folder: &Path,
        advanced: &(dyn Fn() + Sync),
    ) -> Result<usize> {
        self.check_frequencies().map_err(|error| error.in_file(&self.recording.path))?;
        let path = |slot: &Slot, subband| folder.join(self.name(slot, subband) + ".wu");
        let signature = self.signature()?;
        let paths = self.units().map(|(slot, subband)| path(slot, subband));
        files::reserve(paths, |_, unit| unit.ends_with(signature.as_bytes()))?;
        let mut cutter = Cutter::new(&self.recording, folder);
        let silent = AtomicUsize::new(0);
        for slot in &self.layout.slots {
            let subbands = Vec::from_iter(slot.subbands_in(self.frequencies_hz));
            cutter.filter(slot, &subbands)?;
            let write = |&subband: &isize| {
                match cutter.order(slot, subband).samples()?.pop().flatten() {
                    Some(samples) => {
                        let text = self.encode(slot, subband, samples, format)? + &signature;
                        files::write(&path(slot, subband), text.as_bytes())?;
                    }
                    None => _ = silent.fetch_add(1, Ordering::Relaxed),
                }
                advanced();
                Ok::<_, Error>(())
            };
            let share = subbands.len().div_ceil(Cutter::at_once(slot.row_count()));
            subbands
                .par_chunks(share)
                .try_for_each(|subbands| subbands.iter().try_for_each(write))?;
        }
        Ok(silent.into_inner())
    }

    fn encode(
        &self,
        slot: &Slot,
        subband: isize,
        mut samples: Vec<Complex32>,
        format: UnitFormat,
    ) -> Result<String> {
        if subband == 0 && self.recording.streams[slot.streams[0]].is_unsigned() {
            subtract_mean(&mut samples);
        }
        workunit::encode(&self.header(slot, subband, format), &samples)
    }

    /// The last line of each unit. Two recordings of one name give units of the same names, and
    /// this tells them apart.
    fn signature(&self) -> Result<String> {
        Ok(format!("<!-- recording {:08x} -->\n", self.recording.checksum()?))
    }

    fn check_frequencies(&self) -> Result<()> {
        let refuse = |cause: &str| Err(ErrorKind::Input.because(cause));
        if self.recording.observation.center_frequency_hz.origin == Origin::Assumed {
            return refuse("a work unit needs a sky frequency: set --center-frequency");
        }
        match self.units().find(|(slot, subband)| slot.rectangle(*subband).middle_hz < 1.0) {
            None => Ok(()),
            Some((slot, _)) => refuse(&format!(
                "a work unit must lie above 0 Hz: check --center-frequency, or set --frequency-span {:.0}:",
                slot.spacing_hz()
            )),
        }
    }

    /// `RECORDING.cCHANNEL.pPOLARISATION.tMILLISECONDS.SUBBAND`
    fn name(&self, slot: &Slot, subband: isize) -> String {
        let name = &self.recording.observation.name;
        let start_ms = (slot.times_s().low * 1e3).round();
        let number = in_transform_order(slot, subband);
        format!("{name}.c{}.p{}.t{start_ms}.{number}", slot.channel, slot.polarisations[0])
    }

    fn header(&self, slot: &Slot, subband: isize, format: UnitFormat) -> Header {
        let observation = &self.recording.observation;
        let settings = MultiBeamSettings {
            max_drift_hz_per_s: format.max_drift_hz_per_s,
            beam_crossing_s: observation.crossing_s(),
            leniency: 1.0,
        };
        let scene = settings.scene(slot);
        let beam_width_degrees = observation.beam_width_degrees.value;
        let base_hz = slot.rectangle(subband).middle_hz;
        let times_s = slot.times_s();
        let pointing = |time_s: f64| {
            let position = observation.position_at(time_s);
            let time_jd = UNIX_EPOCH_JD + (observation.start_unix_s() + time_s) / SECONDS_PER_DAY;
            Pointing { time_jd, ra_hours: position.ra_hours, dec_degrees: position.dec_degrees }
        };
        let track = vec![pointing(times_s.low), pointing(times_s.high)];
        let start = jiff::SignedDuration::try_from_secs_f64(times_s.low)
            .and_then(|offset| observation.start_time.value.checked_add(offset));
        Header {
            name: self.name(slot, subband),
            tape: observation.name.clone(),
            receiver: observation.telescope.clone(),
            recorded: start.map_or(String::new(), |t| t.strftime("%a %b %e %T %Y").to_string()),
            start_jd: track[0].time_jd,
            angle_range_degrees: scene.angle_range_degrees(beam_width_degrees),
            track,
            beam_width_degrees,
            receiver_center_mhz: base_hz / 1e6,
            sample_count: scene.sample_count,
            depth: format.depth,
            ifft_len: 1,
            subband: in_transform_order(slot, subband),
            center_hz: base_hz,
            base_hz,
            sample_rate_hz: scene.sample_rate_hz,
            settings: scene.stock_settings(beam_width_degrees),
        }
    }
}

fn in_transform_order(slot: &Slot, subband: isize) -> usize {
    match slot.subbands {
        Subbands::Voltages { division, .. } => division.place(subband),
        _ => unreachable!("only voltages give work units"),
    }
}

/// The zero of unsigned samples is only roughly known, and what is left would overflow the unit.
fn subtract_mean(samples: &mut [Complex32]) {
    let sum: Complex32 = samples.chunks(1024).map(|block| block.iter().sum::<Complex32>()).sum();
    let mean = sum / samples.len() as f32;
    samples.iter_mut().for_each(|sample| *sample -= mean);
}
