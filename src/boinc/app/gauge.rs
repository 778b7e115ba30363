//! The share of a task that is done, between the search's reports.
//!
//! A batch takes seconds on the CPU, which is much of a short task. So the gauge runs on at the
//! latest pace. Its clock is the process's CPU time, which stands still in a pause.

/// A shorter span says little about the pace.
const SHORTEST_SPAN_S: f64 = 0.2;
/// A pace is trusted for this many times its span, since the next batch may be so much longer.
const REACH: f64 = 16.0;
/// The most that shows before the result is written.
pub const NEARLY_DONE: f64 = 0.99;

#[derive(Default)]
pub struct Gauge {
    latest: Mark,
    /// Where the span that is being timed began.
    span_start: Option<Mark>,
    /// The time and the share of the last whole span.
    span: Option<Mark>,
    shown: f64,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    cpu_s: f64,
    fraction: f64,
}

impl Gauge {
    /// Takes a report from the search.
    pub fn set(&mut self, cpu_s: f64, fraction: f64) {
        self.latest = Mark { cpu_s, fraction };
        let start = *self.span_start.get_or_insert(self.latest);
        if cpu_s - start.cpu_s >= SHORTEST_SPAN_S {
            self.span =
                Some(Mark { cpu_s: cpu_s - start.cpu_s, fraction: fraction - start.fraction });
            self.span_start = Some(self.latest);
        }
    }

    /// The likely share by now. It never falls.
    pub fn read(&mut self, cpu_s: f64) -> f64 {
        let Mark { cpu_s: reported_s, fraction } = self.latest;
        let gained = |span: Mark| span.fraction * ((cpu_s - reported_s) / span.cpu_s).min(REACH);
        let likely = (fraction + self.span.map_or(0.0, gained)).min(NEARLY_DONE);
        self.shown = self.shown.max(fraction).max(likely);
        self.shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_runs_on_at_the_latest_pace_and_neither_falls_nor_finishes_by_itself() {
        let mut gauge = Gauge::default();
        gauge.set(1.0, 0.25);
        assert_eq!(gauge.read(2.0), 0.25, "a checkpoint's share sets no pace");
        gauge.set(2.0, 0.28125);
        assert_eq!(gauge.read(3.0), 0.3125);
        assert_eq!(gauge.read(100.0), 0.78125, "a stall must show");
        gauge.set(101.0, 0.5);
        assert_eq!(gauge.read(101.0), 0.78125);
        assert_eq!(gauge.read(500.0), NEARLY_DONE);
        gauge.set(501.0, 1.0);
        assert_eq!(gauge.read(501.0), 1.0);
    }
}
