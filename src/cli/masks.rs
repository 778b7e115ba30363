//! The flags that name frequencies of known interference, and the reader of a list of them.

use std::path::{Path, PathBuf};

use super::quantity;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Span;

/// A list of a million bands is shorter.
const MOST_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct MaskFlags {
    /// Frequencies of known interference, such as 1575M:1576M
    #[arg(long, value_name = "LOW:HIGH", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = quantity::hertz_span)]
    mask: Vec<Span>,
    /// A list of such bands, one LOW:HIGH or LOW,HIGH a line. A # starts a comment
    #[arg(long, value_name = "FILE")]
    mask_file: Vec<PathBuf>,
}

impl MaskFlags {
    /// The bands of both flags. None has an open end.
    pub fn bands_hz(self) -> Result<Vec<Span>> {
        let mut bands_hz = self.mask;
        for path in &self.mask_file {
            bands_hz.extend(read(path).map_err(|error| error.in_file(path))?);
        }
        Ok(bands_hz.into_iter().map(Span::closed).collect())
    }
}

fn read(path: &Path) -> Result<Vec<Span>> {
    let text = files::text(&files::read(path, MOST_BYTES)?);
    parse(&text).map_err(|cause| ErrorKind::Input.because(cause))
}

/// The two ends of a band may have a colon, a comma, a semicolon or blanks between them. A first line
/// with no digit is a spreadsheet's headings, and anything after a second separator is a remark.
pub fn parse(text: &str) -> std::result::Result<Vec<Span>, String> {
    let text = text.replace("\r\n", "\n");
    let lines = text
        .split(['\n', '\r'])
        .zip(1..)
        .map(|(line, number)| (line.split('#').next().unwrap_or("").trim(), number));
    let mut lines = lines.filter(|(line, _)| line.contains(char::is_alphanumeric)).peekable();
    if let Some((headings, _)) =
        lines.next_if(|(line, _)| !line.contains(|c: char| c.is_ascii_digit()))
        && ["khz", "mhz", "ghz"].iter().any(|unit| headings.to_lowercase().contains(unit))
    {
        return Err(
            "a unit in the headings is not read: give each number its own, such as 1575.42M".into(),
        );
    }
    let band = |(line, number): (&str, usize)| {
        // A semicolon or a tab comes first, so that a decimal comma is refused and not taken for a separator.
        let separator =
            [';', '\t', ':', ','].into_iter().find(|&mark| line.contains(mark)).unwrap_or(' ');
        let mut ends = line
            .split(separator)
            .map(|end| end.trim().trim_matches('"'))
            .filter(|end| separator != ' ' || !end.is_empty());
        let [low, high] = [(); 2].map(|()| ends.next());
        let (low, high) = low
            .zip(high)
            .ok_or("not two frequencies, such as 1575M:1576M".to_owned())
            .map_err(|cause| format!("line {number}: {cause}"))?;
        quantity::hertz_span(&format!("{low}:{high}"))
            .map_err(|cause| format!("line {number}: {cause}"))
    };
    lines.map(band).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_bands_is_read_as_people_and_spreadsheets_save_it() {
        let bands = vec![Span { low: 1575e6, high: 1576e6 }, Span { low: 1e3, high: 2.5e3 }];
        for text in [
            "1575M:1576M\n1k:2.5k",
            "# GPS\r\n1575 MHz : 1576 MHz # L1\r\n\r\n1000:2500\r\n",
            "low,high,name\n\"1575e6\",\"1576e6\",GPS\n1000,2500,\n,,\n",
            "1575M\t1576M\n1000   2500\n",
        ] {
            assert_eq!(parse(text), Ok(bands.clone()), "{text:?}");
        }
        for text in ["1575M", "1575,4M;1576M", "2M:1M", "from (MHz),to (MHz)\n1575,1576"] {
            assert!(parse(text).is_err(), "{text:?}");
        }
    }
}
