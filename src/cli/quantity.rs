//! Frequencies, times, angles and spans as people type them. Errors follow clap's "invalid value".

use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::math::Span;
use crate::recording::UNIT_SAMPLES;
use crate::survey::Shard;

type Parsed<T> = Result<T, String>;

pub fn number(text: &str, accepted: RangeInclusive<f64>) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|number| accepted.contains(number));
    number.ok_or_else(|| format!("not a number from {} to {}", accepted.start(), accepted.end()))
}

/// `2400000`, `2.4e6`, `2.4M` or `2.4 MHz`.
pub fn hertz(text: &str) -> Parsed<f64> {
    let text = text.trim();
    let text = ["Hz", "hz"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
    let prefixed = [(['k', 'K'], 3), (['M'; 2], 6), (['G'; 2], 9)]
        .iter()
        .find_map(|(p, power)| Some(format!("{}e{power}", text.strip_suffix(*p)?.trim_end())));
    number(prefixed.as_deref().unwrap_or(text), -1e15..=1e15)
        .map_err(|_| "not a frequency such as 2400000, 2.4e6 or 2.4M".into())
}

/// `LOW:HIGH`, where either end may be left out.
fn span(text: &str, parse: impl Fn(&str) -> Parsed<f64>) -> Parsed<Span> {
    let (low, high) = text.split_once(':').ok_or("not two values with a colon between them")?;
    let end = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { parse(text) };
    let span = Span { low: end(low, Span::ALL.low)?, high: end(high, Span::ALL.high)? };
    if span.width() > 0.0 { Ok(span) } else { Err("the first value must be the lower".into()) }
}

pub fn hertz_span(text: &str) -> Parsed<Span> {
    let has_prefix = |end: &str| end.contains(['k', 'K', 'M', 'G']);
    match text.split_once(':') {
        Some((low, high)) if has_prefix(high) && number(low, 1e-9..=1e5).is_ok() => {
            Err(format!("give each end its unit, such as {low}M or {low}Hz"))
        }
        _ => span(text, hertz),
    }
}

pub fn seconds_span(text: &str) -> Parsed<Span> {
    span(text, |text| number(text, 0.0..=1e9))
}

/// `3` or `3-7`.
pub fn indices(text: &str) -> Parsed<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|end| end.trim().parse()) {
        [Ok(first), Ok(last)] if first <= last => Ok(first..=last),
        _ => Err("not a number such as 3, or a range such as 3-7".into()),
    }
}

/// `3/8`.
pub fn shard(text: &str) -> Parsed<Shard> {
    let numbers =
        text.split_once('/').map(|(index, count)| [index, count].map(|n| n.trim().parse::<u32>()));
    match numbers {
        Some([Ok(index), Ok(count)]) if index < count => Ok(Shard { index: index as usize, count: count as usize }),
        _ => Err("not a share such as 3/8, where the first number runs from 0 to one less than the second".into()),
    }
}

/// RFC 3339. With no zone, it is UTC.
pub fn time(text: &str) -> Parsed<Timestamp> {
    let time = text.parse().or_else(|_| format!("{text}Z").parse());
    time.map_err(|_| "not a time such as 2026-01-31T23:59:00Z".into())
}

/// `12.51` or `12:30:36`.
pub fn angle(text: &str, accepted: RangeInclusive<f64>) -> Parsed<f64> {
    let angle = crate::text::sexagesimal(text).filter(|angle| accepted.contains(angle));
    let (low, high) = accepted.into_inner();
    angle.ok_or_else(|| format!("not from {low} to {high}, as in 12.51 or 12:30:36"))
}

pub fn unit_samples(text: &str) -> Parsed<usize> {
    let fits = |count: &usize| count.is_power_of_two() && UNIT_SAMPLES.contains(count);
    let (least, most) = UNIT_SAMPLES.into_inner();
    text.parse().ok().filter(fits).ok_or(format!("not a power of two from {least} to {most}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequency_may_have_a_prefix_and_a_unit() {
        for text in ["1420405751.768", "1.420405751768e9", "1420.405751768M", "1420405.751768 kHz"]
        {
            assert_eq!(hertz(text), Ok(1_420_405_751.768), "{text}");
        }
        for text in ["", "M", "1,420", "2.4m", "nan", "inf"] {
            assert!(hertz(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_span_may_be_open_but_not_ambiguous() {
        assert_eq!(hertz_span("1M:"), Ok(Span { low: 1e6, high: f64::INFINITY }));
        assert_eq!(hertz_span("0:5k"), Ok(Span { low: 0.0, high: 5e3 }));
        assert!(hertz_span("1420:1421M").is_err());
        assert!(seconds_span("9:3").is_err());
    }
}
