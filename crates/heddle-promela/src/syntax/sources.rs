//! The files that were read, and the way from a span back to a place in them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A stretch of a file, and the macro uses and inline calls that brought it into the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// Offsets run on from one file to the next, from 1. The default span is in no file.
    pub(super) start: u32,
    pub(super) end: u32,
    /// The innermost of each, counted from 1, or 0 for none. Macros expand before inlines do, so
    /// the two chains never interleave.
    pub(super) macro_use: u32,
    pub(super) inline_call: u32,
}

impl Span {
    pub(super) fn new(start: u32, end: u32) -> Self {
        Self { start, end, macro_use: 0, inline_call: 0 }
    }

    pub(super) fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<File>,
    /// By the offset of the first line that each governs.
    markers: BTreeMap<u32, Marker>,
    macro_uses: Vec<MacroUse>,
    inline_calls: Vec<Span>,
}

#[derive(Debug)]
struct File {
    name: Arc<str>,
    text: String,
    base: u32,
    line_starts: Vec<u32>,
    /// The offsets of the bytes that start no character, to find a column without a scan.
    continuation_bytes: Vec<u32>,
}

impl File {
    fn line_index(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }
}

/// A `#line` directive.
#[derive(Debug)]
struct Marker {
    file: Arc<str>,
    line: u32,
}

#[derive(Debug)]
pub(super) struct MacroUse {
    /// The macro's name in its definition.
    pub name: Span,
    /// The use whose replacement or arguments hold this one, or 0.
    pub parent: u32,
    /// The use at the end of that chain, which the user wrote in the model itself.
    outermost: Range<u32>,
}

/// One line of a file, named and numbered as line markers say.
pub(super) struct Line<'a> {
    pub file: &'a Arc<str>,
    pub number: u32,
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: u32,
}

impl Sources {
    /// Where a user would look: for a macro's tokens the macro's use, and for an inline's the place
    /// in its body. The default span gives the default position.
    pub fn position(&self, span: Span) -> Position {
        self.position_of_offset(self.outside_macros(span).start)
    }

    /// A stretch of a text in some other language, so that a diagnostic can show it. The text must
    /// have no byte order mark and no carriage return.
    pub fn excerpt(&mut self, name: &str, text: &str, bytes: Range<usize>) -> Span {
        let (_, base) = self.add_file(name, text.as_bytes());
        Span::new(base + bytes.start as u32, base + bytes.end as u32)
    }

    /// What the user wrote there, on one line.
    pub fn written(&self, span: Span) -> String {
        self.text(self.outside_macros(span)).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn position_of_offset(&self, offset: u32) -> Position {
        let (Some(file), Some(line)) = (self.file(offset), self.line(offset)) else {
            return Position::default();
        };
        let characters_before =
            |end: u32| end - file.continuation_bytes.partition_point(|&byte| byte < end) as u32;
        let column = characters_before(offset) - characters_before(line.start) + 1;
        Position { file: line.file.to_string(), line: line.number, column }
    }

    /// The span from the start of `first` to the end of `last`, or `first` if no one stretch of a
    /// file holds both.
    pub fn join(&self, first: Span, last: Span) -> Span {
        let (start, end) = (self.outside_macros(first), self.outside_macros(last));
        let in_one_file =
            || self.file(start.start).is_some_and(|file| end.end <= file.base + file.text.len() as u32);
        if start.end <= end.start && first.inline_call == last.inline_call && in_one_file() {
            Span { end: end.end, ..start }
        } else {
            first
        }
    }

    pub(super) fn outside_macros(&self, span: Span) -> Span {
        match self.macro_use(span.macro_use) {
            Some(MacroUse { outermost, .. }) => {
                Span { start: outermost.start, end: outermost.end, macro_use: 0, ..span }
            }
            None => span,
        }
    }

    fn file(&self, offset: u32) -> Option<&File> {
        let file = self.files[..self.files.partition_point(|file| file.base <= offset)].last()?;
        (offset <= file.base + file.text.len() as u32).then_some(file)
    }

    pub(super) fn line(&self, offset: u32) -> Option<Line<'_>> {
        let file = self.file(offset)?;
        let index = file.line_index(offset);
        let start = file.line_starts[index];
        let end =
            file.line_starts.get(index + 1).map_or(file.text.len(), |next| (next - 1 - file.base) as usize);
        let (name, number) = match self.markers.range(file.base..=offset).next_back() {
            Some((&from, marker)) => {
                (&marker.file, marker.line.saturating_add((index - file.line_index(from)) as u32))
            }
            None => (&file.name, index as u32 + 1),
        };
        Some(Line { file: name, number, text: &file.text[(start - file.base) as usize..end], start })
    }

    /// The text that `span` covers where it is spelled.
    pub(super) fn text(&self, span: Span) -> &str {
        let file = self.file(span.start);
        file.and_then(|file| {
            file.text.get((span.start - file.base) as usize..(span.end - file.base) as usize)
        })
        .unwrap_or_default()
    }

    /// The bytes held so far, with one more after each file.
    pub(super) fn size(&self) -> usize {
        self.files.last().map_or(0, |file| file.base as usize + file.text.len())
    }

    /// Gives the file's text, with plain line ends, and its first offset.
    pub(super) fn add_file(&mut self, name: &str, bytes: &[u8]) -> (&str, u32) {
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(&text);
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            text.to_owned()
        };
        let base = self.size() as u32 + 1;
        let mut line_starts = vec![base];
        let mut continuation_bytes = Vec::new();
        for (offset, byte) in (base..).zip(text.bytes()) {
            match byte {
                b'\n' => line_starts.push(offset + 1),
                0x80..0xC0 => continuation_bytes.push(offset),
                _ => {}
            }
        }
        let file =
            self.files.push_mut(File { name: name.into(), text, base, line_starts, continuation_bytes });
        (&file.text, base)
    }

    /// Gives the line after the one that holds `offset` a number, and perhaps a file name.
    pub(super) fn add_marker(&mut self, offset: u32, line: u32, file: Option<&str>) {
        let Some(current) = self.line(offset) else { return };
        let next_line = current.start + current.text.len() as u32 + 1;
        let file = file.map_or_else(|| current.file.clone(), Arc::from);
        // Past the last line, the offset would be the next file's first.
        if self.file(next_line).is_some_and(|holder| holder.base <= offset) {
            self.markers.insert(next_line, Marker { file, line });
        }
    }

    /// Records that the macro defined at `name` was used at `place`.
    pub(super) fn add_macro_use(&mut self, name: Span, place: Span) -> u32 {
        let outermost = self.outside_macros(place);
        self.macro_uses.push(MacroUse {
            name,
            parent: place.macro_use,
            outermost: outermost.start..outermost.end,
        });
        self.macro_uses.len() as u32
    }

    pub(super) fn macro_use(&self, number: u32) -> Option<&MacroUse> {
        self.macro_uses.get(number.checked_sub(1)? as usize)
    }

    pub(super) fn add_inline_call(&mut self, call: Span) -> u32 {
        self.inline_calls.push(call);
        self.inline_calls.len() as u32
    }

    pub(super) fn inline_call(&self, number: u32) -> Option<Span> {
        self.inline_calls.get(number.checked_sub(1)? as usize).copied()
    }
}
