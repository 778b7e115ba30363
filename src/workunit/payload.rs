//! The `<data>` element: bytes, either raw or as `x-setiathome` text.

use memchr::{memchr, memmem};

use crate::error::{ErrorKind, Result};

const LINE_CHARACTERS: usize = 64;
const DIGITS: std::ops::RangeInclusive<u8> = 0x20..=0x5f;

/// What the stock app gets by decoding the line `</data>` too. Real payloads are a byte or two
/// short, so these become the last samples, and any other filling changes the result.
const CLOSING_TAG_BYTES: [u8; 6] = [0xdc, 0x43, 0x04, 0x54, 0xf0, 0xa9];

/// At least `needed` bytes from the first `<data>` element of `file`.
pub fn decode(file: &[u8], needed: usize) -> Result<Vec<u8>> {
    let missing = |cause| ErrorKind::MissingData.because(cause);
    let cut_off = || missing("the file is cut off: <data> is never closed");
    let start = memmem::find(file, b"<data ")
        .ok_or_else(|| missing("there is no <data> after the header"))?;
    let tag_len = memchr(b'>', &file[start..]).ok_or_else(cut_off)?;
    let tag = String::from_utf8_lossy(&file[start..][..tag_len]);
    let body = &file[start + tag_len + 1..];
    let declared_len = match attribute(&tag, "length") {
        Some(text) => {
            text.parse().map_err(|_| missing("the length of <data> is not a whole number"))?
        }
        None => 0,
    };

    let bytes = match attribute(&tag, "encoding") {
        Some("x-setiathome") => {
            let text = &body[..memmem::find(body, b"</data").ok_or_else(cut_off)?];
            let mut bytes = decode_text(text)?;
            // CRLF line ends make the text longer than declared; only lost characters shorten it.
            if bytes.len() >= needed || text.len() >= declared_len {
                bytes.extend(CLOSING_TAG_BYTES);
            }
            bytes
        }
        Some("binary" | "8bit") => {
            let end = memmem::rfind(body, b"</data").ok_or_else(cut_off)?;
            body[..if declared_len == 0 { end } else { declared_len.min(end) }].to_vec()
        }
        Some(other) => {
            let cause = format!("the encoding of <data> is {other:?}, not x-setiathome or binary");
            return Err(ErrorKind::Payload.because(cause));
        }
        None => return Err(missing("<data> has no encoding")),
    };
    if bytes.len() < needed {
        let cause =
            format!("<data> is too short: <nsamples> needs {needed} bytes, not {}", bytes.len());
        return Err(ErrorKind::Payload.because(cause));
    }
    Ok(bytes)
}

fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let value = tag.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    value.map(|value| value.trim_matches('"'))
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
                 are data, and an editor may have trimmed them",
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
        let bytes = decode(b"<data length=6 encoding=\"x-setiathome\">\n@/@+\n</data>", 5).unwrap();
        assert_eq!(bytes[..5], [0xe0, 0x03, 0x2e, 0xdc, 0x43]);
    }

    #[test]
    fn a_binary_payload_may_hold_its_own_closing_tag() {
        let bytes = decode(b"<data length=8 encoding=\"binary\">\n</data\xff\n</data>", 8).unwrap();
        assert_eq!(bytes, b"\n</data\xff");
    }
}
