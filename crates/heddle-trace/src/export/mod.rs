//! Writes a run in our own format, or in that of a viewer.

mod mermaid;
mod native;
mod perfetto;
mod shiviz;

use std::io::{self, Write};

use rayon::prelude::*;

use crate::{EventId, Kind, ProcessId, Trace};

pub use mermaid::MOST_MERMAID_CHARACTERS;
pub use shiviz::MOST_SHIVIZ_HOSTS;

/// One thread renders this many events at a time.
const CHUNK_EVENTS: usize = 2048;
/// This many chunks are rendered while as many are written.
const BATCH_CHUNKS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Loses nothing, if the trace was read with [`crate::Detail::All`].
    Heddle,
    /// A log with vector clocks, under the pattern that reads it.
    ShiViz,
    /// The Trace Event Format, which Perfetto and Chrome open.
    Perfetto,
    /// A sequence diagram.
    Mermaid,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "Mermaid draws at most {MOST_MERMAID_CHARACTERS} characters, which hold only {fit} of this trace's {events} events"
    )]
    TooLargeForMermaid { fit: usize, events: usize },
    #[error(
        "a clock for ShiViz may count at most {MOST_SHIVIZ_HOSTS} processes, and more than that are in the past of {0}"
    )]
    TooWideForShiViz(String),
}

/// Makes large writes, so the output needs no buffer. It holds no control character but line ends.
pub fn write(trace: &Trace, format: Format, output: &mut impl Write) -> Result<(), ExportError> {
    match format {
        Format::Heddle => native::write(trace, output)?,
        Format::ShiViz => shiviz::write(trace, output)?,
        Format::Perfetto => perfetto::write(trace, output)?,
        Format::Mermaid => output.write_all(mermaid::diagram(trace)?.as_bytes())?,
    }
    Ok(output.flush()?)
}

/// Renders the events as JSON on all cores, and writes them in causal order.
fn write_json(
    trace: &Trace,
    output: &mut impl Write,
    render: impl Fn(EventId, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let (mut ready, mut next) = (vec![Vec::new(); BATCH_CHUNKS], vec![Vec::new(); BATCH_CHUNKS]);
    // The empty batch gives the last one its turn to be written.
    for batch in trace.order().chunks(CHUNK_EVENTS * BATCH_CHUNKS).chain([&[][..]]) {
        let mut rendered = Ok(());
        next.iter_mut().for_each(Vec::clear);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                rendered = batch.par_chunks(CHUNK_EVENTS).zip(&mut next).try_for_each(|(events, text)| {
                    events.iter().try_for_each(|event| render(*event, text)).map(|()| escape_controls(text))
                });
            });
            ready.iter().try_for_each(|text| output.write_all(text))
        })?;
        rendered?;
        std::mem::swap(&mut ready, &mut next);
    }
    Ok(())
}

/// JSON lets a string hold DEL and the C1 controls as they are, but a terminal would obey them.
/// Outside strings it allows tabs and carriage returns, which mean no more than a space.
fn escape_controls(json: &mut Vec<u8>) {
    if memchr::memchr2(0x7f, 0xc2, json).is_none() && memchr::memchr2(b'\t', b'\r', json).is_none() {
        return;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in String::from_utf8_lossy(json).chars() {
        match character {
            '\t' | '\r' => escaped.push(' '),
            '\x7f'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    *json = escaped.into_bytes();
}

/// Whether it would end a line, in JavaScript too, or act on a terminal.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn is_span(trace: &Trace, process: ProcessId) -> bool {
    trace.events_of(process).first().is_some_and(|first| trace.row(*first).kind() == Kind::Begin)
}
