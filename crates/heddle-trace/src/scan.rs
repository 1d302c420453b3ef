//! Reads the usual line of a trace several times as fast as a general JSON parser. It knows only
//! names with no escapes and whole numbers, and gives up on anything else, wrong or not. The line
//! then goes to the parser in [`crate::record`], which is also this one's reference.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Record;
use crate::record::Slot;

/// Any whole number of this many digits fits in 64 bits.
const MOST_DIGITS: usize = 19;

struct Scanner<'a> {
    line: &'a str,
    at: usize,
}

/// Overwrites `record`, and leaves it in any state if it gives up.
#[inline]
pub fn scan<'a>(line: &'a str, record: &mut Record<'a>) -> Option<()> {
    let mut scanner = Scanner { line, at: 0 };
    let (mut process, mut kind) = (None, None);
    record.clear();
    scanner.pass(b'{')?;
    loop {
        let key = scanner.string()?;
        scanner.pass(b':')?;
        match record.slot(key, &mut process, &mut kind) {
            Slot::Name(name @ None) => *name = Some(Cow::Borrowed(scanner.name()?)),
            Slot::Data(data @ None) => *data = Some(scanner.value()?).filter(|value| value.get() != "null"),
            Slot::Time(time @ None) => {
                *time = Some(
                    scanner.digits()?.bytes().fold(0, |time, digit| time * 10 + u64::from(digit - b'0')),
                );
            }
            Slot::More(more) => more.push((key.into(), scanner.value()?)),
            _ => return None,
        }
        if scanner.pass(b',').is_none() {
            break;
        }
    }
    scanner.pass(b'}')?;
    (record.process, record.kind) = (process?, kind?);
    (scanner.at == line.len()).then_some(())
}

impl<'a> Scanner<'a> {
    #[inline]
    fn peek(&self) -> Option<u8> {
        self.line.as_bytes().get(self.at).copied()
    }

    /// Passes the mark, and the space that many libraries write after it.
    #[inline]
    fn pass(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| {
            self.at += 1;
            self.at += usize::from(self.peek() == Some(b' '));
        })
    }

    #[inline]
    fn name(&mut self) -> Option<&'a str> {
        if self.peek()? == b'"' { self.string() } else { self.digits() }
    }

    #[inline]
    fn string(&mut self) -> Option<&'a str> {
        (self.peek()? == b'"').then_some(())?;
        let start = self.at + 1;
        self.at = start;
        // Eight bytes at a time: the lowest flag is exact (Warren, Hacker's Delight, section 6-1).
        while let Some(word) =
            self.line.as_bytes()[self.at..].first_chunk().map(|bytes| u64::from_le_bytes(*bytes))
        {
            let each = |byte: u8| u64::from_le_bytes([byte; 8]);
            let below = |word: u64, bound: u8| word.wrapping_sub(each(bound)) & !word;
            let flags =
                (below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1)) & each(0x80);
            self.at += flags.trailing_zeros() as usize / 8;
            if flags != 0 {
                break;
            }
        }
        while !matches!(self.peek()?, b'"' | b'\\' | ..b' ') {
            self.at += 1;
        }
        (self.peek()? == b'"').then_some(())?;
        self.at += 1;
        self.line.get(start..self.at - 1)
    }

    /// A fraction or an exponent after them is no mark, so it fails the next step.
    #[inline]
    fn digits(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.at += self.line.as_bytes()[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.line.get(start..self.at)?;
        ((1..=MOST_DIGITS).contains(&digits.len()) && (digits == "0" || !digits.starts_with('0')))
            .then_some(digits)
    }

    #[inline]
    fn value(&mut self) -> Option<&'a RawValue> {
        let rest = self.line.get(self.at..)?;
        let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()?;
        self.at += value.get().len();
        // The parser passes over white space, which would put this out of step.
        (value.get().as_ptr() == rest.as_ptr()).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_what_the_parser_reads_or_gives_up() {
        let lines = [
            r#"{"process":"n1","kind":"send","id":"m7","peer":"a long näme","type":"p","data":{"tx":[4,"}"]},"time":1500200}"#,
            r#"{"process": 3, "kind": "receive", "id": 0, "time": 9999999999999999999, "at": "n.rs:88", "step": 1.5, "data": null}"#,
            r#"{"kind":"","site":"s","channel":"c","keep":true,"process":"12345678"}"#,
        ];
        let pieces = [
            "\"",
            "\\",
            "\\n",
            ",",
            ":",
            " ",
            "\t",
            "{",
            "}",
            "[",
            "0",
            "9",
            ".",
            "e",
            "-",
            "é",
            "\u{1}",
            "\u{7f}",
            "null",
            "\"id\":1,",
        ];
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..100_000 {
            let mut line = lines[round % lines.len()].to_owned();
            for _ in 0..if round < lines.len() { 0 } else { random.usize(1..3) } {
                let start = line.floor_char_boundary(random.usize(..=line.len()));
                let end = line.ceil_char_boundary((start + random.usize(..3)).min(line.len()));
                line.replace_range(
                    start..end,
                    if random.u8(..5) == 0 { "" } else { random.choice(pieces).unwrap() },
                );
            }
            let mut record = Record::default();
            if scan(&line, &mut record).is_some() {
                let parsed: Record =
                    serde_json::from_str(&line).unwrap_or_else(|error| panic!("{line}: {error}"));
                assert_eq!(format!("{record:?}"), format!("{parsed:?}"), "{line}");
                read += 1;
            } else {
                assert!(round >= lines.len(), "it gave up on {line}");
            }
        }
        assert!(read > 5000, "{read}");
    }
}
