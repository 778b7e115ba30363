//! Tones in filterbanks with the faults of real products: a bandpass, lost spectra, masks and RFI.

use serde_json::{Value, json};
use waterhole::internals::Random;

use crate::found::{Found, number};
use crate::recorders::sigproc;
use crate::sky::CENTER_HZ;
use crate::work_folder::{WorkFolder, assert_has};

/// A clean tone: its channel in the file at the start, its drift in Hz/s, and its strength.
#[derive(Clone, Copy, Debug)]
pub struct Line(pub f64, pub f64, pub f64);

/// A filterbank whose channels run down from 1420 MHz.
#[derive(Clone)]
pub struct Product {
    pub channels: usize,
    pub channel_hz: f64,
    pub row_s: f64,
    pub cells: Vec<f32>,
}

impl Product {
    /// Gamma noise by Wilson and Hilferty's cube, with as many terms as two polarisations give.
    pub fn noise(seed: u64, rows: usize, channels: usize, channel_hz: f64, row_s: f64) -> Self {
        let mut random = Random::new(seed);
        let variance = (2.0 * channel_hz * row_s).recip() as f32;
        let cell =
            |_| (1.0 - variance / 9.0 + random.noise().re * (2.0 * variance).sqrt() / 3.0).powi(3);
        Self { channels, channel_hz, row_s, cells: (0..rows * channels).map(cell).collect() }
    }

    /// Breakthrough Listen's finest product.
    pub fn fine(channels: usize) -> Self {
        Self::noise(1, 16, channels, 2.794, 18.25)
    }

    /// Its mid-resolution product.
    fn middle(channels: usize) -> Self {
        Self::noise(1, 272, channels, 2861.0, 1.074)
    }

    pub fn with(self, lines: &[Line]) -> Self {
        lines.iter().fold(self, |product, &line| product.with_in_rows(line, |_| true))
    }

    /// Adds a tone with its smear and its sinc² skirts.
    pub fn with_in_rows(mut self, line: Line, is_on: impl Fn(usize) -> bool) -> Self {
        let Line(first, drift, strength) = line;
        let steps = 1 + (4.0 * drift.abs() * self.row_s / self.channel_hz) as usize;
        let power = strength / self.channel_hz / steps as f64;
        let reach = 4 + (strength / self.channel_hz).sqrt() as i64;
        for (row, cells) in
            self.cells.chunks_mut(self.channels).enumerate().filter(|(n, _)| is_on(*n))
        {
            for step in 0..steps {
                let time_s = (row as f64 + (step as f64 + 0.5) / steps as f64) * self.row_s;
                let place = first - drift * time_s / self.channel_hz;
                for channel in place as i64 - reach..=place as i64 + reach {
                    let angle = std::f64::consts::PI * (channel as f64 - place) + 1e-9;
                    if let Some(cell) = cells.get_mut(channel as usize) {
                        *cell += (power * (angle.sin() / angle).powi(2)) as f32;
                    }
                }
            }
        }
        self
    }

    /// Replaces each cell by a function of its row, its channel and its value.
    pub fn map(mut self, mut change: impl FnMut(usize, usize, f32) -> f32) -> Self {
        let channels = self.channels;
        let cells = self.cells.iter_mut().enumerate();
        cells.for_each(|(n, cell)| *cell = change(n / channels, n % channels, *cell));
        self
    }

    /// Coarse channels that fall to half at their edges, under a ripple, each with a DC spike. The
    /// first `cut` channels are missing.
    fn through_filter_bank(self, width: usize, cut: usize) -> Self {
        let level = |channel: usize| {
            let place = (channel + cut) % width;
            let from_edge = place.min(width - place) as f32 / width as f32;
            let spike = if place == width / 2 { 10.0 + (channel % 23) as f32 } else { 1.0 };
            let ripple = 1.0 + 0.03 * (9.0 * channel as f32 / self.channels as f32).sin();
            5e6 * spike * ripple * (1.0 - 0.5 * (-(from_edge / 0.05).powi(2)).exp())
        };
        let levels = Vec::from_iter((0..self.channels).map(level));
        self.map(|_, channel, cell| cell * levels[channel])
    }

    pub fn file(&self) -> Vec<u8> {
        let counts = [("nchans", self.channels as i32), ("nbits", 32), ("nifs", 1)];
        let reals = [("tsamp", self.row_s), ("foff", -self.channel_hz / 1e6)];
        sigproc(
            &counts,
            &reals,
            &Vec::from_iter(self.cells.iter().flat_map(|cell| cell.to_le_bytes())),
        )
    }

    pub fn search(&self, flags: &str) -> Found {
        let work_folder = WorkFolder::new();
        work_folder.put("scan.fil", self.file());
        Found::by(&work_folder, &format!("scan.fil {flags}"))
    }

    pub fn holds(&self, candidate: &Value, Line(first, drift, _): Line) -> bool {
        let hz = CENTER_HZ - first * self.channel_hz + drift * number(candidate, "time_s");
        let miss_hz = (number(candidate, "detection_frequency_hz") - hz).abs();
        miss_hz <= 3.0 * self.channel_hz + drift.abs() * self.row_s
    }

    /// Requires one convincing candidate for each line, and no other.
    #[track_caller]
    fn gives_just(&self, lines: &[Line], flags: &str) -> Found {
        let found = self.search(flags);
        let listed = found.convincing();
        let is_seen = |&line: &Line| listed.iter().any(|candidate| self.holds(candidate, line));
        assert!(
            listed.len() == lines.len() && lines.iter().all(is_seen),
            "{}",
            found.printed.stdout
        );
        found
    }
}

/// Faint tones that drift either way, evenly through a band.
fn spread(channels: usize, count: usize, strength: f64) -> Vec<Line> {
    let line = |n: usize| {
        let place = (n as f64 + 0.37) * channels as f64 / count as f64;
        Line(place, [0.1, -0.17, 0.29, -0.12][n % 4], strength)
    };
    (0..count).map(line).collect()
}

#[test]
fn steady_tones_are_found_on_the_slopes_of_coarse_channels_however_few() {
    for (count, flags) in [(2, "--coarse-width 1024"), (8, "")] {
        let lines = Vec::from_iter(
            (0..count).map(|n| Line((1027 * n + [25, 340][n % 2]) as f64, 0.0, 29.0)),
        );
        let product = Product::middle(1024 * count).with(&lines).through_filter_bank(1024, 0);
        product.gives_just(&lines, flags);
    }
}

#[test]
fn planted_tones_come_back_under_a_bandpass_only_if_they_are_strong_enough() {
    let product = Product::middle(8192).through_filter_bank(1024, 0);
    let found =
        product.search("--inject --inject-strengths 0.001,40 --inject-count 40 --inject-drifts 0");
    let recovered = [0, 1].map(|row| number(&found.json["injection"][row], "recovered"));
    assert!(recovered[0] == 0.0 && recovered[1] >= 38.0, "{recovered:?}");
}

#[test]
fn neither_a_steady_tone_nor_a_bright_sweep_becomes_bandpass() {
    let lines = [Line(3000.0, 0.0, 1.1), Line(6000.0, 1.5, 3000.0), Line(11_000.3, 0.0, 300.0)];
    let product = Product::fine(16_384).with(&lines).through_filter_bank(16_384, 0);
    let found = product.gives_just(&lines, "--coarse-width 16384");
    let strengths = [0, 1].map(|rank| number(found.convincing()[rank], "strength"));
    assert!((strengths[0] / 3000.0 - 1.0).abs() < 0.2 && (strengths[1] / 300.0 - 1.0).abs() < 0.2);
}

#[test]
fn a_tone_that_ends_four_channels_from_a_brighter_carrier_is_a_candidate_of_its_own() {
    let lines = [Line(3000.0, -0.06, 6.0), Line(3010.3, 0.0, 20.0)];
    Product::fine(8192).with(&lines).gives_just(&lines, "");
}

#[test]
fn lost_packets_and_a_burst_give_no_candidates_and_the_burst_is_listed() {
    let lines = spread(65_536, 8, 2.5);
    let gain = |row, channel| match (row, channel) {
        (5, ..30_001) => 0.5,
        (9, 40_100..43_000) => 8.0,
        _ => 1.0,
    };
    let product =
        Product::fine(65_536).with(&lines).map(|row, channel, cell| cell * gain(row, channel));
    let found = product.gives_just(&lines, "");
    let blanked = &found.json["blanked"][0]["frequencies_hz"][0];
    let burst_hz = CENTER_HZ - 41_500.0 * product.channel_hz;
    assert!(number(blanked, "low") < burst_hz && burst_hz < number(blanked, "high"), "{blanked}");
}

#[test]
fn masked_cells_count_neither_for_a_tone_nor_against_it() {
    let lines = spread(16_384, 4, 3.0);
    let mut random = Random::new(2);
    let is_bad = Vec::from_iter((0..16_384).map(|_| random.between(0.0, 1.0) < 0.1));
    for filling in [f32::NAN, 0.0, 1.0] {
        let product = Product::noise(1, 32, 16_384, 2.794, 18.25).with(&lines);
        let product = product
            .map(|row, channel, cell| if row >= 18 || is_bad[channel] { filling } else { cell });
        let found = product.gives_just(&lines, "");
        let is_true = |candidate: &&Value| (2.0..3.6).contains(&number(candidate, "strength"));
        assert!(found.convincing().iter().all(is_true), "{}", found.printed.stdout);
    }
}

#[test]
fn spectra_that_are_smoothed_in_time_give_no_more_chance_candidates() {
    let lines =
        spread(4096, 4, 1.5).into_iter().map(|Line(place, drift, s)| Line(place, drift / 3.0, s));
    let lines = Vec::from_iter(lines);
    let mut before = vec![1.0; 4096];
    let product = Product::noise(1, 300, 4096, 1.0, 1.0).with(&lines).map(|_, channel, cell| {
        before[channel] = (before[channel] + cell) / 2.0;
        before[channel]
    });
    assert!(product.gives_just(&lines, "--max-drift 1").candidates().len() < lines.len() + 3);
}

#[test]
fn dc_spikes_are_masked_in_a_cut_out_whose_header_names_no_coarse_channels() {
    let lines = [Line(1900.0, 0.1, 3.0), Line(2600.0, 0.0, 3.0)];
    let product = Product::fine(3500).with(&lines).through_filter_bank(512, 300);
    assert_has(&product.gives_just(&lines, "").printed.stderr, &["repeats every 512 channels"]);
    assert_eq!(product.search("--coarse-width 1").convincing().len(), 2 + 6);
}

#[test]
fn decibels_and_spectra_with_no_mean_give_the_strengths_of_the_powers() {
    let lines = spread(16_384, 4, 2.5);
    let scales: [fn(f32) -> f32; 3] = [
        |cell| 7.0 * (cell - 1.0),
        |cell| 10.0 * cell.log10() - 60.0,
        |cell| 10.0 * cell.log10() + 60.0,
    ];
    for scale in scales {
        let found =
            Product::fine(16_384).with(&lines).map(|_, _, cell| scale(cell)).gives_just(&lines, "");
        let is_true = |candidate: &&Value| (1.5..3.0).contains(&number(candidate, "strength"));
        assert!(found.convincing().iter().all(is_true), "{}", found.printed.stdout);
    }
}

#[test]
fn a_bright_tone_is_a_candidate_if_it_lasts_one_spectrum_or_two() {
    for (strength, rows) in [(300.0, 5..7), (30.0, 9..10), (1e5, 0..1)] {
        let line = Line(9000.3, -0.2, strength);
        let product = Product::fine(16_384).with_in_rows(line, |row| rows.contains(&row));
        let found = product.gives_just(&[line], "");
        let measured = number(found.convincing()[0], "strength");
        assert!((measured / strength - 1.0).abs() < 0.25, "{measured}");
    }
}

#[test]
fn a_line_wider_than_any_boxcar_is_found_with_its_width_and_its_drift() {
    for (width_hz, height, drift) in [(1000.0, 1.0, 0.0), (100.0, 10.0, 0.0), (600.0, 2.0, 1.0)] {
        let product = Product::fine(32_768).map(|row, channel, cell| {
            let offset_hz = (channel as f32 - 20_000.0) * 2.794 + drift * 18.25 * row as f32;
            cell * (1.0 + height * 0.5_f32.powf((2.0 * offset_hz / width_hz).powi(2)))
        });
        let found = product.search("");
        let [line] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
        assert!((number(line, "width_hz") / f64::from(width_hz) - 1.0).abs() < 0.25, "{line}");
        assert!((number(line, "drift_hz_per_s") - f64::from(drift)).abs() < 0.1, "{line}");
    }
}

#[test]
fn wide_channels_give_about_the_stated_number_of_chance_candidates() {
    let found = Product::noise(1, 16, 1 << 19, 2861.0, 18.0).search("--leniency 8");
    let ratio = found.candidates().len() as f64 / number(&found.json, "expected_by_chance");
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
    assert_eq!(json!(found.convincing()), json!([]));
}
