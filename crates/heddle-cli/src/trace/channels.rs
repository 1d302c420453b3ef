//! `heddle trace channels`.

use heddle_trace::channels::{self, Snapshot, State, Transition};
use heddle_trace::{ChannelName, Cut, Detail, EventId, Trace};
use serde_json::{Value, json};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::{count, list};
use crate::view::{FAINT, STRONG, styled};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "A MOMENT is an event such as n1:14, or start, end, step=N or time=NANOSECONDS. \
    It stands for the least consistent cut that holds it.")]
pub struct Arguments {
    /// Show each channel's state at this cut [default: end]
    #[arg(long, value_name = "MOMENT", num_args = 1.., conflicts_with_all = ["from", "to"])]
    at: Vec<String>,
    /// Show the changes after this cut [default: start]
    #[arg(long, value_name = "MOMENT", num_args = 1..)]
    from: Vec<String>,
    /// Show the changes up to this cut, which also holds all of --from [default: end]
    #[arg(long, value_name = "MOMENT", num_args = 1..)]
    to: Vec<String>,
    /// Only this channel, or this process's mailbox; may be repeated
    #[arg(long, value_name = "NAME")]
    channel: Vec<String>,
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    input: Input,
}

struct View<'a> {
    trace: &'a Trace,
    wanted: &'a [String],
    most: usize,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::All, json, |trace| {
        let view = View { trace, wanted: &arguments.channel, most: arguments.limit.most(json) };
        view.check_names()?;
        let until = |cut, moments: &[String]| match moments {
            [] => Ok(Cut::end(trace)),
            _ => extended(trace, cut, moments),
        };
        if arguments.from.is_empty() && arguments.to.is_empty() {
            return Ok(view.states(&until(Cut::start(trace), &arguments.at)?));
        }
        let from = extended(trace, Cut::start(trace), &arguments.from)?;
        let to = until(from.clone(), &arguments.to)?;
        if to == from && until(Cut::start(trace), &arguments.to)? != from {
            return Err(Problem::new("--to is before --from"));
        }
        Ok(view.changes(&from, &to))
    })
}

/// The least cut that holds `cut` and these moments.
fn extended(trace: &Trace, cut: Cut, moments: &[String]) -> Result<Cut, Problem> {
    let mut events = Vec::new();
    for moment in moments {
        let up_to = |what: &str, number: &str, measure: &dyn Fn(EventId) -> Option<u64>| {
            let last: u64 =
                number.parse().map_err(|_| Problem::new(format!("`{moment}` needs a whole number")))?;
            if !trace.order().iter().any(|event| measure(*event).is_some()) {
                return Err(Problem::new(format!("`{moment}` names no moment: no event has a `{what}`")));
            }
            let is_reached = |event: &&EventId| measure(**event).is_some_and(|value| value <= last);
            Ok(trace
                .processes()
                .filter_map(|process| trace.events_of(process).iter().rfind(is_reached).copied())
                .collect())
        };
        events.extend::<Vec<EventId>>(
            match (moment.as_str(), trace.resolve(moment), moment.split_once('=')) {
                // Every span has an event of the kind `end`.
                ("end", ..) => Cut::end(trace).frontier(trace).collect(),
                (_, Ok(stretches), _) => stretches.iter().map(|stretch| stretch.last).collect(),
                ("start", ..) => Vec::new(),
                (.., Some(("step", number))) => up_to("step", number, &|event| trace.field(event, "step"))?,
                (.., Some(("time", number))) => up_to("time", number, &|event| trace.row(event).time())?,
                (_, Err(error), _) => return Err(Problem::new(error.to_string())),
            },
        );
    }
    Ok(cut.with(trace, events))
}

impl View<'_> {
    fn own_name(&self, channel: ChannelName) -> &str {
        match channel {
            ChannelName::Named(name) | ChannelName::Mailbox(name) | ChannelName::Calls(name) => {
                self.trace.name(name)
            }
            ChannelName::Unknown => "",
        }
    }

    fn shows(&self, channel: ChannelName) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|wanted| wanted == self.own_name(channel))
    }

    fn check_names(&self) -> Result<(), Problem> {
        match self.wanted.iter().find(|name| self.trace.symbol(name).is_none() && !self.trace.is_growing()) {
            Some(name) => Err(Problem::new(format!("the trace has no channel or process `{name}`"))),
            None => Ok(()),
        }
    }

    fn describe(&self, cut: &Cut) -> String {
        match cut.size() {
            size if size == self.trace.order().len() => "the end".into(),
            0 => "the start".into(),
            _ => format!("the cut after {}", self.addresses(cut.frontier(self.trace))),
        }
    }

    fn addresses(&self, events: impl IntoIterator<Item = EventId>) -> String {
        list(events.into_iter().map(|event| show::address(self.trace, event)), self.most)
    }

    fn cut_json(&self, cut: &Cut) -> Value {
        let last = cut.frontier(self.trace).take(self.most).map(|event| self.trace.address(event));
        json!({"events": cut.size(), "last": last.collect::<Value>()})
    }

    fn states(&self, cut: &Cut) -> Report {
        let trace = self.trace;
        let mut snapshots = channels::snapshots(trace, cut);
        snapshots.retain(|snapshot| self.shows(snapshot.name));
        snapshots.sort_by_key(|snapshot| (snapshot.state() == State::Empty, self.own_name(snapshot.name)));
        let shown = &snapshots[..snapshots.len().min(self.most)];
        let mut text =
            styled(STRONG, format!("{} at {}", count(snapshots.len(), "channel"), self.describe(cut))) + "\n";
        if !shown.is_empty() {
            let headings = ["channel", "state", ">holds", "senders", "receivers"];
            let rows = shown.iter().map(|snapshot| self.row(snapshot));
            text += &format!("\n{}{}", show::table(&headings, rows), show::more(snapshots.len(), self.most));
        }
        for snapshot in shown.iter().filter(|snapshot| !snapshot.contents.is_empty()) {
            let rows = snapshot.contents.iter().take(self.most).map(|send| self.message(*send));
            let (table, more) = (show::table(&[], rows), show::more(snapshot.contents.len(), self.most));
            text += &format!(
                "\nIn {}, oldest first:\n{table}{more}",
                show::short(&snapshot.name.describe(trace))
            );
        }
        let json = json!({
            "cut": self.cut_json(cut),
            "channel_count": snapshots.len(),
            "channels": shown.iter().map(|snapshot| self.snapshot_json(snapshot)).collect::<Value>(),
        });
        Report { status: Status::Pass, text, json }
    }

    /// A statement's text does not show the values that it sent.
    fn message(&self, send: EventId) -> Vec<String> {
        let mut cells = show::cells(self.trace, send);
        let data = self.trace.data(send).filter(|_| self.trace.field::<Value>(send, "text").is_some());
        cells.insert(1, data.map(show::short).unwrap_or_default());
        cells
    }

    fn row(&self, snapshot: &Snapshot) -> Vec<String> {
        let state = match snapshot.state() {
            State::BothReady if !snapshot.has_match => "both ready, but no offer matches".into(),
            State::Empty => styled(FAINT, words(State::Empty)),
            state => words(state),
        };
        let holds = match (show::number(snapshot.contents.len()), snapshot.capacity) {
            (_, Some(0)) => "rendezvous".into(),
            (held, Some(capacity)) => format!("{held} of {}", show::number(capacity)),
            (held, None) => held,
        };
        let [senders, receivers] =
            [&snapshot.senders, &snapshot.receivers].map(|end| self.addresses(end.iter().copied()));
        vec![show::short(&snapshot.name.describe(self.trace)), state, holds, senders, receivers]
    }

    fn snapshot_json(&self, snapshot: &Snapshot) -> Value {
        let events = |events: &[EventId]| -> Value {
            events.iter().take(self.most).map(|event| show::event_json(self.trace, *event)).collect()
        };
        json!({
            "channel": self.own_name(snapshot.name),
            "mailbox": matches!(snapshot.name, ChannelName::Mailbox(_)),
            "state": snapshot.state().name(),
            "matches": snapshot.has_match,
            "capacity": snapshot.capacity,
            "messages": snapshot.contents.len(),
            "contents": events(&snapshot.contents),
            "sender_count": snapshot.senders.len(),
            "senders": events(&snapshot.senders),
            "receiver_count": snapshot.receivers.len(),
            "receivers": events(&snapshot.receivers),
        })
    }

    fn changes(&self, from: &Cut, to: &Cut) -> Report {
        let trace = self.trace;
        let (mut shown, mut total) = (Vec::<Transition>::new(), 0);
        channels::transitions(trace, from, to, |transition| {
            if self.shows(transition.channel) {
                total += 1;
                shown.extend((total <= self.most).then_some(transition));
            }
        });
        let title =
            format!("{} from {} to {}", count(total, "transition"), self.describe(from), self.describe(to));
        let mut text = styled(STRONG, title) + "\n";
        let rows = shown.iter().map(|each| {
            let change = match (words(each.before), words(each.after)) {
                (before, after) if before == after => after,
                (before, after) => format!("{before} → {after}"),
            };
            let cells = [show::short(&each.channel.describe(trace)), change, show::number(each.messages)];
            cells.into_iter().chain(show::cells(trace, each.event)).collect()
        });
        if total > 0 {
            let table = show::table(&["channel", "state", ">holds", "event"], rows);
            text += &format!("\n{table}{}", show::more(total, self.most));
        }
        let transitions = shown.iter().map(|each| {
            json!({
                "channel": self.own_name(each.channel),
                "mailbox": matches!(each.channel, ChannelName::Mailbox(_)),
                "before": each.before.name(),
                "after": each.after.name(),
                "messages": each.messages,
                "event": show::event_json(trace, each.event),
            })
        });
        let json = json!({
            "from": self.cut_json(from),
            "to": self.cut_json(to),
            "transition_count": total,
            "transitions": transitions.collect::<Value>(),
        });
        Report { status: Status::Pass, text, json }
    }
}

fn words(state: State) -> String {
    state.name().replace('-', " ")
}
