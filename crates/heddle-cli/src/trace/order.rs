//! `heddle trace order`.

use std::collections::BTreeMap;

use heddle_trace::timing::Clocks;
use heddle_trace::{Detail, EventId, Hop, Kind, Order, Reason, Relation, Stretch, Trace, chain};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::count;
use crate::view::{BAD, FAINT, GOOD, STRONG, UNSURE, plain, styled};

/// About a second's work.
const MOST_PAIRS: usize = 20_000_000;
/// Each chain is a search of its own.
const MOST_CHAINS: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Events or whole processes: n1:14, n1:last, n1:commit, m7:send, a mark, @LINE, a span's id, or 'route.*'.
    /// Each is set against the later ones; what a single one names, against itself
    #[arg(required = true, value_name = "EVENT")]
    events: Vec<String>,
    /// Exit with 1 unless every pair is so
    #[arg(long, value_enum, value_name = "ORDER", help_heading = None)]
    expect: Option<Expected>,
    #[command(flatten, next_help_heading = None)]
    limit: show::Limit,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Expected {
    Before,
    After,
    Simultaneous,
    /// Before, after or simultaneous
    Ordered,
    #[value(alias = "independent")]
    Concurrent,
}

#[derive(Clone, Copy)]
struct Pair {
    one: Stretch,
    other: Stretch,
    /// None if only parts of the two are ordered.
    relation: Option<Relation>,
    /// The time from the end of the earlier to the start of the later, and which that is.
    /// It is negative, by as long as they overlap, if neither ends before the other starts.
    clocks: Option<(i128, Relation)>,
}

struct Question<'a> {
    trace: &'a Trace,
    order: Order<'a>,
    clocks: Clocks,
    expected: Option<Expected>,
}

#[derive(Default)]
struct Tally {
    pairs: usize,
    relations: BTreeMap<&'static str, usize>,
    by_clocks: BTreeMap<&'static str, usize>,
    unexpected: usize,
    /// The unexpected pairs if there are any, and else the first ones.
    listed: Vec<Pair>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::Structure, json, |trace| {
        let sets = match arguments
            .events
            .iter()
            .map(|address| trace.resolve(address))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(sets) => sets,
            Err(error) if trace.is_growing() => {
                return Ok(Report {
                    status: Status::Inconclusive,
                    text: plain(format!("So far, {error}")) + "\n",
                    json: Value::Null,
                });
            }
            Err(error) => return Err(Problem::new(error.to_string())),
        };
        let ends: FxHashSet<EventId> =
            sets.iter().flatten().flat_map(|each| [each.first, each.last]).collect();
        let (order, clocks) = (Order::among(trace, |event| ends.contains(&event)), Clocks::estimate(trace));
        let question = Question { trace, order, clocks, expected: arguments.expect };
        let tally = question.tally(&sets, arguments.limit.most(json))?;
        let status = match tally.unexpected {
            0 if question.is_in_doubt(&ends) => Status::Inconclusive,
            0 => Status::Pass,
            // A later line may give a process more events, or an event more causes.
            _ if trace.is_growing() => Status::Inconclusive,
            _ => Status::Fail,
        };
        let (text, json) = if json {
            (String::new(), question.object(&tally, status))
        } else {
            (question.text(&tally, status) + &show::unpaired(trace), Value::Null)
        };
        Ok(Report { status, text, json })
    })
}

impl Pair {
    fn name(&self) -> &'static str {
        self.relation.map_or("partly-ordered", Relation::name)
    }

    fn by_clocks(&self) -> Option<&'static str> {
        self.clocks.map(|(gap, relation)| if gap < 0 { "overlap" } else { relation.name() })
    }
}

impl Question<'_> {
    fn tally(&self, sets: &[Vec<Stretch>], most: usize) -> Result<Tally, Problem> {
        let groups: Vec<&[Stretch]> = match sets {
            [only] => only.chunks(1).collect(),
            _ => sets.iter().map(Vec::as_slice).collect(),
        };
        let all: Vec<Stretch> = groups.concat();
        let pairs = (all.len().pow(2) - groups.iter().map(|group| group.len().pow(2)).sum::<usize>()) / 2;
        if pairs > MOST_PAIRS {
            let (pairs, most) = (show::number(pairs), show::number(MOST_PAIRS));
            return Err(Problem::new(format!(
                "that makes {pairs} pairs, and the limit is {most}: name fewer events, or use `heddle trace check`"
            )));
        }
        let (mut tally, mut later) = (Tally::default(), &all[..]);
        for group in groups {
            later = &later[group.len()..];
            // Two sets may have members in common, and nobody asks how those relate to themselves.
            let pairs_of = group.iter().flat_map(|one| later.iter().map(move |other| (*one, *other)));
            for pair in pairs_of
                .filter(|(one, other)| pairs == 1 || one != other)
                .map(|(one, other)| self.pair(one, other))
            {
                tally.pairs += 1;
                *tally.relations.entry(pair.name()).or_default() += 1;
                pair.by_clocks().inspect(|name| *tally.by_clocks.entry(name).or_default() += 1);
                let is_unexpected = !self.is_expected(&pair);
                if is_unexpected && tally.unexpected == 0 {
                    tally.listed.clear();
                }
                tally.unexpected += usize::from(is_unexpected);
                if tally.listed.len() < most && (is_unexpected || tally.unexpected == 0) {
                    tally.listed.push(pair);
                }
            }
        }
        if tally.pairs == 0 && !self.trace.is_growing() {
            return Err(Problem::new("that names one event or process only: give a second"));
        }
        Ok(tally)
    }

    fn pair(&self, one: Stretch, other: Stretch) -> Pair {
        let gap = |earlier: Stretch, later: Stretch| {
            Some(self.clocks.corrected(later.first)? - self.clocks.corrected(earlier.last)?)
        };
        let clocks = gap(one, other).zip(gap(other, one)).map(|gaps| match gaps {
            (0, 0) => (0, Relation::Simultaneous),
            (forward, backward) if forward > backward => (forward, Relation::Before),
            (_, backward) => (backward, Relation::After),
        });
        Pair { one, other, relation: self.order.relation_of(one, other), clocks }
    }

    fn is_expected(&self, pair: &Pair) -> bool {
        match (self.expected, pair.relation) {
            (None, _) => true,
            (Some(Expected::Ordered), Some(relation)) => relation != Relation::Concurrent,
            (Some(expected), _) => expected.name() == pair.name(),
        }
    }

    /// Whether an expected lack of order may be only a lack of links.
    fn is_in_doubt(&self, events: &FxHashSet<EventId>) -> bool {
        let mut gaps = FxHashSet::default();
        let mut firsts = self.trace.orphans().filter(|orphan| gaps.insert(self.trace.row(*orphan).process));
        self.expected == Some(Expected::Concurrent)
            && (self.trace.unpaired() > 0
                || firsts.any(|orphan| events.iter().any(|event| self.order.precedes(orphan, *event))))
    }

    /// What enforces the order, or the part of it that there is.
    fn chain(&self, pair: &Pair) -> Option<Vec<Hop>> {
        let (one, other) = (pair.one, pair.other);
        match pair.relation {
            Some(Relation::Before | Relation::Simultaneous) => chain(self.trace, one.last, other.first),
            Some(Relation::After) => chain(self.trace, other.last, one.first),
            Some(Relation::Concurrent) => None,
            None => {
                chain(self.trace, one.first, other.last).or_else(|| chain(self.trace, other.first, one.last))
            }
        }
    }

    fn label(&self, stretch: Stretch) -> String {
        let row = self.trace.row(stretch.first);
        if stretch.first == stretch.last {
            self.trace.address(stretch.first)
        } else {
            self.trace.process_name(row.process).to_owned()
        }
    }

    fn text(&self, tally: &Tally, status: Status) -> String {
        let verdict = self.expected.map_or(String::new(), |expected| match tally.unexpected {
            0 if status == Status::Inconclusive => format!(
                "\n{} some messages lack their links, and may order these\n",
                styled(UNSURE, "Inconclusive:")
            ),
            0 => format!("\n{} {}\n", styled(GOOD, "As expected:"), expected.name()),
            _ if tally.pairs == 1 => format!("\n{} expected {}\n", styled(BAD, "FAIL"), expected.name()),
            number => format!(
                "\n{} expected {}, but {} not\n",
                styled(BAD, "FAIL"),
                expected.name(),
                count(number, "pair") + if number == 1 { " is" } else { " are" }
            ),
        });
        if tally.pairs == 1 {
            return self.explanation(&tally.listed[0]) + &verdict;
        }
        let counts = |counts: &BTreeMap<&str, usize>| {
            counts
                .iter()
                .map(|(name, number)| format!("{} {name}", show::number(*number)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut text = format!(
            "{}\n  by what the trace proves: {}\n",
            styled(STRONG, count(tally.pairs, "pair")),
            counts(&tally.relations)
        );
        if !tally.by_clocks.is_empty() {
            let overlap = if tally.by_clocks.contains_key("overlap") { "" } else { "; none overlap in time" };
            text += &format!("  by what the clocks suggest: {}{overlap}\n", counts(&tally.by_clocks));
        }
        let rows = tally.listed.iter().map(|pair| {
            let clocks = pair
                .by_clocks()
                .zip(pair.clocks)
                .map(|(name, (gap, _))| format!("{name} by {}", show::duration(gap.abs())));
            vec![
                plain(self.label(pair.one)),
                plain(self.label(pair.other)),
                pair.name().to_owned(),
                clocks.unwrap_or_default(),
            ]
        });
        let headings = ["A", "B", "proved", if tally.by_clocks.is_empty() { "" } else { "clocks" }];
        text += &format!("\n{}", show::table(&headings, rows));
        text += &show::more(
            if tally.unexpected > 0 { tally.unexpected } else { tally.pairs },
            tally.listed.len(),
        );
        text.extend(
            tally
                .listed
                .first()
                .filter(|_| tally.unexpected > 0)
                .map(|pair| format!("\n{}", self.explanation(pair))),
        );
        text + &verdict
    }

    fn explanation(&self, pair: &Pair) -> String {
        let trace = self.trace;
        let [one, other] = [pair.one, pair.other].map(|stretch| plain(self.label(stretch)));
        let title = match pair.relation {
            Some(Relation::Before | Relation::After) => format!("{one} is {} {other}", pair.name()),
            Some(_) => format!("{one} and {other} are {}", pair.name()),
            None => format!("{one} and {other} are partly ordered: neither is over before the other starts"),
        };
        let mut text = format!("{}\n\n", styled(STRONG, title));
        if let Some(hops) = self.chain(pair) {
            let rows = hops.iter().enumerate().map(|(index, hop)| {
                [styled(FAINT, if index == 0 { "" } else { link(hop.reason) })]
                    .into_iter()
                    .chain(show::cells(trace, hop.event))
                    .collect()
            });
            text += &show::table(&[], rows);
        } else {
            text +=
                &show::table(&[], [pair.one, pair.other].map(|stretch| show::cells(trace, stretch.first)));
            text += "\n  No chain of causes leads from either to the other.\n";
            text.extend(
                [(pair.one, pair.other), (pair.other, pair.one)].map(|(from, to)| self.nearest(from, to)),
            );
        }
        let Some((gap, relation)) = pair.clocks else { return text };
        let (earlier, later) = if relation == Relation::After { (other, one) } else { (one, other) };
        let suggestion = match (gap, show::duration(gap.abs())) {
            (..0, length) => format!("they overlap by {length}"),
            (0, _) => "no time passes between them".to_owned(),
            (_, length) => format!("{earlier} is {length} before {later}"),
        };
        let is_chance = pair.relation == Some(Relation::Concurrent) && gap > 0;
        text + &format!(
            "\n  By the clocks, {suggestion}{}.\n",
            if is_chance { ", but nothing in the trace enforces that" } else { "" }
        )
    }

    /// Where a chain from `from` to `to` is missing: how much of `from`'s process `to` does follow.
    fn nearest(&self, from: Stretch, to: Stretch) -> String {
        let (trace, process) = (self.trace, self.trace.row(from.first).process);
        let (name, target) = (plain(trace.process_name(process)), plain(self.label(to)));
        match self.order.seen(to.last, process).checked_sub(1) {
            _ if from.first != from.last || trace.row(from.first).kind() == Kind::Begin => String::new(),
            None => format!("  {target} follows no event of {name}.\n"),
            Some(last) => format!(
                "  {target} follows {name} only up to {}\n",
                show::event(trace, trace.events_of(process)[last as usize])
            ),
        }
    }

    fn object(&self, tally: &Tally, status: Status) -> Value {
        let hop =
            |hop: Hop| json!({"event": show::event_json(self.trace, hop.event), "link": link(hop.reason)});
        let pairs = tally.listed.iter().enumerate().map(|(index, pair)| {
            let hops = (index < MOST_CHAINS).then(|| self.chain(pair)).flatten();
            json!({
                "a": self.label(pair.one),
                "b": self.label(pair.other),
                "relation": pair.name(),
                "clocks": pair.by_clocks(),
                "clock_gap": pair.clocks.map(|(gap, _)| gap.unsigned_abs() as u64),
                "chain": hops.map(|hops| hops.into_iter().map(hop).collect::<Value>()),
            })
        });
        let only = tally.relations.keys().next().filter(|_| tally.relations.len() == 1);
        json!({
            "relation": only.unwrap_or(&"mixed"),
            "verdict": self.expected.map(|_| status.name()),
            "pair_count": tally.pairs,
            "relations": tally.relations,
            "by_clocks": tally.by_clocks,
            "pairs": pairs.collect::<Value>(),
        })
    }
}

impl Expected {
    fn name(self) -> &'static str {
        ["before", "after", "simultaneous", "ordered", "concurrent"][self as usize]
    }
}

fn link(reason: Option<Reason>) -> &'static str {
    match reason {
        None => "then",
        Some(Reason::Message) => "message",
        Some(Reason::Rendezvous) => "rendezvous",
        Some(Reason::Capacity) => "room",
        Some(Reason::Spawn) => "spawn",
        Some(Reason::Join) => "join",
        Some(Reason::Call) => "call",
        Some(Reason::After) => "leads to",
    }
}
