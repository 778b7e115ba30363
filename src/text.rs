//! Numbers and strings as the stock formats spell them.

use std::fmt::Display;

/// C's `%.{digits}g`.
pub fn general(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase(); // inf or nan
    };
    let exponent: i32 = exponent.parse().expect("Rust prints a decimal exponent");
    if exponent < -4 || exponent >= digits as i32 {
        format!("{}e{exponent:+03}", without_trailing_zeros(mantissa))
    } else {
        let decimals = (digits as i32 - 1 - exponent) as usize;
        without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

/// A length of time to three digits, in the unit that suits it.
pub fn seconds(value_s: f64) -> String {
    let units = [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms")];
    let unit = units.into_iter().find(|(size, _)| value_s.abs() < 999.5 * size);
    let (size, name) = unit.unwrap_or((1.0, "s"));
    format!("{} {name}", general(value_s / size, if value_s < 999.5 { 3 } else { 6 }))
}

/// A real as work units and results hold it: 14 significant digits.
pub fn real(value: f64) -> String {
    general(value, 14)
}

/// Text made safe inside an XML or HTML element, or a quoted attribute.
pub fn escape_xml(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&apos;")
}

/// Text made safe for one line of a terminal or a log: control characters, those that reverse
/// the rest of a line and those that XML forbids become U+FFFD.
pub fn printable(text: &str) -> String {
    let unsafe_to_show = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.replace(unsafe_to_show, "\u{fffd}")
}

/// Text that a spreadsheet will not take for a formula: one that starts like one gets a `'`.
pub fn spreadsheet_text(text: &str) -> String {
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", printable(text))
}

/// The value of `-12:10:58.8`, in its first unit. A plain number will do too.
pub fn sexagesimal(text: &str) -> Option<f64> {
    let add = |sum: f64, part: &str| Some(sum / 60.0 + part.trim().parse::<f64>().ok()?.abs());
    let size = text.rsplit(':').try_fold(0.0, add)?;
    Some(if text.trim_start().starts_with('-') { -size } else { size })
}

/// "1 unit", "2 units".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An `x-csv` list element whose tag stands at column `indent`.
pub fn csv_element<T: Display>(
    name: &str,
    indent: usize,
    values: impl IntoIterator<Item = T>,
) -> String {
    const WRAP_AFTER: usize = 73;
    let margin = " ".repeat(indent);
    let mut body = String::from("\n");
    let mut line = format!("{margin}  ");
    for (index, value) in values.into_iter().enumerate() {
        if index > 0 {
            line.push(',');
            if line.len() > WRAP_AFTER {
                body += &format!("{line}\n");
                line.truncate(indent + 2);
            }
        }
        line += &value.to_string();
    }
    body += &format!("{line}\n{margin}");
    format!("{margin}<{name} length={} encoding=\"x-csv\">{body}</{name}>\n", body.len())
}

/// Bytes as Base64 text, for `#[serde(with)]`.
pub mod base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::{Deserialize, Deserializer, Error};

    pub fn serialize<S: serde::Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_print_as_c_prints_them() {
        for (value, text) in [
            (0.0, "0"),
            (100.0, "100"),
            (0.000015, "1.5e-05"),
            (0.0001, "0.0001"),
            (-1420017395.01953, "-1420017395.0195"),
            (99999999999999.9, "1e+14"),
        ] {
            assert_eq!(real(value), text);
        }
    }
}
