//! Whether two results of a work unit agree in all that the archive keeps of either.
//!
//! SETI@home's rule passes over the header, most peak powers, the profiles, and how often a signal
//! is listed. One volunteer could set those at will, and have them kept. So this rule reads every field
//! of the text, known or not, and pairs the signals one to one.

use crate::sah::signal::Kind;
use crate::sah::tags::Element;
use crate::units::SECONDS_PER_DAY;

/// Some builds of the stock app repeat these fields of the receiver, and the rest leave them out.
const OPTIONAL: [&str; 4] = ["glat", "glon", "galt", "polarization"];
/// This field is the app's own number, and says nothing of the unit.
const VERSION: &str = "setiathome_version";

/// The header is printed from parsed values, the coarsest of them to six digits.
const COEFFICIENT_ROUNDING: f64 = 2e-5;
/// All its other numbers have 14 digits.
const HEADER_ROUNDING: f64 = 2e-13;

/// The name of a tag, and the text that follows it.
type Field<'a> = (&'a str, &'a str);

/// A result's fields, by the blocks in which they stand.
#[derive(Default)]
struct Blocks<'a> {
    /// All that is in no signal, in order, but for the next.
    header: Vec<Field<'a>>,
    /// The fields that not every app writes.
    optional: Vec<Field<'a>>,
    /// The tag and the fields of each signal.
    signals: Vec<(&'a str, Vec<Field<'a>>)>,
}

/// The first thing in which the texts of two results differ, in words. Whether there is one does not
/// depend on which comes first.
pub fn disagreement(one: &str, other: &str) -> Option<String> {
    let [one, other] = [one, other].map(Blocks::of);
    one.header_against(&other)
        .or_else(|| other.header_against(&one))
        .or_else(|| one.signals_against(&other))
        .or_else(|| other.signals_against(&one))
}

impl<'a> Blocks<'a> {
    fn of(text: &'a str) -> Self {
        let is_signal = |tag: &str| {
            Kind::ALL.iter().any(|kind| kind.name() == tag.strip_prefix("best_").unwrap_or(tag))
        };
        let is_optional = |tag: &str| tag == VERSION || OPTIONAL.contains(&tag);
        let mut blocks = Self::default();
        let mut is_in_signal = false;
        for part in text.split('<') {
            let (tag, value) = part.split_once('>').unwrap_or(("", part));
            // The length of a list's text depends on the digits of its numbers.
            let tag = tag.split_once(" length=").map_or(tag, |(list, _)| list);
            let field = (tag, value.trim());
            let closed = tag.strip_prefix('/').filter(|_| field.1.is_empty());
            if is_signal(tag) {
                blocks.signals.push((tag, Vec::new()));
                is_in_signal = true;
            }
            match blocks.signals.last_mut().filter(|_| is_in_signal) {
                Some((_, fields)) => fields.push(field),
                None if is_optional(tag) => blocks.optional.push(field),
                None if closed.is_some_and(is_optional) => {}
                None => blocks.header.push(field),
            }
            is_in_signal &= !closed.is_some_and(is_signal);
        }
        blocks
    }

    fn header_against(&self, other: &Self) -> Option<String> {
        let agrees = |(name, ours): Field, (their_name, theirs): Field| {
            let share =
                if name.ends_with("_coeff") { COEFFICIENT_ROUNDING } else { HEADER_ROUNDING };
            // A name may look like a number, and must be the same letter for letter.
            let near = |a: f64, b: f64| name != "name" && within_share(a, b, share);
            name == their_name && values_agree(ours, theirs, near)
        };
        let required = self.header.iter().enumerate().find(|&(place, &ours)| {
            !other.header.get(place).is_some_and(|&theirs| agrees(ours, theirs))
        });
        let optional = self.optional.iter().find(|&&(name, value)| match name {
            VERSION => value.parse::<f64>().is_err(),
            _ => other
                .optional
                .iter()
                .any(|&theirs| theirs.0 == name && !agrees((name, value), theirs)),
        });
        let (name, _) = required.map(|(_, field)| field).or(optional)?;
        Some(format!("their headers differ at <{name:.40}>"))
    }

    /// Each signal takes the first of the other's that agrees with it and is still free.
    fn signals_against(&self, other: &Self) -> Option<String> {
        let mut free = Vec::from_iter(&other.signals);
        for (tag, fields) in &self.signals {
            let agrees = |(their_tag, theirs): &&(&str, Vec<Field>)| {
                tag == their_tag
                    && fields.len() == theirs.len()
                    && fields.iter().zip(theirs).all(|(&ours, &theirs)| fields_agree(ours, theirs))
            };
            match free.iter().position(agrees) {
                Some(place) => _ = free.remove(place),
                None => return Some(format!("a <{tag}> of one has no counterpart in the other")),
            }
        }
        None
    }
}

/// The tolerances are SETI@home's where it has one, and its usual 1% elsewhere. On real units, the
/// stock app's powers are ours to 2 parts in a million, and its profiles to one step.
fn fields_agree((name, ours): Field, (their_name, theirs): Field) -> bool {
    let near = |a: f64, b: f64| match name {
        "ra" => (a - b).abs() <= 0.00066,
        "decl" | "freq" | "chirp_rate" => (a - b).abs() <= 0.01,
        "time" => (a - b).abs() <= 1.0 / SECONDS_PER_DAY,
        // It is freq + chirp_rate · t, and t is at most a unit's 107 s.
        "detection_freq" | "barycentric_freq" => (a - b).abs() <= 0.01 + 0.01 * 107.0,
        // A profile runs from 0 to 255.
        "pot" => (a - b).abs() <= 3.0,
        "fft_len" | "len_prof" => a == b,
        _ => within_share(a, b, 0.01),
    };
    name == their_name && values_agree(ours, theirs, near)
}

/// Whether two values are the same text, or lists of numbers that are all `near`.
fn values_agree(ours: &str, theirs: &str, near: impl Fn(f64, f64) -> bool) -> bool {
    let numbers = |text| -> Option<Vec<f64>> {
        Element::root(text).items().map(|item| item.number().ok()).collect()
    };
    Element::root(ours).text() == Element::root(theirs).text()
        || numbers(ours).zip(numbers(theirs)).is_some_and(|(ours, theirs)| {
            ours.len() == theirs.len() && ours.into_iter().zip(theirs).all(|(a, b)| near(a, b))
        })
}

fn within_share(a: f64, b: f64, share: f64) -> bool {
    (a - b).abs() <= share * a.abs().max(b.abs())
}
