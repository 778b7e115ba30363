//! A known pulsar in words, as a table and in pictures.

use std::io::{self, Write};

use super::outcome::{KnownPulsar, Pictures, Share};
use crate::dispersed::known::Clocks;
use crate::pulses::candidate::PulseKind;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html};
use crate::report::plot::Plot;
use crate::report::waterfall;
use crate::report::words::odds;
use crate::survey::listing::{Named, Place, Table};
use crate::text::{counted, general, seconds};

const ANCHOR: &str = "known-pulsar";

/// The first line of `profile.csv`, and then a line for each bin.
pub fn write_profile(pulsar: Option<&KnownPulsar>, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "phase,power_sigma")?;
    let points = pulsar.map(KnownPulsar::points).unwrap_or_default();
    points.iter().try_for_each(|[phase, power]| writeln!(file, "{phase:.6},{power:.4}"))
}

/// A time of observing.
fn duration(length_s: f64) -> String {
    match length_s {
        ..120.0 => seconds(length_s),
        ..7200.0 => format!("{:.0} minutes", length_s / 60.0),
        ..360_000.0 => format!("{} hours", general(length_s / 3600.0, 2)),
        _ => format!("{:.0} hours", length_s / 3600.0),
    }
}

fn assumption(clocks: Clocks) -> &'static str {
    match clocks {
        Clocks::Good => "Good clocks and one crystal",
        Clocks::StartsDiffer => "Poor clocks and one crystal",
        Clocks::AllDiffer => "Poor clocks and a new crystal error each time",
    }
}

impl KnownPulsar {
    /// The headline.
    pub fn answer(&self) -> String {
        let (name, odds, time) = (&self.name, odds(self.significance), duration(self.length_s));
        let odds = self.doubt.map_or(odds, |doubt| doubt.meaning().into());
        match self.clocks {
            Some(_) => format!("{name} is detected, at S/N {:.1} in {time}: {odds}.", self.snr),
            None => format!(
                "{name} is not detected in {time}. Its best peak has S/N {:.1}: {odds}.",
                self.snr
            ),
        }
    }

    /// What held of the clocks, or else what a detection needs.
    pub fn named(&self) -> Named {
        let largest = |value: fn(&Share) -> Option<f64>| {
            let values = self.recordings.iter().filter_map(value);
            values.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
        };
        let (ppm, offset) = (
            largest(|share| share.crystal_ppm),
            seconds(largest(|share| share.clock_offset_s).abs()),
        );
        let step = self.crystal_step_ppm;
        let aligned = "The nights were aligned on the pulse, which makes a peak even from noise, so only the \
            significance is evidence.";
        let text = match self.clocks {
            None if self.doubt.is_some() => {
                "A recording with the antenna turned away would show the same interference.".into()
            }
            None => format!(
                "If that peak is the pulsar, about {} more would detect it. A fainter pulsar needs longer.",
                duration(self.needed_s.unwrap_or(0.0))
            ),
            Some(Clocks::Good) if self.recordings.len() == 1 => {
                format!("The crystal is off by {ppm:.1} ± {step:.1} ppm.")
            }
            Some(Clocks::Good) => {
                format!("The clocks agree, and the crystal is off by {ppm:.1} ± {step:.1} ppm.")
            }
            Some(Clocks::StartsDiffer) => {
                format!(
                    "The clocks differ by up to {offset}, and the crystal is off by {ppm:.1} ± {step:.1} ppm. {aligned}"
                )
            }
            Some(Clocks::AllDiffer) => format!(
                "The clocks differ by up to {offset}, and the crystal changes, by up to {:.1} ppm. {aligned}",
                ppm.abs()
            ),
        };
        Named { label: "Profile".into(), anchor: ANCHOR.into(), text, rank: None }
    }

    /// The phase of each bin of the profile, and its height.
    fn points(&self) -> Vec<[f64; 2]> {
        let phase = |bin: usize| (bin as f64 + 0.5) / self.profile.len() as f64 - 0.5;
        self.profile.iter().enumerate().map(|(bin, &power)| [phase(bin), power.into()]).collect()
    }

    pub fn table(&self) -> Table {
        let known = |value: Option<f64>, decimals| {
            value.map_or(Cell::Text(String::new()), |v| Cell::Number(v, decimals))
        };
        let row = |share: &Share| {
            vec![
                Cell::Text(share.recording.clone()),
                Cell::Number(share.length_s, 0),
                Cell::Number(share.snr, 1),
                Cell::Number(share.period_s, 8),
                known(share.crystal_ppm, 1),
                known(share.clock_offset_s.map(|offset_s| 1e3 * offset_s), 1),
            ]
        };
        let headings =
            ["Recording", "Folded (s)", "S/N", "Period (s)", "Crystal (ppm)", "Clock (ms)"];
        Table {
            title: "Known pulsar",
            note: "Each recording's part in the profile. The period is the one that the ephemeris predicts at \
                the telescope. A crystal or a clock with a positive error runs fast."
                .into(),
            headings: headings.map(String::from).into(),
            rows: self.recordings.iter().map(row).collect(),
            figures: self.panel(),
            place: Place::First,
        }
    }

    fn panel(&self) -> Html {
        let Pictures { by_time, by_frequency, band_hz, growth } = &self.pictures;
        let phase = || Axis::new("Phase (turns)", -0.5, 0.5);
        let points = self.points();
        let profile = Plot::new(phase(), Axis::around("Power (σ)", points.iter().map(|point| point[1])))
            .model(&points)
            .figure(match self.is_aligned {
                true => "The profile of the aligned nights. Aligning raises the peak, so it is no evidence.",
                false => "The profile, turned so that its best peak lies in the middle. Noise has a best peak too.",
            });
        let (unit_s, label) = if self.length_s < 7200.0 {
            (60.0, "Folded (minutes)")
        } else {
            (3600.0, "Folded (hours)")
        };
        let length = self.length_s / unit_s;
        let by_time = (by_time.len() > 1).then(|| {
            waterfall::of_deviations(phase(), Axis::new(label, length, 0.0), by_time).figure(
                "Phase against time, through all the recordings. A pulsar runs straight down.",
            )
        });
        let by_frequency = (by_frequency.len() > 1).then(|| {
            let band = Axis::new("Frequency (MHz)", band_hz.low / 1e6, band_hz.high / 1e6);
            waterfall::of_deviations(phase(), band, by_frequency)
                .figure("Phase against frequency, at the pulsar's DM. A pulsar runs straight down.")
        });
        let growth = Vec::from_iter(growth.iter().map(|&[time_s, snr]| [time_s / unit_s, snr]));
        let last = growth.last().map_or(0.0, |point| point[1]);
        let root = Vec::from_iter(
            (0..=40).map(|step| f64::from(step) / 40.0).map(|x| [length * x * x, last * x]),
        );
        let growth = Plot::new(
            Axis::new(label, 0.0, length),
            Axis::around("S/N", growth.iter().map(|point| point[1])),
        )
        .model(&root)
        .trace(PulseKind::Fold, &growth)
        .figure("How the S/N grew, beside the square root of time. Interference comes in steps.");

        let significances = self.assumptions.iter().filter(|_| self.assumptions.len() > 1);
        let facts = [
            ("Significance", format!("{:.1}: {}", self.significance, odds(self.significance))),
            ("Width at half height", seconds(self.width_s)),
            (
                "Folded",
                format!(
                    "{} in {}",
                    duration(self.length_s),
                    counted(self.recordings.len(), "recording")
                ),
            ),
        ];
        let significances = significances.map(|tried| {
            (assumption(tried.clocks), format!("significance {:.1}", tried.significance))
        });
        let figures = [Some(profile), by_time, by_frequency, Some(growth)];
        html::panel(
            ANCHOR,
            &self.name,
            [
                html::paragraph(&self.named().text),
                html::facts(facts.into_iter().chain(significances)),
                html::columns(figures.into_iter().flatten()),
            ],
        )
    }
}
