//! Our own format, merged into one file in causal order.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::record::RawFields;
use crate::{EventId, Trace, VERSION};

pub fn write(trace: &Trace, output: &mut impl Write) -> io::Result<()> {
    output.write_all(&first_line(trace)?)?;
    super::write_json(trace, output, |event, text| {
        let surviving = surviving_after(trace, event);
        let mut record = trace.record(event);
        if let Some(surviving) = &surviving {
            record
                .more
                .iter_mut()
                .filter(|(key, _)| key == "after")
                .for_each(|(_, value)| *value = surviving);
        }
        serde_json::to_writer(&mut *text, &record)?;
        text.write_all(b"\n")
    })
}

/// `after` without the events that were torn off, which the copy could not account for.
fn surviving_after(trace: &Trace, event: EventId) -> Option<Box<RawValue>> {
    let mut after: Vec<String> = if trace.torn.is_empty() { None } else { trace.field(event, "after") }?;
    let causes: FxHashSet<String> =
        trace.causes(event).iter().map(|cause| trace.address(cause.event)).collect();
    after.retain(|address| causes.contains(address));
    serde_json::value::to_raw_value(&after).ok()
}

fn first_line(trace: &Trace) -> io::Result<Vec<u8>> {
    let mut origin = trace.origin.clone();
    // Neither a torn line nor the user's word that the run is over would otherwise show in the copy.
    let is_complete = trace.is_complete();
    if (is_complete && !origin.contains_key("ending"))
        || (!trace.torn.is_empty() && origin.contains_key("complete"))
    {
        origin.insert("complete".into(), is_complete.into());
    }
    let lines = trace.first_lines.iter().rev().map(|line| line.trim_start_matches('\u{feff}'));
    let written: FxHashMap<Cow<str>, &RawValue> = lines
        .filter_map(|line| serde_json::from_str::<RawFields>(line).ok())
        .flat_map(|fields| fields.0)
        .collect();
    let mut line = format!("{{\"heddle\":{VERSION}").into_bytes();
    for (key, value) in &origin {
        write!(line, ",{}:", Value::from(&**key))?;
        match written
            .get(&**key)
            .filter(|text| serde_json::from_str::<Value>(text.get()).is_ok_and(|read| read == *value))
        {
            Some(text) => write!(line, "{text}")?,
            None => write!(line, "{value}")?,
        }
    }
    line.extend(b"}\n");
    super::escape_controls(&mut line);
    Ok(line)
}
