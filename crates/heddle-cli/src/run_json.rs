//! The JSON of one run, which `simulate` and `replay` share.

use heddle_check::story::recording::{Ending, bindings_json, events, position};
use heddle_check::story::{Message, Snapshot, Step};
use serde_json::{Map, Value, json};

use crate::status::Problem;
use crate::terminal::{Stream, json_text};

/// Adds the run to the fields of `object`. The events come last and one at a time, because a tree
/// of them all would take many times the memory of the run.
pub fn print(
    mut object: Value,
    steps: &[Step],
    ending: Option<&Ending>,
    state: Option<&Snapshot>,
) -> Result<(), Problem> {
    object["violation"] = ending.is_some_and(|ending| ending.kind.is_violation()).into();
    object["ending"] = json!(ending);
    object["steps"] = steps.len().into();
    object["state"] = state.map(state_json).into();
    let mut output = Stream::default();
    output.write(json_text(&object).strip_suffix('}').expect("it is an object"));
    output.write(",\"events\":[");
    for (index, event) in events(steps).enumerate() {
        output.write(&format!("{}{}", if index == 0 { "" } else { "," }, json_text(&json!(event))));
    }
    output.write("]}\n");
    output.finish()
}

fn state_json(state: &Snapshot) -> Value {
    let processes = state
        .processes
        .iter()
        .map(|(process, site)| (process.to_string(), site.as_ref().map(position).into()));
    let fields = |message: &Message| Value::from_iter(&message.fields);
    let channels =
        state.channels.iter().map(|queue| (queue.name.clone(), queue.messages.iter().map(fields).collect()));
    json!({
        "processes": Map::from_iter(processes),
        "variables": bindings_json(&state.variables),
        "channels": Map::from_iter(channels),
    })
}
