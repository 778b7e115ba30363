//! The `auxi` chunk of a WAV file, in which receivers note the time and the frequency.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::Claims;

pub fn claims(body: &[u8]) -> Claims {
    // SDR Console writes XML, in UTF-16 or UTF-8. All that we want of it is ASCII.
    let text = String::from_iter(body.iter().filter(|&&byte| byte != 0).map(|&b| char::from(b)));
    if text.contains("<SDR-XML-Root") { of_xml(&text) } else { of_fields(body).unwrap_or_default() }
}

fn of_xml(xml: &str) -> Claims {
    let text = |name: &str| xml.split_once(&format!("{name}=\""))?.1.split('"').next();
    let number = |name| text(name)?.parse().ok().filter(|&n: &f64| n > 0.0 && n.is_finite());
    let by_seconds = number("UTCSeconds").and_then(|s| Timestamp::from_second(s as i64).ok());
    let by_date = text(" UTC").and_then(|date| DateTime::strptime("%d-%m-%Y %T", date).ok());
    Claims {
        sample_rate_hz: None,
        center_hz: number("RadioCenterFreq"),
        start: by_seconds.or_else(|| Offset::UTC.to_timestamp(by_date?).ok()),
        zone_assumed: false,
    }
}

/// The start and the end, each a Windows `SYSTEMTIME`, then the frequency in 32 bits.
fn of_fields(body: &[u8]) -> Option<Claims> {
    let fields = body.first_chunk::<16>()?.as_chunks().0;
    let field = |index: usize| u16::from_le_bytes(fields[index]);
    // The third field is the day of the week.
    let [month, day, hour, minute, second] = [1, 3, 4, 5, 6].map(|i| field(i).min(127) as i8);
    let nanos = i32::from(field(7).min(1000)) * 1_000_000;
    let time = DateTime::new(field(0) as i16, month, day, hour, minute, second, nanos).ok()?;
    let center_hz = body.get(32..).and_then(|rest| Some(u32::from_le_bytes(*rest.first_chunk()?)));
    Some(Claims {
        sample_rate_hz: None,
        center_hz: center_hz.filter(|&hz| hz > 0).map(f64::from),
        start: Offset::UTC.to_timestamp(time).ok(),
        // Some receivers write UTC here, and others local time.
        zone_assumed: true,
    })
}
