//! The `<data>` element: bytes, either raw or as `x-setiathome` text.

use memchr::{memchr, memmem};

use crate::error::{ErrorKind, Result};

const LINE_CHARACTERS: usize = 64;
const DIGITS: std::ops::RangeInclusive<u8> = 0x20..=0x5f;

/// What the stock app gets by decoding the line `</data>` too. Real payloads are a byte or two
/// short, so these become the last samples, and any other filling changes the result.
const CLOSING_TAG_BYTES: [u8; 6] = [0xdc, 0x43, 0x04, 0x54, 0xf0, 0xa9];

/// At least `needed` bytes from the first `<data>` element of `file`, and their encoding.
pub fn decode(file: &[u8], needed: usize) -> Result<(Vec<u8>, &'static str)> {
    let missing = |cause: &str| ErrorKind::MissingData.because(cause);
    let damaged = |cause: String| Err(ErrorKind::Payload.because(cause));
    let cut_off = || missing("the file is cut off: <data> is never closed");
    let start = memmem::find(file, b"<data ")
        .ok_or_else(|| missing("there is no <data> after the header: the file may be cut off"))?;
    let tag_len = memchr(b'>', &file[start..]).ok_or_else(cut_off)?;
    let tag = String::from_utf8_lossy(&file[start..][..tag_len.min(1024)]);
    let body = &file[start + tag_len + 1..];
    let length = attribute(&tag, "length").unwrap_or("0");
    let declared_len = (length.parse())
        .map_err(|_| missing(&format!("the length of <data> is {length:?}, not a whole number")))?;

    let (bytes, encoding) = match attribute(&tag, "encoding") {
        Some("x-setiathome") => {
            let text = &body[..memmem::find(body, b"</data").ok_or_else(cut_off)?];
            let mut bytes = decode_text(text)?;
            // CRLF line ends make the text longer than declared; only lost characters shorten it.
            let lf_len = || text.len() - memmem::find_iter(text, b"\r\n").count();
            if bytes.len() >= needed || text.len() == declared_len || lf_len() >= declared_len {
                bytes.extend(CLOSING_TAG_BYTES);
            }
            (bytes, "x-setiathome")
        }
        Some("binary" | "8bit") => {
            let raw = &body[..memmem::rfind(body, b"</data").ok_or_else(cut_off)?];
            match raw.split_at_checked(if declared_len == 0 { raw.len() } else { declared_len }) {
                Some((bytes, rest)) if rest.trim_ascii().is_empty() => (bytes.to_vec(), "binary"),
                _ => {
                    return damaged(format!(
                        "<data> holds {} bytes, not its length of {declared_len}: binary data does \
                         not survive an editor, or a change of line ends",
                        raw.len()
                    ));
                }
            }
        }
        Some(other) => {
            return damaged(format!(
                "the encoding of <data> is {other:?}, not x-setiathome or binary"
            ));
        }
        None => return Err(missing("<data> has no encoding")),
    };
    match bytes.get(..needed) {
        None => damaged(format!(
            "<data> is too short: <nsamples> needs {needed} bytes, not {}",
            bytes.len()
        )),
        Some(samples) if is_constant(samples) => {
            damaged("<data> is constant: it holds no noise".into())
        }
        Some(_) => Ok((bytes, encoding)),
    }
}

/// Whether one sample or one character repeats throughout: either gives a period of 2 or 3 bytes.
fn is_constant(bytes: &[u8]) -> bool {
    const PERIOD: usize = 6;
    let own = &bytes[..bytes.len().saturating_sub(CLOSING_TAG_BYTES.len())];
    own.len() > 4 * PERIOD && own[PERIOD..] == own[..own.len() - PERIOD]
}

/// The value may be in quotes or not, and have blanks around it.
fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let value = tag.split_once(&format!(" {name}"))?.1.trim_start().strip_prefix('=')?;
    value.split(|c: char| c.is_whitespace() || c == '"' || c == '\'').find(|word| !word.is_empty())
}

/// Four base-64 digits, least significant first, give three bytes, least significant first.
fn decode_text(text: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3 + CLOSING_TAG_BYTES.len());
    let lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let mut lines = lines.zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let damaged =
            |cause| ErrorKind::Payload.because(format_args!("line {number} of <data> {cause}"));
        let (groups, rest) = line.as_chunks::<4>();
        if !rest.is_empty() || (line.len() != LINE_CHARACTERS && lines.peek().is_some()) {
            return Err(damaged(format!(
                "has {} characters, where a line has {LINE_CHARACTERS}: blanks at the end of a line \
                 are data, and an editor may have trimmed or added some",
                line.len()
            )));
        }
        if let Some(byte) = line.iter().find(|byte| !DIGITS.contains(byte)) {
            return Err(damaged(format!(
                "holds the byte {byte:#04x}, which x-setiathome does not use"
            )));
        }
        for group in groups {
            let value = group.iter().rfold(0, |value, digit| value << 6 | u32::from(digit - b' '));
            bytes.extend(&value.to_le_bytes()[..3]);
        }
    }
    Ok(bytes)
}

/// A whole `<data>` element in `x-setiathome` form.
pub fn encode(bytes: &[u8]) -> String {
    let mut text = String::from("\n");
    for line in bytes.chunks(LINE_CHARACTERS / 4 * 3) {
        for group in line.chunks(3) {
            let value = group.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            text.extend((0..4).map(|digit| char::from(b' ' + (value >> (6 * digit) & 63) as u8)));
        }
        text.push('\n');
    }
    format!("<data length={} encoding=\"x-setiathome\">{text}</data>\n", text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_payload_ends_in_the_decoded_closing_tag() {
        let (bytes, _) =
            decode(b"<data length=6 encoding=\"x-setiathome\">\n@/@+\n</data>", 5).unwrap();
        assert_eq!(bytes[..5], [0xe0, 0x03, 0x2e, 0xdc, 0x43]);
    }

    #[test]
    fn a_binary_payload_may_hold_its_own_closing_tag() {
        let (bytes, _) =
            decode(b"<data length=8 encoding=\"binary\">\n</data\xff\n</data>", 8).unwrap();
        assert_eq!(bytes, b"\n</data\xff");
    }
}
