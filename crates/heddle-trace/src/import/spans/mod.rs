//! Spans from OpenTelemetry and Jaeger. All files are read before any event is made, since the spans
//! of one request may be spread over them.

mod attributes;
mod emit;
mod graph;
mod jaeger;
mod model;
mod otlp;
mod waiting;

use rayon::prelude::*;
use serde::Deserialize;

use super::Skipped;
use super::json::nullable;
use super::lines::{LineCounter, whole_lines};
use crate::{Error, Place};

const PIECE_BYTES: usize = 1 << 20;
const ROUND_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Collector {
    names: model::Names,
    spans: Vec<model::Span>,
    /// Each file, with the number of spans up to its end.
    files: Vec<(String, usize)>,
    skipped: Skipped,
    torn: Vec<Place>,
    /// Of the text that it was made of.
    line_ends: u64,
    /// The names and texts of files that are yet to be parsed.
    waiting: Vec<(String, String)>,
    waiting_bytes: usize,
}

/// Either format, in any of the wrappers that its tools put around it.
#[derive(Deserialize)]
#[serde(expecting = "an object with OTLP's `resourceSpans`, or with Jaeger's `data` or `spans`")]
struct Document<'a> {
    /// Tempo says `batches`.
    #[serde(borrow, rename = "resourceSpans", alias = "resource_spans", alias = "batches")]
    resource_spans: Option<Vec<otlp::ResourceSpans<'a>>>,
    /// From the query services of Jaeger and Tempo.
    #[serde(borrow, alias = "trace")]
    result: Option<Box<Document<'a>>>,
    #[serde(borrow)]
    data: Option<Vec<Document<'a>>>,
    #[serde(borrow)]
    spans: Option<Vec<jaeger::Span<'a>>>,
    #[serde(borrow, default, deserialize_with = "nullable")]
    processes: jaeger::Processes<'a>,
}

impl Collector {
    /// Takes one JSON document, or several in a row. An error may be of an earlier file, since small
    /// ones wait until there are enough to keep all cores busy.
    pub fn read(&mut self, name: &str, text: String, is_growing: bool) -> Result<(), Error> {
        self.waiting_bytes += text.len();
        self.waiting.push((name.to_owned(), text));
        if self.waiting_bytes < ROUND_BYTES { Ok(()) } else { self.read_waiting(is_growing) }
    }

    fn read_waiting(&mut self, is_growing: bool) -> Result<(), Error> {
        self.waiting_bytes = 0;
        let read = |(name, text): (String, String)| {
            let parts = Self::of_pieces(&name, &text, is_growing);
            parts.map_or_else(|| Self::of(&name, &text, is_growing).map(|whole| vec![whole]), Ok)
        };
        let files: Vec<_> = std::mem::take(&mut self.waiting).into_par_iter().map(read).collect();
        for parts in files {
            let mut lines_before = 0;
            for part in parts? {
                let line_ends = part.line_ends;
                self.absorb(part, lines_before);
                lines_before += line_ends;
            }
        }
        Ok(())
    }

    /// Cuts JSON Lines into pieces for all cores. None if that fails, as it does for one large document,
    /// so that errors always come from a reading of the whole.
    fn of_pieces(name: &str, text: &str, is_growing: bool) -> Option<Vec<Self>> {
        let next_cut = |&start: &usize| {
            let from = start + PIECE_BYTES;
            Some(from + memchr::memmem::find(text.as_bytes().get(from..)?, b"\n{\"")? + 1)
        };
        let cuts = Vec::from_iter(std::iter::successors(Some(0), next_cut).chain([text.len()]));
        let piece = |ends: &[usize]| {
            let is_last = ends[1] == text.len();
            let part = Self::of(name, &text[ends[0]..ends[1]], is_growing && is_last).ok()?;
            (is_last || part.torn.is_empty()).then_some(part)
        };
        (cuts.len() > 2).then(|| cuts.par_windows(2).map(piece).collect())?
    }

    fn absorb(&mut self, part: Self, lines_before: u64) {
        let numbers = self.names.absorb(&part.names);
        self.spans.extend(part.spans.into_iter().map(|mut span| {
            span.renumber(&numbers);
            span.line += lines_before;
            span
        }));
        self.files.extend(part.files.into_iter().map(|(name, _)| (name, self.spans.len())));
        self.skipped.absorb(part.skipped, lines_before);
        self.torn.extend(part.torn.into_iter().map(|place| place.below(lines_before)));
    }

    fn of(name: &str, text: &str, is_growing: bool) -> Result<Self, Error> {
        let mut collector = Self::default();
        let mut lines = LineCounter::new(text);
        let mut rest = text.trim_start();
        let mut is_first = true;
        while !rest.is_empty() {
            let line = lines.line_of(rest);
            match documents(rest) {
                Ok((documents, length)) => {
                    for document in documents {
                        if !collector.collect(document, &mut lines) {
                            collector.skipped.add(name, line);
                        }
                    }
                    rest =
                        rest[length..].trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
                }
                Err(error) if is_growing && error.is_eof() => break,
                Err(_) if !is_first && is_torn(rest) => {
                    collector.torn.push(Place::line(name, line));
                    break;
                }
                Err(error) => {
                    let indent =
                        text.len() - rest.len() - whole_lines(&text[..text.len() - rest.len()]).len();
                    let error = error_of_first_line(rest).unwrap_or(error);
                    let mut located = Place::line(name, line).bad_json(&error);
                    located.place.column = Some(error.column() + if error.line() == 1 { indent } else { 0 });
                    return Err(located);
                }
            }
            is_first = false;
        }
        collector.files.push((name.to_owned(), collector.spans.len()));
        collector.line_ends = lines.line_at(text.len()) - 1;
        Ok(collector)
    }

    /// False if the document is of neither format, such as the logs that a collector writes between spans.
    fn collect(&mut self, document: Document, lines: &mut LineCounter) -> bool {
        let Document { resource_spans, result, data, spans, processes } = document;
        let is_known = resource_spans.is_some() || result.is_some() || data.is_some() || spans.is_some();
        resource_spans.into_iter().flatten().for_each(|resource| resource.collect(self, lines));
        spans.into_iter().flatten().for_each(|span| span.collect(&processes, self, lines));
        let inner = data.into_iter().flatten().chain(result.map(|document| *document));
        inner.fold(is_known, |all, document| self.collect(document, lines) && all)
    }
}

/// The document that starts the text, or those of the list that does, and the length that it takes.
fn documents(text: &str) -> serde_json::Result<(Vec<Document<'_>>, usize)> {
    fn first<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(T, usize)> {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter();
        let value = stream.next().unwrap_or_else(|| serde_json::from_str(""))?;
        Ok((value, stream.byte_offset()))
    }
    if text.starts_with('[') {
        first(text)
    } else {
        first(text).map(|(document, length)| (vec![document], length))
    }
}

/// After a crash, a file may also end in zeros.
fn is_torn(rest: &str) -> bool {
    let line = rest.trim_end_matches(|it: char| it.is_whitespace() || it == '\0');
    !line.contains('\n')
        && serde_json::from_str::<serde::de::IgnoredAny>(line).is_err_and(|error| error.is_eof())
}

/// In JSON Lines, the parser notices a line that breaks off only on the next.
fn error_of_first_line(text: &str) -> Option<serde_json::Error> {
    let (line, next) = text.split_once('\n')?;
    (line.starts_with("{\"") && next.trim_start_matches(['\r', '\n']).starts_with("{\""))
        .then(|| documents(line.trim_end()).err())?
}
