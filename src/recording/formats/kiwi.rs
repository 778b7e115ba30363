//! A KiwiSDR's time stamps, which give its true rate and show lost and repeated packets.

use super::timeline;
use crate::math::wrap;

const WEEK_S: f64 = 604_800.0;

/// One `data` chunk.
pub struct Packet {
    pub samples: f64,
    /// Of its first sample, in the GPS week. The first stamps of a file are zero or stale.
    pub time_s: Option<f64>,
}

/// The time from one packet's stamp to the next, if that is about as long as the packet.
fn interval_s([packet, next]: &[Packet; 2], rate_hz: f64) -> Option<f64> {
    let seconds = wrap(next.time_s? - packet.time_s?, WEEK_S);
    ((seconds * rate_hz - packet.samples).abs() < 0.5 * packet.samples).then_some(seconds)
}

/// The rate by the stamps, if they are steady enough to tell it from the nominal one.
pub fn true_rate_hz(packets: &[Packet], nominal_hz: f64) -> Option<f64> {
    let intervals = || {
        let pairs = packets.array_windows();
        pairs.filter_map(|pair| Some((pair[0].samples, interval_s(pair, nominal_hz)?)))
    };
    let (samples, seconds) = intervals().reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    let rate_hz = samples / seconds;
    let misfits = intervals().map(|(samples, seconds)| (seconds * rate_hz - samples).abs());
    let error_hz = 2.0 * misfits.fold(0.0, f64::max) / seconds;
    (error_hz..0.01 * nominal_hz).contains(&(rate_hz - nominal_hz).abs()).then_some(rate_hz)
}

/// The samples that are missing before each packet. It is negative where some come again.
pub fn jumps(packets: &[Packet], rate_hz: f64) -> Vec<f64> {
    let mut jumps = vec![0.0; packets.len()];
    let is_valid = |pair| interval_s(pair, rate_hz).is_some();
    let Some(first) = packets.array_windows().position(is_valid) else { return jumps };
    let Packet { samples: usual, time_s: Some(mut due_s) } = packets[first] else { return jumps };
    let mut late = 0.0;
    let lateness = Vec::from_iter(packets[first..].iter().map(|packet| {
        let time_s = packet.time_s.unwrap_or(due_s);
        late += wrap(time_s - due_s, WEEK_S) * rate_hz;
        due_s = time_s + packet.samples / rate_hz;
        late
    }));
    for (jump, stamped) in
        jumps[first..].iter_mut().zip(timeline::jumps(&lateness, |_| 0.5 * usual))
    {
        // Packets are lost whole, which tells the length of a gap to the sample.
        let whole = (stamped / usual).round() * usual;
        *jump = if (stamped - whole).abs() < 0.25 * usual { whole } else { stamped };
    }
    jumps
}
