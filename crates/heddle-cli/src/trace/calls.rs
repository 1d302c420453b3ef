//! `heddle trace calls`.

use std::borrow::Cow;

use heddle_trace::calls::{self, Call, Calls, Entry, Fault, Group};
use heddle_trace::spans::Spans;
use heddle_trace::timing::{Clocks, Percentiles};
use heddle_trace::{Detail, Kind, Symbol, Trace};
use serde_json::{Value, json};

use super::input::Input;
use super::{Report, show};
use crate::status::{Problem, Status};
use crate::view::words::count;
use crate::view::{BAD, GOOD, STRONG, UNSURE, styled};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    limit: show::Limit,
    #[command(flatten)]
    input: Input,
}

struct Analysis<'a> {
    trace: &'a Trace,
    clocks: Clocks,
    calls: Calls<'a>,
    entries: Vec<Entry>,
    groups: Vec<Group>,
    violations: usize,
    most: usize,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Status, Problem> {
    arguments.input.report(Detail::All, json, |trace| {
        let (clocks, calls) = (Clocks::estimate(trace), Calls::new(trace, &Spans::new(trace)));
        let (entries, groups) = (calls.entries(&clocks), calls.groups(trace));
        let violations = calls.problems.partition_point(|problem| problem.is_certain);
        let analysis =
            Analysis { trace, clocks, calls, entries, groups, violations, most: arguments.limit.most(json) };
        Ok(Report { status: analysis.status(), text: analysis.text(), json: analysis.object() })
    })
}

impl Analysis<'_> {
    fn unmatched(&self) -> usize {
        self.calls.unmatched_steps + self.trace.unpaired()
    }

    fn status(&self) -> Status {
        match self.calls.problems.len() + self.unmatched() {
            _ if self.violations > 0 => Status::Fail,
            0 => Status::Pass,
            _ => Status::Inconclusive,
        }
    }

    fn text(&self) -> String {
        let mut text = styled(STRONG, count(self.calls.all.len(), "call")) + "\n";
        if !self.calls.all.is_empty() {
            text += &(self.entries_text() + &self.groups_text() + &self.list_text());
        }
        let (violations, open) = self.calls.problems.split_at(self.violations);
        for (problems, style, noun) in [(violations, BAD, "violation"), (open, UNSURE, "open question")] {
            if !problems.is_empty() {
                text += &format!("\n{}\n", styled(style, count(problems.len(), noun)));
                text.extend(problems.iter().take(self.most).map(|problem| self.problem_text(problem)));
                text += &show::more(problems.len(), self.most);
            }
        }
        if self.unmatched() > 0 {
            let number = show::number(self.unmatched());
            text += &format!(
                "\n{} {number} of the steps, sends and receives have no `id`, and cannot be matched.\n",
                styled(UNSURE, "Note:")
            );
        }
        let verdict = match self.status() {
            Status::Pass => {
                styled(GOOD, "Pass:")
                    + " no step is missing or repeated, no call failed, and each message arrived once."
            }
            Status::Fail => styled(BAD, "Fail: ") + &count(self.violations, "violation") + ".",
            Status::Inconclusive if open.is_empty() => {
                styled(UNSURE, "Inconclusive:") + " give those events an `id`."
            }
            Status::Inconclusive => {
                styled(UNSURE, "Inconclusive:")
                    + " the log may end before the run does. If it has the whole run, add --complete."
            }
        };
        format!("{text}\n{verdict}\n")
    }

    fn name(&self, name: Option<Symbol>) -> String {
        name.map_or("-".to_owned(), |name| show::name(self.trace, name))
    }

    fn entries_text(&self) -> String {
        let rows = self.entries.iter().take(self.most).map(|entry| {
            let median = |times: Option<Percentiles>| times.map(|times| times.p50);
            let times = [
                median(entry.queue),
                median(entry.execution),
                median(entry.total),
                entry.total.map(|times| times.max),
            ];
            let counts = [entry.calls, entry.failed, entry.unfinished].map(show::number);
            [self.name(entry.target), self.name(entry.entry)]
                .into_iter()
                .chain(counts)
                .chain(times.map(duration))
                .collect()
        });
        let headings = [
            "target",
            "entry",
            ">calls",
            ">failed",
            ">unfinished",
            ">queue p50",
            ">execution p50",
            ">total p50",
            ">total max",
        ];
        format!("\n{}{}", self.table(&headings, 4, rows), show::more(self.entries.len(), self.most))
    }

    /// Leaves out the last columns, which hold times, if the trace has none.
    fn table(&self, headings: &[&str], timed: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
        let columns = headings.len() - if self.clocks.has_times() { 0 } else { timed };
        show::table(&headings[..columns], rows.map(|row| row[..columns].to_vec()))
    }

    fn groups_text(&self) -> String {
        let members =
            self.groups.iter().flat_map(|group| group.members.iter().map(|member| (group.name, member)));
        let rows = members.clone().take(self.most).map(|(group, member)| {
            let names = [group, member.name].map(|name| show::name(self.trace, name));
            names.into_iter().chain([member.dispatched, member.accepted].map(show::number)).collect()
        });
        match members.count() {
            0 => String::new(),
            total => format!(
                "\n{}{}",
                show::table(&["group", "member", ">dispatched", ">accepted"], rows),
                show::more(total, self.most)
            ),
        }
    }

    /// A few calls of many would say less than the tables do.
    fn list_text(&self) -> String {
        if self.calls.all.len() > self.most {
            return format!("\n  --limit 0 lists each of the {}.\n", count(self.calls.all.len(), "call"));
        }
        let rows = self.calls.all.iter().map(|call| {
            let times = call.times(&self.clocks);
            let names = [call.caller, call.target, call.entry, call.member].map(|name| self.name(name));
            let outcome = call.outcome.name().to_owned();
            let times = [times.queue, times.execution, times.total].map(duration);
            [show::short(self.id(call))].into_iter().chain(names).chain([outcome]).chain(times).collect()
        });
        let headings =
            ["call", "caller", "target", "entry", "member", "outcome", ">queue", ">execution", ">total"];
        format!("\n{}", self.table(&headings, 3, rows))
    }

    /// A span's process is easier to type than its id.
    fn id(&self, call: &Call) -> &str {
        let (trace, first) = (self.trace, call.steps()[0]);
        match trace.row(first).kind() {
            Kind::Begin => trace.process_name(trace.row(call.accept.unwrap_or(first)).process),
            _ => trace.id(first).unwrap_or_default(),
        }
    }

    fn problem_text(&self, problem: &calls::Problem) -> String {
        let trace = self.trace;
        let first = match problem.fault {
            Fault::Message(finding) => return format!("  a message was {}\n", show::finding(trace, finding)),
            _ => problem.events[0],
        };
        let call = problem.call.map(|call| &self.calls.all[call]);
        let row = trace.row(first);
        let subject = match call {
            Some(call) => {
                let parts = [("", call.entry), ("from ", call.caller), ("to ", call.target)];
                let parts = parts
                    .into_iter()
                    .filter_map(|(before, name)| Some(format!("{before}{}", show::name(trace, name?))));
                format!("call {} ({})", show::short(self.id(call)), parts.collect::<Vec<_>>().join(" "))
            }
            None => format!(
                "span {} ({})",
                show::short(trace.process_name(row.process)),
                self.name(row.message_type)
            ),
        };
        let headline = format!("  {} {}\n", styled(STRONG, subject), self.complaint(problem));
        let Some(mut steps) = call.map(Call::steps) else { return headline };
        steps.sort_by_key(|step| self.clocks.earliest(*step));
        let rows = steps.iter().take(self.most).map(|step| {
            let mark = if problem.events.contains(step) { styled(BAD, "  >") } else { "   ".to_owned() };
            [mark].into_iter().chain(show::cells(trace, *step)).collect()
        });
        headline + &show::table(&[], rows) + &show::more(steps.len(), self.most)
    }

    fn complaint(&self, problem: &calls::Problem) -> String {
        let trace = self.trace;
        let text = |key| trace.field::<Cow<str>>(problem.events[0], key).map(|text| show::short(&text));
        match problem.fault {
            Fault::Repeated(step) => match problem.events.len() {
                2 => format!("was {} twice", participle(step)),
                times => format!("was {} {} times", participle(step), show::number(times)),
            },
            Fault::Missing { step, by } => {
                let by = by.filter(|_| step != Kind::End).map_or(String::new(), |by| {
                    let absent = if trace.process_named(by).is_none() {
                        ", which has no event in the trace"
                    } else {
                        ""
                    };
                    format!(" by {}{absent}", show::name(trace, by))
                });
                format!("has no `{}`{by}", step.name())
            }
            Fault::OutOfOrder => {
                let [early, due] = [0, 1].map(|index| trace.row(problem.events[index]).kind().name());
                format!("has its `{early}` before its `{due}`")
            }
            Fault::Rejected => format!(
                "was rejected: {}",
                text("reason").map_or("no reason is given".into(), |it| it.replace('-', " "))
            ),
            Fault::ErrorStatus => {
                let data =
                    trace.data(problem.events[0]).and_then(|data| serde_json::from_str::<Value>(data).ok());
                let description = data.as_ref().and_then(|data| data["otel.status_description"].as_str());
                format!(
                    "failed{}",
                    description
                        .map_or(String::new(), |description| format!(": {}", show::short(description)))
                )
            }
            Fault::MissingParent => {
                format!("has a parent that is not in the trace: {}", text("parent").unwrap_or_default())
            }
            Fault::Message(finding) => show::finding(trace, finding),
        }
    }

    fn object(&self) -> Value {
        let (trace, most) = (self.trace, self.most);
        let name = |name: Option<Symbol>| name.map(|name| trace.name(name));
        let entries = self.entries.iter().take(most).map(|entry| {
            json!({
                "target": name(entry.target), "entry": name(entry.entry),
                "calls": entry.calls, "failed": entry.failed, "unfinished": entry.unfinished,
                "queue": entry.queue, "execution": entry.execution, "total": entry.total,
            })
        });
        let groups = self.groups.iter().take(most).map(|group| {
            let members = group.members.iter().take(most).map(|member| {
                json!({"member": trace.name(member.name), "dispatched": member.dispatched, "accepted": member.accepted})
            });
            json!({"group": trace.name(group.name), "member_count": group.members.len(), "members": members.collect::<Value>()})
        });
        let calls = self.calls.all.iter().take(most).map(|call| {
            let times = call.times(&self.clocks);
            json!({
                "id": self.id(call), "caller": name(call.caller), "target": name(call.target), "entry": name(call.entry),
                "member": name(call.member), "outcome": call.outcome.name(), "async": call.is_async,
                "queue": times.queue, "execution": times.execution, "total": times.total,
            })
        });
        json!({
            "verdict": self.status().name(),
            "complete": trace.is_complete(),
            "violations": self.violations,
            "unmatched": self.unmatched(),
            "problem_count": self.calls.problems.len(),
            "problems": self.calls.problems.iter().take(most).map(|problem| self.problem_json(problem)).collect::<Value>(),
            "entry_count": self.entries.len(),
            "entries": entries.collect::<Value>(),
            "group_count": self.groups.len(),
            "groups": groups.collect::<Value>(),
            "call_count": self.calls.all.len(),
            "calls": calls.collect::<Value>(),
        })
    }

    fn problem_json(&self, problem: &calls::Problem) -> Value {
        let trace = self.trace;
        let mut object = match problem.fault {
            Fault::Message(finding) => show::finding_json(trace, finding),
            Fault::Repeated(step) => json!({"kind": "repeated-step", "step": step.name()}),
            Fault::Missing { step, by } => {
                json!({"kind": "missing-step", "step": step.name(), "by": by.map(|by| trace.name(by))})
            }
            Fault::OutOfOrder => json!({"kind": "out-of-order"}),
            Fault::Rejected => {
                json!({"kind": "rejected", "reason": trace.field::<Value>(problem.events[0], "reason")})
            }
            Fault::ErrorStatus => json!({"kind": "error-status"}),
            Fault::MissingParent => json!({"kind": "missing-parent"}),
        };
        object["verdict"] =
            if problem.is_certain { Status::Fail } else { Status::Inconclusive }.name().into();
        object["call"] = problem.call.map(|call| self.id(&self.calls.all[call])).into();
        if !problem.events.is_empty() {
            object["events"] =
                problem.events.iter().take(self.most).map(|event| show::event_json(trace, *event)).collect();
        }
        object
    }
}

fn duration(time: Option<u64>) -> String {
    time.map_or("-".to_owned(), show::duration)
}

fn participle(step: Kind) -> &'static str {
    match step {
        Kind::Call => "made",
        Kind::Relay => "relayed",
        Kind::Queue => "queued",
        Kind::Dispatch => "dispatched",
        Kind::Accept => "accepted",
        Kind::Return => "answered",
        Kind::Reject => "rejected",
        _ => "given its result",
    }
}
