//! A frequency that drifts and bends.

/// f(t) = `offset_hz` + `drift_hz_per_s`·u + `bend_hz_per_s2`·u²/2, with u = t − `time_s`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Path {
    pub time_s: f64,
    pub offset_hz: f64,
    pub drift_hz_per_s: f64,
    pub bend_hz_per_s2: f64,
}

/// A signal's frequency at one time.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub time_s: f64,
    pub offset_hz: f64,
}

impl Path {
    #[inline(always)]
    pub fn at(self, time_s: f64) -> f64 {
        let u = time_s - self.time_s;
        self.offset_hz + u * (self.drift_hz_per_s + u * self.bend_hz_per_s2 / 2.0)
    }

    #[inline(always)]
    pub fn drift_at(self, time_s: f64) -> f64 {
        self.drift_hz_per_s + self.bend_hz_per_s2 * (time_s - self.time_s)
    }

    /// The phase in turns: the integral of the frequency from the path's own time to `time_s`.
    #[inline(always)]
    pub fn turns_at(self, time_s: f64) -> f64 {
        let u = time_s - self.time_s;
        u * (self.offset_hz + u * (self.drift_hz_per_s / 2.0 + u * self.bend_hz_per_s2 / 6.0))
    }

    /// The factors of u, u² and u³ in [`turns_at`](Self::turns_at), if u is the time over a span.
    #[inline(always)]
    pub fn phase_terms(self, span_s: f64) -> [f32; 3] {
        [
            (self.offset_hz * span_s) as f32,
            (self.drift_hz_per_s * span_s * span_s / 2.0) as f32,
            (self.bend_hz_per_s2 * span_s * span_s * span_s / 6.0) as f32,
        ]
    }

    /// The same path, described at another time.
    pub fn about(self, time_s: f64) -> Self {
        Self { time_s, offset_hz: self.at(time_s), drift_hz_per_s: self.drift_at(time_s), ..self }
    }

    /// The sagitta: how far the middle of a span departs from the straight line between its ends, |f̈|·T²/8.
    pub fn sag_hz(self, span_s: f64) -> f64 {
        self.bend_hz_per_s2.abs() * span_s * span_s / 8.0
    }

    /// The straight line of least squares over a span around the path's own time. The mean of f̈·u²/2 over
    /// the span is f̈·T²/24, which goes into the offset.
    pub fn straight(self, span_s: f64) -> Self {
        let offset_hz = self.offset_hz + self.bend_hz_per_s2 * span_s * span_s / 24.0;
        Self { offset_hz, bend_hz_per_s2: 0.0, ..self }
    }

    /// The sum of two paths, described at the time of this one.
    pub fn plus(self, other: Self) -> Self {
        Self {
            time_s: self.time_s,
            offset_hz: self.offset_hz + other.at(self.time_s),
            drift_hz_per_s: self.drift_hz_per_s + other.drift_at(self.time_s),
            bend_hz_per_s2: self.bend_hz_per_s2 + other.bend_hz_per_s2,
        }
    }

    /// The path of least squares through points at three times or more, described at `time_s`.
    pub fn through(points: &[Point], time_s: f64) -> Self {
        let mean = |term: &dyn Fn(&Point) -> f64| {
            points.iter().map(term).sum::<f64>() / points.len() as f64
        };
        // 1, u and `curve` are orthogonal over the points, so each is fitted by itself.
        let middle_s = mean(&|point| point.time_s);
        let u = |point: &Point| point.time_s - middle_s;
        let spread = mean(&|point| u(point) * u(point));
        let skew = mean(&|point| u(point) * u(point) * u(point)) / spread;
        let curve = |point: &Point| u(point) * (u(point) - skew) - spread;
        let slope = mean(&|point| u(point) * point.offset_hz) / spread;
        let half_bend = mean(&|point| curve(point) * point.offset_hz)
            / mean(&|point| curve(point) * curve(point));
        let path = Self {
            time_s: middle_s,
            offset_hz: mean(&|point| point.offset_hz) - half_bend * spread,
            drift_hz_per_s: slope - half_bend * skew,
            bend_hz_per_s2: 2.0 * half_bend,
        };
        path.about(time_s)
    }

    /// The root of the mean square distance to some points.
    pub fn scatter_hz(self, points: &[Point]) -> f64 {
        let misses = points.iter().map(|point| point.offset_hz - self.at(point.time_s));
        (misses.map(|miss| miss * miss).sum::<f64>() / points.len() as f64).sqrt()
    }
}
