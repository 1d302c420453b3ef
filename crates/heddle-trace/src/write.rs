//! Writes a trace.

use std::io::{self, Write};

use serde::Serialize;

use crate::{Event, Record, VERSION};

/// Makes many small writes, so give it a buffered output.
pub struct Writer<W> {
    output: W,
}

impl<W: Write> Writer<W> {
    /// Writes the first line. `origin` must serialize as an object, whose fields join it.
    pub fn new(output: W, origin: &impl Serialize) -> io::Result<Self> {
        #[derive(Serialize)]
        struct Header<T> {
            heddle: u64,
            #[serde(flatten)]
            origin: T,
        }
        let mut writer = Self { output };
        writer.line(&Header { heddle: VERSION, origin })?;
        Ok(writer)
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        self.line(event)
    }

    /// Keeps every value as it was read.
    pub fn write_record(&mut self, record: &Record) -> io::Result<()> {
        self.line(record)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.output, value)?;
        self.output.write_all(b"\n")
    }
}
