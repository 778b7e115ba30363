//! `waterhole pulses`, as a user runs it.

#[path = "../common/mod.rs"]
mod common;

mod dish;
mod files;
mod interference;
mod known;
mod messages;
mod seams;
mod third_party;

use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

/// A folder of its own, to run the program in.
struct WorkFolder(TempDir);

impl WorkFolder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command line, whose words have single spaces between them.
    fn run(&self, line: &str) -> common::Outcome {
        common::program().current_dir(&self.0).args(line.split(' ')).output().unwrap().into()
    }

    fn succeed(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.code, Some(0), "{line}: {outcome:?}");
        outcome.stdout + &outcome.stderr
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Searches a recording into `found`, and gives `candidates.json`.
    fn pulses(&self, recording: &Path, flags: &str) -> Value {
        let mut command = common::program();
        command.current_dir(&self.0).arg("pulses").arg(recording).args(["-o", "found"]);
        let outcome = common::Outcome::from(command.args(flags.split(' ')).output().unwrap());
        assert_eq!(outcome.code, Some(0), "{flags}: {outcome:?}");
        serde_json::from_str(&self.text("found/candidates.json")).unwrap()
    }
}

fn number(value: &Value, field: &str) -> f64 {
    value[field].as_f64().unwrap_or_else(|| panic!("no {field} in {value}"))
}

/// The candidates of one kind, in order of time.
fn of_kind<'a>(catalogue: &'a Value, kind: &str) -> Vec<&'a Value> {
    let all = catalogue["candidates"].as_array().unwrap();
    let mut found = Vec::from_iter(all.iter().filter(|candidate| candidate["kind"] == kind));
    found.sort_by(|a, b| number(a, "time_s").total_cmp(&number(b, "time_s")));
    found
}

/// Voltages with dispersed pulses in them, made with nothing of the program's own.
mod sky {
    use std::f64::consts::TAU;
    use std::path::Path;

    use rustfft::FftPlanner;
    use rustfft::num_complex::Complex64;

    pub const RATE_HZ: f64 = 1e6;
    pub const CENTRE_HZ: f64 = 400e6;
    pub const FLAGS: &str = "--sample-rate 1M --center-frequency 400M";
    const K: f64 = 1e12 / 2.41e-4;

    /// The seconds that a pulse takes to cross the band, for each unit of DM.
    pub fn sweep_s() -> f64 {
        K * ((CENTRE_HZ - 0.5 * RATE_HZ).powi(-2) - (CENTRE_HZ + 0.5 * RATE_HZ).powi(-2))
    }

    #[derive(Clone, Copy, Debug)]
    pub struct Pulse {
        /// Its middle, at the top of the band.
        pub time_s: f64,
        pub dm: f64,
        pub samples: usize,
        /// In units of one sample's noise.
        pub energy: f64,
    }

    /// Noise of power 1 with the pulses in it. A higher frequency turns it anticlockwise.
    pub fn voltages(len: usize, pulses: &[Pulse], mut seed: u64) -> Vec<Complex64> {
        let mut even = || {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            ((seed >> 11) as f64 + 0.5) / (1u64 << 53) as f64
        };
        let mut sky = Vec::from_iter(
            (0..len).map(|_| Complex64::from_polar((-even().ln()).sqrt(), TAU * even())),
        );
        let mut planner = FftPlanner::new();
        for alike in pulses.chunk_by(|a, b| a.dm == b.dm) {
            let mut signal = vec![Complex64::ZERO; len];
            for pulse in alike {
                let first = (pulse.time_s * RATE_HZ) as usize - pulse.samples / 2;
                for z in &mut signal[first..][..pulse.samples] {
                    *z = Complex64::from_polar(
                        (pulse.energy / pulse.samples as f64).sqrt(),
                        TAU * even(),
                    );
                }
            }
            planner.plan_fft_forward(len).process(&mut signal);
            let top_hz = CENTRE_HZ + 0.5 * RATE_HZ;
            for (bin, z) in signal.iter_mut().enumerate() {
                let share = bin as f64 / len as f64;
                let hz = CENTRE_HZ + (share - share.round()) * RATE_HZ;
                // The slope of these turns against frequency is minus the delay K·DM·(1/f² − 1/top²).
                let turns = K * alike[0].dm * (hz - top_hz).powi(2) / (hz * top_hz * top_hz);
                *z *= Complex64::from_polar(1.0 / len as f64, TAU * turns);
            }
            planner.plan_fft_inverse(len).process(&mut signal);
            sky.iter_mut().zip(signal).for_each(|(z, pulse)| *z += pulse);
        }
        sky
    }

    /// As bare 32-bit floats.
    pub fn write(path: &Path, parts: impl IntoIterator<Item = f64>) {
        let bytes = parts.into_iter().flat_map(|part| (part as f32).to_le_bytes());
        std::fs::write(path, Vec::from_iter(bytes)).unwrap();
    }

    pub fn parts(voltages: &[Complex64]) -> impl Iterator<Item = f64> {
        voltages.iter().flat_map(|z| [z.re, z.im])
    }
}
