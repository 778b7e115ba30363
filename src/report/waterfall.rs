//! Drawing a waterfall: power against frequency and time.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::axis::{Axis, NARROWEST_PX};
use super::plot::Plot;
use crate::math::Span;
use crate::recording::Waterfall;
use crate::text::general;

/// Across is the frequency less that of the picture's line, under `label`, and down is the time.
pub fn plot(picture: &Waterfall, label: &str) -> Plot {
    let Waterfall { offsets_hz, times_s, powers, width, ref shades, .. } = *picture;
    let across = Axis::new(label, offsets_hz.low, offsets_hz.high);
    let down = Axis::new("Time (s)", times_s.high, times_s.low);
    let scale = png_url(&Vec::from_iter(0..SHADES), SHADES.into());
    let ends = [
        format!("Power {}", general(powers.low, 3)),
        format!("{} × median", general(powers.high, 3)),
    ];
    // A browser that shrinks a picture drops or dims a line one column wide. Here the brightest wins.
    let pooled = width.div_ceil(NARROWEST_PX);
    let brightest =
        shades.chunks(width).flat_map(|row| row.chunks(pooled)).flat_map(|run| run.iter().max());
    let narrow =
        (pooled > 1).then(|| png_url(&Vec::from_iter(brightest.copied()), width.div_ceil(pooled)));
    let urls = Vec::from_iter([png_url(shades, width)].into_iter().chain(narrow));
    Plot::of_image(across, down, &urls, &scale, [&ends[0], &ends[1]])
}

/// The columns of a picture with no drift taken out whose middles lie in a band. At least one stays.
pub fn cropped(picture: &Waterfall, band_hz: Span) -> Waterfall {
    let Waterfall { line, offsets_hz, width, .. } = *picture;
    let column_hz = offsets_hz.width() / width as f64;
    let column = |hz: f64| ((hz - line.frequency_hz - offsets_hz.low) / column_hz).round() as usize;
    let first = column(band_hz.low).min(width - 1);
    let end = column(band_hz.high).clamp(first + 1, width);
    let [low, high] = [first, end].map(|column| offsets_hz.low + column as f64 * column_hz);
    let shades = picture.shades.chunks(width).flat_map(|row| &row[first..end]).copied().collect();
    Waterfall { offsets_hz: Span { low, high }, width: end - first, shades, ..*picture }
}

/// A picture of rows of equal length, in deviations of the noise, from the top down.
pub fn of_deviations(across: Axis, down: Axis, rows: &[Vec<f32>]) -> Plot {
    const DARKEST: f32 = -2.0;
    let brightest = rows.iter().flatten().copied().fold(4.0, f32::max);
    let shade =
        |value: &f32| ((value - DARKEST) / (brightest - DARKEST) * f32::from(SHADES - 1)) as u8;
    let url = png_url(&Vec::from_iter(rows.iter().flatten().map(shade)), rows[0].len());
    let scale = png_url(&Vec::from_iter(0..SHADES), SHADES.into());
    Plot::of_image(across, down, &[url], &scale, ["Power −2", &format!("{brightest:.0} σ")])
}

/// A picture of rows of equal length, of shares from 0 to 1, from the top down.
pub fn of_shares(across: Axis, down: Axis, rows: &[Vec<f32>], label: &str) -> Plot {
    let shade = |share: &f32| (share * f32::from(SHADES - 1)).ceil() as u8;
    let url = png_url(&Vec::from_iter(rows.iter().flatten().map(shade)), rows[0].len());
    let scale = png_url(&Vec::from_iter(0..SHADES), SHADES.into());
    Plot::of_image(across, down, &[url], &scale, [&format!("{label} 0"), "100%"])
}

/// The label of an axis of frequencies that are counted from `origin_hz`.
pub fn offset_label(origin_hz: f64) -> String {
    format!("Frequency (Hz from {:.6} MHz)", origin_hz / 1e6)
}

const SHADES: u8 = Waterfall::SHADES;

/// From night blue through teal to pale yellow, lighter at every step.
fn colour(shade: u8) -> [u8; 3] {
    const STOPS: [[f32; 3]; 5] = [
        [8.0, 12.0, 36.0],
        [26.0, 60.0, 122.0],
        [24.0, 138.0, 150.0],
        [140.0, 208.0, 110.0],
        [255.0, 248.0, 190.0],
    ];
    let along = f32::from(shade) / f32::from(SHADES) * (STOPS.len() - 1) as f32;
    let [from, to] = [0, 1].map(|next| STOPS[along as usize + next]);
    [0, 1, 2].map(|part| (from[part] + (to[part] - from[part]) * along.fract()) as u8)
}

fn png_url(shades: &[u8], width: usize) -> String {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, (shades.len() / width) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..SHADES).flat_map(colour)));
    encoder.set_filter(png::Filter::NoFilter);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(shades));
    written.expect("whole rows go into memory");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file))
}
