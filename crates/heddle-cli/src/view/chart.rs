//! A message sequence chart: a lane for each process, and time running down.

use std::collections::HashMap;

use heddle_check::story::{Actor, Event, Step};
use unicode_width::UnicodeWidthStr;

use super::steps::carried;
use super::{FAINT, UNSURE, colour, padded, plain, styled};

const LEAST_LANE_WIDTH: usize = 6;
/// Each row is as wide as all lanes together, so more would be unreadable and slow.
const MOST_LANES: usize = 32;

struct Row<'a> {
    step: usize,
    /// Whose event it is.
    process: &'a Actor,
    /// Where the arrow to `process` starts.
    from: Option<&'a Actor>,
    caption: String,
}

/// A send to a buffer is a dot, and its receive is an arrow from the sender. A handshake is one
/// arrow. A run without messages has no chart.
pub fn chart(steps: &[Step], cycle_start: Option<usize>) -> Option<String> {
    let rows = rows(steps);
    let mut lanes: Vec<&Actor> = Vec::new();
    for process in rows.iter().flat_map(|row| row.from.into_iter().chain([row.process])) {
        if !lanes.contains(&process) {
            lanes.push(process);
        }
        if lanes.len() > MOST_LANES {
            return Some(format!("  No chart: more than {MOST_LANES} processes exchange messages.\n"));
        }
    }
    lanes.sort_by_key(|process| process.pid);
    let names: Vec<String> = lanes.iter().map(plain).collect();
    let widths: Vec<usize> = names.iter().map(|name| (name.width() + 2).max(LEAST_LANE_WIDTH)).collect();
    let columns: Vec<usize> = (0..=lanes.len()).map(|lane| widths[..lane].iter().sum()).collect();
    let column = |process| columns[lanes.iter().position(|lane| *lane == process).expect("it has a lane")];
    let mut idle = vec![' '; columns[lanes.len()]];
    columns[..lanes.len()].iter().for_each(|column| idle[*column] = '│');

    let digits = rows.last()?.step.to_string().len().max("step".len());
    let titles = (0..lanes.len()).map(|lane| styled(colour(lanes[lane]), padded(&names[lane], widths[lane])));
    let mut text = format!(
        "  {}  {}{}\n",
        styled(FAINT, format!("{:>digits$}", "step")),
        String::from_iter(titles),
        styled(FAINT, "message")
    );
    let mut cycle_start = cycle_start;
    for row in &rows {
        if cycle_start.take_if(|start| row.step > *start).is_some() {
            text += &format!(
                "  {:digits$}  {}\n",
                "",
                styled(UNSURE, format!("{}cycle", "╌".repeat(idle.len())))
            );
        }
        let mut line = idle.clone();
        draw(&mut line, row.from.map(column), column(row.process));
        let number = styled(FAINT, format!("{:>digits$}", row.step));
        text += &format!("  {number}  {}{}\n", String::from_iter(line), plain(&row.caption));
    }
    Some(text)
}

fn rows(steps: &[Step]) -> Vec<Row<'_>> {
    let (mut rows, mut sent) = (Vec::new(), HashMap::new());
    for (number, step) in (1..).zip(steps) {
        for action in step.actions() {
            for event in &action.events {
                let (from, caption) = match event {
                    Event::Send(message) if step.partner.is_none() => {
                        sent.insert(message.id, number);
                        (None, format!("send {}", carried(message)))
                    }
                    Event::Receive { message, .. } => {
                        let since = sent
                            .get(&message.id)
                            .map(|step| format!("receive {} (from step {step})", carried(message)));
                        (message.sender.as_ref(), since.unwrap_or_else(|| carried(message)))
                    }
                    _ => continue,
                };
                rows.push(Row { step: number, process: &action.process, from, caption });
            }
        }
    }
    rows
}

fn draw(line: &mut [char], from: Option<usize>, to: usize) {
    let Some(from) = from else { return line[to] = '●' };
    line[from.min(to)..from.max(to)].fill('─');
    line[to] = '│';
    match from.cmp(&to) {
        std::cmp::Ordering::Less => (line[from], line[to - 1]) = ('├', '▶'),
        std::cmp::Ordering::Greater => (line[from], line[to + 1]) = ('┤', '◀'),
        std::cmp::Ordering::Equal => (line[to + 1], line[to + 2]) = ('◀', '╯'),
    }
}
