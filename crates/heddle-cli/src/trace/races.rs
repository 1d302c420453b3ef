//! `heddle trace races`.

use std::cmp::Reverse;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use heddle_trace::races::{Candidate, Choice, Races, Reordering};
use heddle_trace::{Delivery, Detail, EventId, ProcessId, Symbol, Trace};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::count;
use crate::view::{BAD, FAINT, GOOD, STRONG, UNSURE, plain, styled};

const DELIVERIES: [(&str, Delivery); 3] =
    [("causal", Delivery::Causal), ("sender", Delivery::Sender), ("any", Delivery::Any)];

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Show only these waits, such as n1:14 or n1, whether they race or not
    #[arg(value_name = "EVENT", help_heading = None)]
    events: Vec<String>,
    /// Also list the waits that had one candidate
    #[arg(long, help_heading = None)]
    all: bool,
    /// Exit with 1 if there is a race, and with 3 if the trace cannot show one
    #[arg(long, help_heading = None)]
    deny: bool,
    /// Which messages keep their order, where the trace does not say: those whose sends are ordered, those of one sender, or none
    #[arg(long, value_name = "ORDER", default_value = "causal", value_parser = delivery_parser(), help_heading = None)]
    delivery: Delivery,
    #[command(flatten, next_help_heading = None)]
    limit: show::Limit,
}

fn delivery_parser() -> impl TypedValueParser<Value = Delivery> {
    PossibleValuesParser::new(DELIVERIES.map(|(name, _)| name))
        .map(|word| DELIVERIES.into_iter().find(|(name, _)| *name == word).expect("it is a possible value").1)
}

/// The races of one process at one place in its source.
struct Group {
    first: EventId,
    count: usize,
}

struct Answer<'a> {
    trace: &'a Trace,
    races: Races<'a>,
    waits: usize,
    racing: Vec<EventId>,
    /// Each with its candidates, and whether there are more.
    listed: Vec<(EventId, Vec<Candidate>, bool)>,
    /// How many would be listed with no limit.
    listable: usize,
    groups: Vec<Group>,
    most: usize,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::Structure, json, |trace| {
        let answer = Answer::new(trace, arguments, arguments.limit.most(json))?;
        let is_blind = answer.waits == 0 || trace.unpaired() > 0 || trace.orphans().next().is_some();
        let status = match arguments.deny {
            true if !answer.racing.is_empty() => Status::Fail,
            true if is_blind => Status::Inconclusive,
            _ => Status::Pass,
        };
        let (text, json) =
            if json { (String::new(), answer.object()) } else { (answer.text(status), Value::Null) };
        Ok(Report { status, text, json })
    })
}

impl<'a> Answer<'a> {
    fn new(trace: &'a Trace, arguments: &Arguments, most: usize) -> Result<Self, Problem> {
        let races = Races::new(trace, arguments.delivery);
        let (mut racing, mut waits) = (races.racing(), races.waits().len());
        let mut chosen: Vec<EventId> = Vec::new();
        for address in &arguments.events {
            let stretches = trace.resolve(address).map_err(|error| Problem::new(error.to_string()))?;
            let events = stretches.iter().flat_map(|stretch| trace.events_in(*stretch));
            let start = chosen.len();
            chosen.extend(events.filter_map(|event| races.wait_at(*event)));
            if chosen.len() == start && !trace.is_growing() {
                return Err(Problem::new(format!(
                    "`{address}` is no wait: it neither receives nor has several offers"
                )));
            }
        }
        if !arguments.events.is_empty() {
            chosen.sort_unstable();
            chosen.dedup();
            racing.retain(|race| chosen.binary_search(race).is_ok());
            waits = chosen.len();
        } else if arguments.all {
            chosen = races.waits().collect();
        }
        let listable = if arguments.events.is_empty() && !arguments.all { &racing } else { &chosen };
        // The first races of a run are the likeliest causes of the later ones.
        let first = trace
            .order()
            .iter()
            .filter(|event| listable.binary_search(event).is_ok())
            .take(most.min(listable.len()));
        let listed = first.map(|wait| {
            let mut candidates = races.candidates(*wait, most.saturating_add(1)).unwrap_or_default();
            let has_more = candidates.iter().filter(|candidate| !candidate.is_taken).count() > most;
            candidates.truncate(candidates.len() - usize::from(has_more));
            (*wait, candidates, has_more)
        });
        let (listed, listable, groups) = (listed.collect(), listable.len(), groups(trace, &racing));
        Ok(Self { trace, races, waits, racing, listed, listable, groups, most })
    }

    fn text(&self, status: Status) -> String {
        let (trace, waits) = (self.trace, count(self.waits, "wait"));
        let mut text = match self.racing.len() {
            0 if self.waits == 0 => format!(
                "{}: the trace has no receive whose send is known, and no offers\n",
                styled(STRONG, "No waits")
            ),
            0 => format!("{} in {waits}\n", styled(GOOD, "No race")),
            races => format!(
                "{} in {waits}\n",
                styled(if status == Status::Fail { BAD } else { UNSURE }, count(races, "race"))
            ),
        };
        if self.racing.len() > self.listed.len() {
            let rows = self.groups.iter().take(self.most).map(|group| {
                let name = show::short(trace.process_name(trace.row(group.first).process));
                vec![
                    show::number(group.count),
                    name,
                    show::address(trace, group.first),
                    show::source(trace, group.first),
                ]
            });
            text += &format!("\n{}", show::table(&[">races", "process", "the first", ""], rows));
            text += &show::more(self.groups.len(), self.most);
        }
        for (wait, candidates, has_more) in &self.listed {
            let rows = candidates.iter().enumerate().map(|(index, candidate)| {
                let is_first = index == 0 || candidates[index - 1].is_taken != candidate.is_taken;
                let label = match candidate {
                    Candidate { is_certain: false, .. } => "perhaps",
                    Candidate { is_taken: true, .. } => "took",
                    _ if is_first => "could have taken",
                    _ => "or",
                };
                [styled(FAINT, label)].into_iter().chain(self.cells(*wait, candidate.choice)).collect()
            });
            text += &format!("\n{}\n{}", show::event(trace, *wait), show::table(&[], rows));
            if *has_more {
                text += &format!("  {}\n", styled(FAINT, "or others (--limit 0 lists all)"));
            }
        }
        if self.listable > self.listed.len() {
            text += &format!("\n{}", show::more(self.listable, self.listed.len()).trim_start());
        }
        text + &self.notes()
    }

    fn notes(&self) -> String {
        let mut text = String::new();
        for (delivery, assumed) in
            [(Delivery::Sender, "only those of one sender are"), (Delivery::Any, "none are")]
        {
            let reordered = self.races.reordering().iter().filter(|each| each.delivery == delivery);
            let names =
                crate::view::words::list(reordered.map(|each| plain(each.channel.describe(self.trace))), 5);
            if !names.is_empty() {
                let note = styled(UNSURE, "Note:");
                text += &format!(
                    "\n{note} messages overtook each other ({names}), so there {assumed} taken to keep their order.\n"
                );
            }
        }
        if let Some(first) = self.trace.orphans().next() {
            let (note, number) = (styled(UNSURE, "Note:"), show::number(self.trace.orphans().count()));
            text += &format!(
                "\n{note} {number} of the receives have no send, and are not judged. One is {}.\n",
                show::address(self.trace, first)
            );
        }
        text + &show::unpaired(self.trace)
    }

    fn cells(&self, wait: EventId, choice: Choice) -> Vec<String> {
        let trace = self.trace;
        let offered = |event, offer: usize| show::offer(trace, &trace.offers(event)[offer]);
        let (partner, instead) = match choice {
            Choice::From { send, offer } => {
                (send, offer.map(|offer| format!("its offer to {}", offered(send, offer))))
            }
            Choice::To { receive, offer } => {
                (receive, offer.map(|offer| format!("by the offer to {}", offered(wait, offer))))
            }
            Choice::Alone { offer: Some(offer) } => return vec![String::new(), offered(wait, offer)],
            Choice::Alone { offer: None } => return vec![String::new(), show::action(trace, wait)],
        };
        let mut cells = show::cells(trace, partner);
        cells[1] = instead.unwrap_or(std::mem::take(&mut cells[1]));
        cells
    }

    fn object(&self) -> Value {
        let trace = self.trace;
        let listed = self.listed.iter().map(|(wait, candidates, has_more)| {
            let candidates: Value = candidates.iter().map(|candidate| self.candidate_json(*wait, candidate)).collect();
            json!({"wait": show::event_json(trace, *wait), "candidates": candidates, "more_candidates": has_more})
        });
        let groups = self.groups.iter().take(self.most).map(|group| {
            let row = trace.row(group.first);
            let (process, at) = (trace.process_name(row.process), row.at.map(|at| trace.name(at)));
            json!({"process": process, "at": at, "races": group.count, "first": trace.address(group.first)})
        });
        let reordering = self.races.reordering().iter().map(|Reordering { channel, delivery }| {
            let name = DELIVERIES.into_iter().find(|(_, each)| each == delivery).map(|(name, _)| name);
            json!({"channel": channel.describe(trace), "delivery": name})
        });
        json!({
            "waits": self.waits,
            "race_count": self.racing.len(),
            "races": listed.collect::<Value>(),
            "by_place": groups.collect::<Value>(),
            "reordering": reordering.collect::<Value>(),
            "unpaired": trace.unpaired(),
        })
    }

    fn candidate_json(&self, wait: EventId, candidate: &Candidate) -> Value {
        let trace = self.trace;
        let (partner, offer) = match candidate.choice {
            Choice::From { send, offer } => (Some(send), offer.map(|offer| (send, offer))),
            Choice::To { receive, offer } => (Some(receive), offer.map(|offer| (wait, offer))),
            Choice::Alone { offer } => (None, offer.map(|offer| (wait, offer))),
        };
        json!({
            "taken": candidate.is_taken,
            "certain": candidate.is_certain,
            "partner": partner.map(|partner| show::event_json(trace, partner)),
            "offer": offer.map(|(event, offer)| show::offer_json(trace, &trace.offers(event)[offer])),
        })
    }
}

/// The largest first.
fn groups(trace: &Trace, racing: &[EventId]) -> Vec<Group> {
    let mut groups: FxHashMap<(ProcessId, Option<Symbol>), Group> = FxHashMap::default();
    for &race in racing {
        let row = trace.row(race);
        groups.entry((row.process, row.at)).or_insert(Group { first: race, count: 0 }).count += 1;
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_unstable_by_key(|group| (Reverse(group.count), group.first));
    groups
}
