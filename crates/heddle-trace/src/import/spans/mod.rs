//! Spans from OpenTelemetry and Jaeger. All files are read before any event is made, since the spans
//! of one request may be spread over them.

mod attributes;
mod emit;
mod graph;
mod jaeger;
mod model;
mod otlp;
mod waiting;

use serde::Deserialize;

use super::Skipped;
use super::json::nullable;
use super::lines::{LineCounter, whole_lines};
use crate::{Error, Place};

#[derive(Default)]
pub struct Collector {
    names: model::Names,
    spans: Vec<model::Span>,
    /// Each file, with the number of spans up to its end.
    files: Vec<(String, usize)>,
    skipped: Skipped,
    torn: Vec<Place>,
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
    /// Takes one JSON document, or several in a row.
    pub fn read(&mut self, name: &str, text: &str, is_growing: bool) -> Result<(), Error> {
        let mut lines = LineCounter::new(text);
        let mut rest = text.trim_start();
        let mut is_first = true;
        while !rest.is_empty() {
            let line = lines.line_of(rest);
            match documents(rest) {
                Ok((documents, length)) => {
                    for document in documents {
                        if !self.collect(document, &mut lines) {
                            self.skipped.add(name, line);
                        }
                    }
                    rest =
                        rest[length..].trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
                }
                Err(error) if is_growing && error.is_eof() => break,
                Err(_) if !is_first && is_torn(rest) => {
                    self.torn.push(Place::line(name, line));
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
        self.files.push((name.to_owned(), self.spans.len()));
        Ok(())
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
