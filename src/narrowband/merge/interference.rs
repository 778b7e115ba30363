//! One emitter for each modulated transmitter, and the mirror images of bright signals.

use super::cluster::Cluster;
use super::emitter::Emitter;
use super::off::ByFrequency;
use crate::math::Span;
use crate::math::line::Line;
use crate::narrowband::detection::SignalKind;
use crate::narrowband::findings::Modulated;

/// A band this narrow, or filled this much, leaves room for no other tone.
const NARROW_HZ: f64 = 250.0;
const MOST_FILLED: f64 = 0.9;
/// A signal that is keyed between up to eight frequencies has at least this share of its power in each.
const LEAST_TONE_SHARE: f64 = 0.1;
/// Sidebands are looked for this far from a carrier.
const SIDEBAND_REACH_HZ: f64 = 6000.0;
/// A notch places a bright tone to within this.
const SIDEBAND_ERROR_HZ: f64 = 0.1;
/// Amplitude modulation puts at most a quarter of the carrier's power into a sideband.
const STRONGEST_SIDEBAND: f64 = 0.3;
/// Unequal gains or phases of I and Q give an image at least this much weaker than its signal.
const STRONGEST_IMAGE: f64 = 0.25;
/// The image of a signal with less excess than this would be too faint to find.
const FAINTEST_SOURCE: f64 = 100.0;

/// Adds an emitter for each transmitter that the pieces took out, and lets it absorb its remains.
/// Then each carrier absorbs its sidebands.
pub fn gather_modulated(mut emitters: Vec<Emitter>, mut parts: Vec<Modulated>) -> Vec<Emitter> {
    parts.sort_by(|a, b| a.band_hz.low.total_cmp(&b.band_hz.low));
    let mut transmitters = Vec::new();
    let mut rest = &parts[..];
    for band_hz in Span::unite(parts.iter().map(|part| part.band_hz)) {
        let (parts, above) =
            rest.split_at(rest.partition_point(|part| part.band_hz.low <= band_hz.high));
        rest = above;
        let mut transmitter =
            Emitter::new(Cluster::of_parts(parts.iter().map(|part| &part.detection)));
        transmitter.is_modulated = true;
        let strongest =
            parts.iter().max_by(|a, b| a.detection.excess.total_cmp(&b.detection.excess));
        transmitter.modulated_error_hz_per_s = strongest.and_then(|part| part.drift_error_hz_per_s);
        if let Some(tones) = shifted_tones(&mut emitters, &transmitter, band_hz) {
            transmitters.push(tones);
            continue;
        }
        let reach_hz = band_hz.widened(SIDEBAND_REACH_HZ);
        let is_remnant = |other: &mut Emitter| {
            reach_hz.gap_to(other.cluster.lead.frequencies_hz()) == 0.0
                && parts.iter().any(|part| may_have_left(part, other))
        };
        emitters
            .extract_if(.., is_remnant)
            .for_each(|remnant| transmitter.merged.add(&remnant.merged));
        transmitters.push(transmitter);
    }
    absorb_sidebands(&mut emitters);
    emitters.append(&mut transmitters);
    emitters
}

/// A signal that is slowly keyed between a few frequencies is mostly followed as one track for each,
/// and is recognised as a transmitter only for moments. If that is so of this one, its tracks are taken
/// from `emitters`, and the strongest stands for the whole.
fn shifted_tones(
    emitters: &mut Vec<Emitter>,
    transmitter: &Emitter,
    band_hz: Span,
) -> Option<Emitter> {
    let ours = &transmitter.cluster.lead;
    let drifts = Span::around(ours.drift_hz_per_s, 3.0 * transmitter.drift_error_hz_per_s());
    let is_tone = |other: &Emitter| {
        let line = other.line();
        other
            .track()
            .is_some_and(|track| track.strength >= LEAST_TONE_SHARE * ours.power * ours.bin_hz)
            && other.excess > transmitter.excess
            && other.cluster.times_s().gap_to(ours.times_s()) == 0.0
            && band_hz.holds(Span::around(line.at(ours.time_s), 0.0))
            && drifts.holds(Span::around(line.drift_hz_per_s, 0.0))
    };
    let mut tones = Vec::from_iter(emitters.extract_if(.., |other| is_tone(other)));
    tones.sort_by(|a, b| a.excess.total_cmp(&b.excess));
    let mut strongest = tones.pop()?;
    tones.iter().chain([transmitter]).for_each(|part| strongest.merged.add(&part.merged));
    strongest.is_modulated = true;
    Some(strongest)
}

/// Whether an emitter may be what blanking left of a transmitter: its skirts, which still come and go, or its
/// carrier. A tone that drifts through the transmitter's band, or lies beside it, is something else.
fn may_have_left(part: &Modulated, other: &Emitter) -> bool {
    let (ours, lead) = (&part.detection, &other.cluster.lead);
    if ours.times_s().gap_to(other.cluster.times_s()) > ours.span_s {
        return false;
    }
    let skirts_hz = part.band_hz.widened(part.band_hz.width().max(NARROW_HZ) + 4.0 * lead.bin_hz);
    let is_inside = part.band_hz.holds(other.cluster.frequencies_hz());
    let is_brief = other.cluster.times_s().width() < 0.25 * ours.span_s;
    match lead.kind {
        SignalKind::Autocorr => {
            part.band_hz
                .gap_to(Span::around(lead.frequency_hz, 0.5 * lead.bin_hz * lead.fft_len as f64))
                == 0.0
        }
        SignalKind::Pulse | SignalKind::Triplet => skirts_hz.gap_to(lead.frequencies_hz()) == 0.0,
        _ if is_inside && (part.band_hz.width() <= NARROW_HZ || part.filled > MOST_FILLED) => {
            other.notched || other.is_steady() || other.track().is_none()
        }
        _ => {
            let is_carrier = (lead.frequency_hz - ours.frequency_hz).abs() <= 2.0 * ours.bin_hz;
            let is_burst =
                is_brief && lead.bin_hz >= 1.0 && skirts_hz.gap_to(lead.frequencies_hz()) == 0.0;
            is_burst || is_carrier && other.is_steady()
        }
    }
}

/// A steady modulation, such as a hum or a pilot tone, gives tones that lie in pairs of equal
/// strength around the carrier, and drift with it. Among many carriers some lie so by chance, so
/// every tone out to the last pair must have its partner.
fn absorb_sidebands(emitters: &mut Vec<Emitter>) {
    let mut is_absorbed = vec![false; emitters.len()];
    let by_frequency = ByFrequency::new(emitters);
    let carriers = (0..emitters.len()).filter(|&number| emitters[number].notched);
    let families = Vec::from_iter(
        carriers.map(|carrier| (carrier, sidebands(carrier, emitters, &by_frequency))),
    );
    for (carrier, sidebands) in families {
        if sidebands.is_empty() || is_absorbed[carrier] || sidebands.iter().any(|&n| is_absorbed[n])
        {
            continue;
        }
        emitters[carrier].is_modulated = true;
        for number in sidebands {
            let merged = emitters[number].merged.clone();
            emitters[carrier].merged.add(&merged);
            is_absorbed[number] = true;
        }
    }
    let mut is_absorbed = is_absorbed.into_iter();
    emitters.retain(|_| is_absorbed.next() == Some(false));
}

fn sidebands(carrier: usize, emitters: &[Emitter], by_frequency: &ByFrequency) -> Vec<usize> {
    let (line, times_s) = (emitters[carrier].line(), emitters[carrier].cluster.times_s());
    let offset_hz = |number: usize| emitters[number].line().at(line.time_s) - line.frequency_hz;
    let drifts_alike = |&number: &usize| {
        let other = &emitters[number];
        let skew_hz = (other.line().drift_hz_per_s - line.drift_hz_per_s).abs()
            * other.cluster.times_s().width();
        number != carrier
            && other.is_tone()
            && skew_hz <= 1.0
            && other.cluster.times_s().gap_to(times_s) == 0.0
    };
    let near =
        by_frequency.near(Span::around(line.frequency_hz, SIDEBAND_REACH_HZ)).filter(drifts_alike);
    let mut near = Vec::from_iter(near);
    near.sort_by(|&a, &b| offset_hz(a).abs().total_cmp(&offset_hz(b).abs()));

    // A bright tone's excess is its energy over the noise.
    let share = |number: usize| emitters[number].excess / emitters[carrier].excess;
    let is_pair = |&&[a, b]: &&[usize; 2]| {
        let error_hz =
            [a, b].map(|n| if emitters[n].notched { 0.0 } else { emitters[n].cluster.lead.bin_hz });
        (offset_hz(a) + offset_hz(b)).abs() <= SIDEBAND_ERROR_HZ + error_hz[0] + error_hz[1]
            && (0.5..=2.0).contains(&(share(a) / share(b)))
    };
    let paired = Vec::from_iter(near.as_chunks().0.iter().take_while(is_pair).flatten().copied());
    // Tones of one strength at even steps are a comb, and no modulation. Under frequency modulation some
    // sidebands outshine the carrier, but the outermost are weak.
    let fades = paired.last().is_some_and(|&outermost| share(outermost) <= STRONGEST_SIDEBAND);
    if fades { paired } else { Vec::new() }
}

/// Whether a far stronger signal lies as far to the other side of the tuning frequency, and drifts
/// the other way.
pub fn is_image(
    emitter: &Emitter,
    center_hz: f64,
    emitters: &[Emitter],
    by_frequency: &ByFrequency,
) -> bool {
    let (line, times_s) = (emitter.line(), emitter.cluster.times_s());
    let mirrored = Line {
        frequency_hz: 2.0 * center_hz - line.frequency_hz,
        drift_hz_per_s: -line.drift_hz_per_s,
        ..line
    };
    let blur_hz = |emitter: &Emitter| {
        let lead = &emitter.cluster.lead;
        let spread = if emitter.is_modulated { 4.0 } else { 1.0 };
        spread * lead.bin_hz + lead.width_hz()
    };
    let is_source = |source: &Emitter| {
        let shared_s = source.cluster.times_s().within(times_s);
        let is_mirrored = |time_s: f64| {
            let miss_hz = source.line().at(time_s) - mirrored.at(time_s);
            miss_hz.abs() <= 2.0 * (blur_hz(source) + blur_hz(emitter))
        };
        shared_s.width() > 0.0
            && source.excess >= FAINTEST_SOURCE
            && emitter.excess <= STRONGEST_IMAGE * source.excess
            && source.cluster.lead.kind != SignalKind::Autocorr
            && is_mirrored(shared_s.low)
            && is_mirrored(shared_s.high)
    };
    let places_hz = mirrored.through_span(times_s).widened(4.0 * blur_hz(emitter));
    emitter.cluster.lead.kind != SignalKind::Autocorr
        && (line.frequency_hz - center_hz).abs() > 2.0 * blur_hz(emitter)
        && by_frequency.near(places_hz).any(|number| is_source(&emitters[number]))
}
