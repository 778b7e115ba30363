//! Filterbanks with pulses and interference in them, made with nothing of the program's own.

use std::f64::consts::TAU;
use std::path::Path;

use serde_json::Value;

use crate::{WorkFolder, number};

const K: f64 = 4148.808;

/// Seeded random numbers.
pub struct Dice(pub u64);

impl Dice {
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * ((self.0 >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.between(0.0, 1.0).ln()).sqrt() * self.between(0.0, TAU).cos()
    }

    /// The height at each time of flat-topped bursts, whose widths and heights lie in two ranges.
    pub fn bursts(
        &mut self,
        count: usize,
        length_s: f64,
        widths_s: [f64; 2],
        heights: [f64; 2],
    ) -> impl Fn(f64) -> f64 + use<> {
        let mut burst =
            |_| [[0.0, length_s], widths_s, heights].map(|[low, high]| self.between(low, high));
        let all = Vec::from_iter((0..count).map(&mut burst));
        move |time_s| {
            all.iter()
                .filter(|[start, width, _]| (0.0..*width).contains(&(time_s - start)))
                .map(|burst| burst[2])
                .sum()
        }
    }
}

/// Two impulses of height 1 in each cycle of a grid that is 20 mHz off, and wanders by 30 mHz.
pub fn mains(hz: f64, time_s: f64) -> f64 {
    let cycles = (hz + 0.02) * time_s + 0.03 * 30.0 / TAU * (TAU * time_s / 30.0).sin();
    Source { dm: 0.0, snr: 0.0, width_s: 0.15, time_s: 0.3, period_s: Some(1.0) }
        .shape(2.0 * cycles)
}

/// Gaussian pulses. The S/N is that of a matched filter, and the width is at half power.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub dm: f64,
    pub snr: f64,
    pub width_s: f64,
    pub time_s: f64,
    pub period_s: Option<f64>,
}

impl Source {
    fn shape(&self, time_s: f64) -> f64 {
        let late_s = time_s - self.time_s;
        let late_s = self
            .period_s
            .map_or(late_s, |period_s| late_s - period_s * (late_s / period_s).round());
        if late_s.abs() < 4.0 * self.width_s {
            (-(2.0 * late_s / self.width_s).powi(2)).exp2()
        } else {
            0.0
        }
    }

    pub fn is_found_as(&self, found: &Value) -> bool {
        match (self.period_s, found["period_s"].as_f64()) {
            (Some(own_s), Some(found_s)) => (found_s / own_s - 1.0).abs() < 2e-3,
            (None, None) => {
                (number(found, "time_s") - self.time_s).abs() < 0.05
                    && (number(found, "dm") - self.dm).abs() < 3.0 + 0.1 * self.dm
            }
            _ => false,
        }
    }
}

/// Values by time and channel, in deviations of the noise.
#[derive(Clone)]
pub struct Sky {
    top_mhz: f64,
    step_mhz: f64,
    channels: usize,
    sample_s: f64,
    pub values: Vec<f64>,
}

impl Sky {
    pub fn noise(
        [top_mhz, step_mhz]: [f64; 2],
        channels: usize,
        [sample_s, length_s]: [f64; 2],
        seed: u64,
    ) -> Self {
        let mut dice = Dice(seed);
        let values =
            (0..(length_s / sample_s) as usize * channels).map(|_| dice.normal()).collect();
        Self { top_mhz, step_mhz, channels, sample_s, values }
    }

    /// 16 s of 400 to 464 MHz, which a unit of DM sweeps in 6.6 ms.
    pub fn uhf(seed: u64) -> Self {
        Self::noise([464.0, 2.0], 32, [1e-3, 16.0], seed)
    }

    /// 16 s of 1244 to 1500 MHz, which a unit of DM sweeps in 0.8 ms.
    pub fn l_band(seed: u64) -> Self {
        Self::noise([1500.0, 4.0], 64, [1e-3, 16.0], seed)
    }

    /// Adds `over_time(time_s)` times `spectrum(channel)`.
    pub fn with(mut self, over_time: impl Fn(f64) -> f64, spectrum: impl Fn(usize) -> f64) -> Self {
        for (sample, values) in self.values.chunks_mut(self.channels).enumerate() {
            let height = over_time(sample as f64 * self.sample_s);
            values
                .iter_mut()
                .enumerate()
                .for_each(|(channel, value)| *value += height * spectrum(channel));
        }
        self
    }

    pub fn with_sources(self, sources: &[Source]) -> Self {
        sources.iter().fold(self, |sky, source| sky.with_spectrum(source, |_| 1.0))
    }

    pub fn with_spectrum(mut self, source: &Source, spectrum: impl Fn(usize) -> f64) -> Self {
        let delay_s = |channel| {
            K * source.dm
                * ((self.top_mhz - self.step_mhz * channel as f64).powi(-2) - self.top_mhz.powi(-2))
        };
        let channels =
            Vec::from_iter((0..self.channels).map(|channel| (delay_s(channel), spectrum(channel))));
        let times_s =
            (0..self.values.len() / self.channels).map(|sample| sample as f64 * self.sample_s);
        let shape = times_s.flat_map(|time_s| {
            channels.iter().map(move |(delay_s, gain)| gain * source.shape(time_s - delay_s))
        });
        let shape = Vec::from_iter(shape);
        let gain = source.snr / shape.iter().map(|value| value * value).sum::<f64>().sqrt();
        self.values.iter_mut().zip(shape).for_each(|(value, shape)| *value += gain * shape);
        self
    }

    /// As a SIGPROC file.
    pub fn write(&self, path: &Path, start_mjd: f64) {
        let word = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
        let mut bytes = word("HEADER_START");
        for (key, value) in
            [("data_type", 1), ("nchans", self.channels as u32), ("nifs", 1), ("nbits", 32)]
        {
            bytes.extend(word(key).into_iter().chain(value.to_le_bytes()));
        }
        for (key, value) in [
            ("fch1", self.top_mhz),
            ("foff", -self.step_mhz),
            ("tstart", start_mjd),
            ("tsamp", self.sample_s),
        ] {
            bytes.extend(word(key).into_iter().chain(value.to_le_bytes()));
        }
        bytes.extend(word("HEADER_END"));
        bytes.extend(self.values.iter().flat_map(|value| (100.0 + *value as f32).to_le_bytes()));
        std::fs::write(path, bytes).unwrap();
    }

    /// Searches it into the folder `found` of a work folder.
    pub fn search_at(&self, work_folder: &WorkFolder, flags: &str) -> Value {
        self.write(&work_folder.path("dish.fil"), 61071.5);
        work_folder.pulses(Path::new("dish.fil"), flags)
    }

    pub fn search(&self, flags: &str) -> Value {
        self.search_at(&WorkFolder::new(), flags)
    }
}

/// The candidates that noise gives in under one search of a thousand.
pub fn convincing(catalogue: &Value) -> impl Iterator<Item = &Value> {
    catalogue["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| number(found, "significance") >= 3.0)
}

/// The convincing candidates that have no flag, and are not listed under a fold.
pub fn worthy(catalogue: &Value) -> Vec<&Value> {
    let is_worthy =
        |found: &&Value| found["fold"].is_null() && found["flags"].as_array().unwrap().is_empty();
    convincing(catalogue).filter(is_worthy).collect()
}

/// Requires the sources to be all that is worthy, and gives their S/N.
pub fn finds_only(catalogue: &Value, sources: &[Source]) -> Vec<f64> {
    let worthy = worthy(catalogue);
    assert_eq!(worthy.len(), sources.len(), "{:#}", catalogue["candidates"]);
    let snr = |source: &Source| {
        let found = worthy.iter().find(|found| source.is_found_as(found));
        number(found.unwrap_or_else(|| panic!("no {source:?} in {worthy:#?}")), "snr")
    };
    sources.iter().map(snr).collect()
}
