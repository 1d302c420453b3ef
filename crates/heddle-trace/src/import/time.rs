//! Timestamps as logs write them, to nanoseconds since 1970.

use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

#[derive(Clone, Debug)]
pub enum TimeFormat {
    /// RFC 3339 or the like, or a number whose size leaves no doubt about its unit.
    Evident,
    Rfc3339,
    /// A number of units, each of which is ten to this power of nanoseconds.
    Units(i32),
    Strftime(String),
}

impl TimeFormat {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "rfc3339" => Self::Rfc3339,
            "s" => Self::Units(9),
            "ms" => Self::Units(6),
            "us" => Self::Units(3),
            "ns" => Self::Units(0),
            _ if name.contains('%') => Self::Strftime(name.to_owned()),
            _ => return None,
        })
    }

    /// `zone` is for a time that states no offset. The error says what is wrong with `text`.
    pub fn parse(&self, text: &str, zone: &TimeZone) -> Result<u64, String> {
        let text = text.trim();
        let (time, offset) = match self {
            Self::Evident if text.parse::<f64>().is_ok() => return in_evident_units(text),
            Self::Units(power) => return scaled(text, *power).ok_or_else(|| OUT_OF_RANGE.to_owned()),
            Self::Evident | Self::Rfc3339 => iso(text),
            Self::Strftime(format) => formatted(format, text),
        }
        .map_err(|error| error.to_string())?;
        let instant = offset.map_or_else(|| zone.to_timestamp(time), |offset| offset.to_timestamp(time));
        let nanoseconds = instant.map_err(|error| error.to_string())?.as_nanosecond();
        nanoseconds.try_into().map_err(|_| "it is not between 1970 and 2554".to_owned())
    }
}

const OUT_OF_RANGE: &str = "it is not a number from 0 to 2^64 - 1 nanoseconds";
/// A leap year, so that every day of a log without years exists.
const MISSING_YEAR: i16 = 2000;

fn iso(text: &str) -> Result<(DateTime, Option<Offset>), jiff::Error> {
    let pieces = Pieces::parse(text)?;
    Ok((pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset()))
}

fn formatted(format: &str, text: &str) -> Result<(DateTime, Option<Offset>), jiff::Error> {
    let mut parts = BrokenDownTime::parse(format, text)?;
    if parts.timestamp().is_some() {
        return Ok((Offset::UTC.to_datetime(parts.to_timestamp()?), Some(Offset::UTC)));
    }
    if parts.year().is_none() {
        parts.set_year(Some(MISSING_YEAR))?;
    }
    let time = match (parts.day(), parts.day_of_year()) {
        (None, None) => civil::date(MISSING_YEAR, 1, 1).to_datetime(parts.to_time()?),
        _ => parts.to_datetime()?,
    };
    Ok((time, parts.offset()))
}

/// From 2001 to 2286, the seconds since 1970 have ten digits.
fn in_evident_units(text: &str) -> Result<u64, String> {
    const PLAUSIBLE: std::ops::Range<u64> = 10_u64.pow(18)..10_u64.pow(19);
    [9, 6, 3, 0]
        .into_iter()
        .find_map(|power| scaled(text, power).filter(|time| PLAUSIBLE.contains(time)))
        .ok_or_else(|| "its unit is not evident".to_owned())
}

/// A decimal number times ten to the `power`, rounded down. A float would lose the last digits.
pub fn scaled(text: &str, power: i32) -> Option<u64> {
    let (digits, exponent) = match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, i32::from(exponent.parse::<i8>().ok()?)),
        None => (text, 0),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !digits.clone().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let length = whole.len().saturating_add_signed((power + exponent) as isize);
    let mut digits = digits.chain(std::iter::repeat(b'0')).take(length);
    digits.try_fold(0_u64, |value, digit| value.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_exact_nanoseconds() {
        let read = |format: &str, text| {
            let format = TimeFormat::named(format).unwrap_or(TimeFormat::Evident);
            format.parse(text, &TimeZone::fixed(jiff::tz::offset(1))).ok()
        };
        for (format, text, time) in [
            ("s", "1712329729.6024537", Some(1_712_329_729_602_453_700)),
            ("ms", "1.5e3", Some(1_500_000_000)),
            ("us", "25E-1", Some(2_500)),
            ("ns", "-1", None),
            ("s", "99999999999", None),
            ("", "1712329729602", Some(1_712_329_729_602_000_000)),
            ("", "256824341944726", None),
            ("", "1970-01-01T00:00:01.5Z", Some(1_500_000_000)),
            ("", "1970-01-01 01:00:01,5", Some(1_500_000_000)),
            ("rfc3339", "1970-01-01T02:00:01+02:00", Some(1_000_000_000)),
            ("rfc3339", "1969-01-01T00:00:00Z", None),
            ("%d/%b/%Y:%T %z", "01/Jan/1970:00:00:02 +0000", Some(2_000_000_000)),
            ("%b %e %T", "Jan  2 01:00:00", Some(946_771_200_000_000_000)),
            ("%T%.f", "01:00:00.25", Some(946_684_800_250_000_000)),
            ("%s%.f", "7.5", Some(7_500_000_000)),
        ] {
            assert_eq!(read(format, text), time, "{format} {text}");
        }
    }
}
