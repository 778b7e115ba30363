//! An axis: a label with its unit, a span, and round values to mark.

/// The width of a digit in a tick.
pub(super) const CHARACTER_PX: usize = 8;
/// The width of a plot on a phone.
pub(super) const NARROWEST_PX: usize = 220;

/// One axis of a plot.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    /// The value at the left or the bottom, and that at the other end.
    ends: [f64; 2],
}

impl Axis {
    /// An axis from exactly one value to another, which may be the lower.
    pub fn new(label: impl Into<String>, from: f64, to: f64) -> Self {
        Self { label: label.into(), ends: [from, to] }
    }

    /// An axis that holds all the values, with a little room around them.
    pub fn around(label: impl Into<String>, values: impl IntoIterator<Item = f64> + Clone) -> Self {
        let [low, high] = [f64::min, f64::max]
            .map(|extreme| values.clone().into_iter().reduce(extreme).unwrap_or(0.0));
        let room = if high > low { 0.06 * (high - low) } else { 1.0 };
        Self::new(label, low - room, high + room)
    }

    /// An axis from zero to a little above the highest value.
    pub fn up_to(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(label, 0.0, 1.12 * values.into_iter().fold(1.0, f64::max))
    }

    /// How far along a value lies. One far outside is drawn nearer, where it is still outside.
    pub(super) fn percent(&self, value: f64) -> f64 {
        let [from, to] = self.ends;
        let percent = 100.0 * (value - from) / (to - from);
        if percent.is_nan() { -1000.0 } else { percent.clamp(-1000.0, 1000.0) }
    }

    /// Up to seven multiples of 1, 2 or 5 times a power of ten, each with its text.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let [from, to] = self.ends;
        let (low, high) = (from.min(to), from.max(to));
        let least_step = (high - low) / 6.0;
        let decade = 10f64.powf(least_step.log10().floor());
        let mut steps = [1.0, 2.0, 5.0, 10.0].into_iter().map(|factor| factor * decade);
        let Some(step) = steps.find(|&step| step >= least_step && step.is_normal()) else {
            return Vec::new();
        };
        let decimals = (-step.log10() - 1e-9).ceil().clamp(0.0, 12.0) as usize;
        let values = (0..7).map(|index| ((low / step).ceil() + f64::from(index)) * step);
        let values = values.take_while(|&value| value <= high);
        values.map(|value| (value, format!("{value:.decimals$}").replace('-', "−"))).collect()
    }

    /// Every one of those, or every second or third, so that they fit side by side on a phone.
    pub(super) fn ticks_across(&self) -> Vec<(f64, String)> {
        let ticks = self.ticks();
        let [(first, _), (second, _), ..] = ticks[..] else { return ticks };
        let apart_px =
            (self.percent(first) - self.percent(second)).abs() / 100.0 * NARROWEST_PX as f64;
        let longest = ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0);
        let stride = ((CHARACTER_PX * (longest + 1)) as f64 / apart_px).ceil();
        let is_kept =
            |(value, _): &(f64, String)| (value / (second - first)).round() % stride == 0.0;
        ticks.into_iter().filter(is_kept).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(from: f64, to: f64) -> Vec<String> {
        Axis::new("", from, to).ticks().into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn ticks_are_round_whichever_way_the_axis_runs() {
        assert_eq!(texts(107.4, 0.0), ["0", "20", "40", "60", "80", "100"]);
        assert_eq!(texts(-0.14, 0.21), ["−0.1", "0.0", "0.1", "0.2"]);
    }

    #[test]
    fn long_ticks_across_are_fewer() {
        let count = |from, to| Axis::new("", from, to).ticks_across().len();
        assert_eq!([count(0.0, 6.0), count(-1.2e6, 1.2e6)], [7, 3]);
    }

    #[test]
    fn an_empty_or_endless_axis_has_no_ticks() {
        assert!(texts(3.0, 3.0).is_empty());
        assert!(texts(f64::MIN, f64::MAX).is_empty());
    }
}
