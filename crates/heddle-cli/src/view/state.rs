//! Variables, channels and whole states.

use heddle_check::story::{Actor, Binding, Message, Queue, Snapshot};
use unicode_width::UnicodeWidthStr;

use super::words::list;
use super::{FAINT, Places, colour, padded, plain, styled};

/// The most variables, or messages, that are named in one sentence.
const NAMED: usize = 8;
/// The most elements of an array, and the most lines, in a state that is shown in brief.
const BRIEF_ELEMENTS: usize = 16;
const BRIEF_LINES: usize = 16;
const LINE_WIDTH: usize = 100;

/// `x = 1, P[2]:y = 0`, where the locals of `reader` go by their bare names.
pub fn bindings<'a>(bindings: impl IntoIterator<Item = &'a Binding>, reader: Option<&Actor>) -> String {
    plain(list(bindings.into_iter().map(|each| format!("{} = {}", each.name_for(reader), each.value)), NAMED))
}

/// Why an operation on it may block.
pub fn channel(queue: &Queue) -> String {
    let name = &queue.name;
    plain(match queue.messages.len() as u32 {
        _ if queue.capacity == 0 => format!("no partner is ready on {name}"),
        0 => format!("{name} is empty"),
        length if length == queue.capacity => format!("{name} holds {} and is full", contents(queue, NAMED)),
        _ => format!("{name} holds {}", contents(queue, NAMED)),
    })
}

/// In brackets, unless there is just one.
pub fn fields(message: &Message) -> String {
    if message.fields.len() == 1 { message.to_string() } else { format!("({message})") }
}

fn contents(queue: &Queue, most: usize) -> String {
    format!("[{}]", list(queue.messages.iter().map(fields), most))
}

/// The globals, the channels that hold something, and each process's place and locals.
pub fn snapshot(places: Places, state: &Snapshot, brief: bool) -> String {
    let most = if brief { BRIEF_ELEMENTS } else { usize::MAX };
    let of = |owner: Option<&Actor>| {
        variables(&Vec::from_iter(state.variables.iter().filter(|each| each.owner.as_ref() == owner)), most)
    };
    let filled = state.channels.iter().filter(|queue| !queue.messages.is_empty());
    let filled = filled.map(|queue| format!("{} = {}", queue.name, contents(queue, most))).collect();
    let mut groups = vec![("globals".to_owned(), FAINT, of(None)), ("channels".to_owned(), FAINT, filled)];
    groups.retain(|(.., items)| !items.is_empty());
    for (process, site) in &state.processes {
        let place = site.iter().map(|site| match &*site.text {
            "}" => "finished".to_owned(),
            _ => format!("at {}", places.phrase(site)),
        });
        groups.push((plain(process), colour(process), place.chain(of(Some(process))).collect()));
    }
    let width = groups.iter().map(|(label, ..)| label.width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (label, style, items) in groups {
        let labels = [label].into_iter().chain(std::iter::repeat(String::new()));
        for (label, line) in labels.zip(wrapped(&items, LINE_WIDTH.saturating_sub(width + 6))) {
            lines.push(format!("    {}  {line}\n", styled(style, padded(&label, width))));
        }
    }
    if brief && lines.len() > BRIEF_LINES + 1 {
        lines.truncate(BRIEF_LINES);
        lines.push(format!("    {}\n", styled(FAINT, "⋮ the replay shows the rest")));
    }
    lines.concat()
}

/// The same under a title, or nothing if the state has nothing to show.
pub fn titled(title: &str, places: Places, state: &Snapshot, brief: bool) -> String {
    let lines = snapshot(places, state, brief);
    if lines.is_empty() { lines } else { format!("  {title}\n{lines}") }
}

/// Joins the elements of each array, as `flag = [1, 0]`.
fn variables(bindings: &[&Binding], most: usize) -> Vec<String> {
    fn array(binding: &Binding) -> Option<&str> {
        Some(binding.name.strip_suffix(']')?.rsplit_once('[')?.0)
    }
    let groups = bindings.chunk_by(|one, other| array(one).is_some() && array(one) == array(other));
    let item = |group: &[&Binding]| match array(group[0]) {
        Some(name) => format!("{name} = [{}]", list(group.iter().map(|each| each.value.to_string()), most)),
        None => format!("{} = {}", group[0].name, group[0].value),
    };
    groups.map(item).collect()
}

/// Breaks a list between its items.
fn wrapped(items: &[String], width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items.iter().map(plain) {
        match lines.last_mut() {
            Some(line) if line.width() + item.width() + 2 <= width => *line += &format!(", {item}"),
            _ => lines.push(item),
        }
    }
    lines
}
