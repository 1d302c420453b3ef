//! The table of a run's steps.

use std::ops::Range;

use heddle_check::story::{Action, Actor, Candidate, Event, Message, Step};
use heddle_model::{Model, Site};
use unicode_width::UnicodeWidthStr;

use super::state::{bindings, fields};
use super::words::count;
use super::{FAINT, Places, STRONG, UNSURE, actor, colour, padded, plain, styled};

/// A longer statement pushes its own effect to the right, but not those of the other rows.
const STATEMENT_WIDTH: usize = 44;
/// The steps kept at the start and the end of a stretch that is too long to show.
const HEAD: usize = 10;
const TAIL: usize = 30;
/// To leave out fewer than this is not worth the gap in the story.
const LEAST_ELIDED: usize = 30;

pub struct Table<'a> {
    places: Places<'a>,
    number: usize,
    process: usize,
    line: usize,
    statement: usize,
}

impl<'a> Table<'a> {
    fn fitting<'s>(places: Places<'a>, steps: usize, rows: impl Iterator<Item = (String, &'s Site)>) -> Self {
        let number = steps.to_string().len().max("step".len());
        let mut table = Self {
            places,
            number,
            process: "process".len(),
            line: "line".len(),
            statement: "statement".len(),
        };
        for (process, site) in rows {
            table.process = table.process.max(process.width());
            table.line = table.line.max(places.brief(site).width());
            let statement = Some(site.text.width()).filter(|width| *width <= STATEMENT_WIDTH);
            table.statement = table.statement.max(statement.unwrap_or(0));
        }
        table
    }

    /// For steps that are yet to be made.
    pub fn for_model(places: Places<'a>, model: &Model, most_steps: usize) -> Self {
        let pid = model.system().count().saturating_sub(1);
        let steps = model.steps.iter().filter(|step| !model.processes[step.process].is_claim);
        let rows = steps
            .map(|step| (format!("{}[{pid}]", model.processes[step.process].name), &model.sites[step.site]));
        Self::fitting(places, most_steps, rows)
    }

    pub fn for_steps<'s>(places: Places<'a>, last: usize, steps: impl IntoIterator<Item = &'s Step>) -> Self {
        let actions = steps.into_iter().flat_map(Step::actions);
        Self::fitting(places, last, actions.map(|action| (action.process.to_string(), &*action.site)))
    }

    pub fn heading(&self) -> String {
        let &Self { number, process, line, statement, .. } = self;
        let titles = format!(
            "{:>number$}  {:process$}  {:>line$}  {:statement$}  effect",
            "step", "process", "line", "statement"
        );
        format!("  {}\n", styled(FAINT, titles))
    }

    /// A handshake has two rows with one number.
    pub fn rows(&self, number: usize, step: &Step) -> String {
        let numbers = [number.to_string(), String::new()];
        step.actions().zip(numbers).map(|(action, number)| self.row(&number, action)).collect()
    }

    fn row(&self, number: &str, action: &Action) -> String {
        let number = styled(FAINT, format!("{number:>0$}", self.number));
        let process = styled(colour(&action.process), padded(&plain(&action.process), self.process));
        let line = styled(FAINT, format!("{:>1$}", self.places.brief(&action.site), self.line));
        let statement = statement(&action.site);
        let rest = match effect(action) {
            effect if effect.is_empty() => statement,
            effect => format!("{}  {}", padded(&statement, self.statement), styled(STRONG, effect)),
        };
        format!("  {number}  {process}  {line}  {rest}\n")
    }

    pub fn cycle_mark(&self) -> String {
        format!("  {}\n", styled(UNSURE, "──── cycle: the steps from here on repeat for ever ────"))
    }
}

/// The whole table. With `elide`, the middle of a long run, or of a long cycle, is left out.
pub fn table(places: Places, steps: &[Step], cycle_start: Option<usize>, elide: bool) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let split = cycle_start.unwrap_or(steps.len());
    let parts = [0..split, split..steps.len()].map(|part| kept(part, elide));
    let shown = parts.iter().flatten().flat_map(|range| &steps[range.clone()]);
    let table = Table::for_steps(places, steps.len(), shown);
    let (mut text, mut next) = (table.heading(), 0);
    for index in parts.into_iter().flatten().flatten() {
        if index > next {
            let gap = format!(
                "{:>1$}  {2} left out here, but not in the trace",
                "⋮",
                table.number,
                count(index - next, "step")
            );
            text += &format!("  {}\n", styled(FAINT, gap));
        }
        if Some(index) == cycle_start {
            text += &table.cycle_mark();
        }
        text += &table.rows(index + 1, &steps[index]);
        next = index + 1;
    }
    text
}

fn kept(part: Range<usize>, elide: bool) -> [Range<usize>; 2] {
    match elide && part.len() >= HEAD + LEAST_ELIDED + TAIL {
        true => [part.start..part.start + HEAD, part.end - TAIL..part.end],
        false => [part, 0..0],
    }
}

/// The end of a block can be a step, though nothing is written there.
fn statement(site: &Site) -> String {
    if site.text.is_empty() { "(moves on)".to_owned() } else { plain(&site.text) }
}

fn effect(action: &Action) -> String {
    let changes_of = |child: Option<&Actor>| {
        let newborn = |owner: &&Actor| action.events.contains(&Event::Spawn((*owner).clone()));
        let own = action.changes.iter().filter(|change| change.owner.as_ref().filter(newborn) == child);
        Some(bindings(own, child.or(Some(&action.process)))).filter(|text| !text.is_empty())
    };
    let events = action.events.iter().map(|event| match event {
        Event::Send(message) => format!("sends {}", carried(message)),
        Event::Receive { message, keep } => {
            let sender = message.sender.as_ref().map(|sender| format!(" from {sender}")).unwrap_or_default();
            format!("{} {}{sender}", if *keep { "copies" } else { "receives" }, carried(message))
        }
        Event::Spawn(child) => match changes_of(Some(child)) {
            Some(values) => format!("starts {child} with {values}"),
            None => format!("starts {child}"),
        },
        Event::Exit => "ends".to_owned(),
        Event::Print(output) => format!("prints {:?}", output.strip_suffix('\n').unwrap_or(output)),
    });
    plain(events.chain(changes_of(None)).collect::<Vec<_>>().join("; "))
}

/// A step that could be taken.
pub fn candidate(places: Places, Candidate(parts): &Candidate) -> String {
    let parts = parts
        .iter()
        .map(|(process, site)| format!("{}, {}: {}", actor(process), places.phrase(site), statement(site)));
    parts.collect::<Vec<_>>().join("  with ")
}

/// `(ack,1) on link`.
pub fn carried(message: &Message) -> String {
    let fields = fields(message);
    if message.channel.is_empty() { fields } else { format!("{fields} on {}", message.channel) }
}
