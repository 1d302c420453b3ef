//! Other tools' formats, read through the library.

mod logs;
mod shiviz;
mod sources;
mod spans;

use heddle_trace::source::{self, Options};
use heddle_trace::{Error, EventId, Order, Relation, Trace};

/// Saves the files in a folder, and reads the one of this name, or all for `.`.
fn load(files: &[(&str, &str)], name: &str, options: &Options) -> Result<Trace, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Trace::new(source::load(&folder.path().join(name), options)?)
}

fn read(text: impl AsRef<[u8]>, options: &Options) -> Result<Trace, Error> {
    let events = source::read("input", text.as_ref(), options)?;
    if options.is_growing { Trace::growing(events) } else { Trace::new(events) }
}

fn plain(text: impl AsRef<[u8]>) -> Trace {
    read(text, &Options::default()).unwrap()
}

fn growing() -> Options {
    Options { is_growing: true, ..Options::default() }
}

#[track_caller]
fn refuses(result: Result<Trace, Error>, wanted: &str) {
    let message = result.map(drop).expect_err(wanted).to_string();
    assert!(message.contains(wanted), "no `{wanted}` in: {message}");
}

#[track_caller]
fn warns(trace: &Trace, wanted: &str) {
    assert!(trace.warnings.iter().any(|each| each.contains(wanted)), "no `{wanted}` in {:?}", trace.warnings);
}

#[track_caller]
fn event(trace: &Trace, address: &str) -> EventId {
    trace.resolve(address).unwrap()[0].first
}

#[track_caller]
fn relation(trace: &Trace, one: &str, other: &str) -> Relation {
    Order::new(trace).relation(event(trace, one), event(trace, other))
}

/// The events as Heddle's own format has them, by process.
fn lines(trace: &Trace) -> Vec<String> {
    let mut events = trace.order().to_vec();
    events.sort_by_key(|&event| trace.address(event));
    events.into_iter().map(|event| serde_json::to_string(&trace.record(event)).unwrap()).collect()
}
