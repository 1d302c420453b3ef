//! One problem in words, with the steps that show it.

use std::borrow::Cow;

use heddle_trace::Kind;
use heddle_trace::calls::{Fault, Problem};
use serde_json::Value;

use super::Analysis;
use crate::trace::show;
use crate::view::{BAD, STRONG, styled};

impl Analysis<'_> {
    pub(super) fn problem_text(&self, problem: &Problem) -> String {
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
            None if row.kind().is_call_step() => {
                format!("call {}", show::short(trace.id(first).unwrap_or_default()))
            }
            None => format!(
                "span {} ({})",
                show::short(trace.process_name(row.process)),
                self.name(row.message_type)
            ),
        };
        let headline = format!("  {} {}\n", styled(STRONG, subject), self.complaint(problem));
        let mut steps = match call {
            Some(call) => call.steps(),
            None if row.kind().is_call_step() => problem.events.clone(),
            None => return headline,
        };
        steps.sort_by_key(|step| self.clocks.earliest(*step));
        let rows = steps.iter().take(self.most).map(|step| {
            let mark = if problem.events.contains(step) { styled(BAD, "  >") } else { "   ".to_owned() };
            [mark].into_iter().chain(show::cells(trace, *step)).collect()
        });
        headline + &show::table(&[], rows) + &show::more(steps.len(), self.most)
    }

    fn complaint(&self, problem: &Problem) -> String {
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
            Fault::WrongProcess { step, by } => format!(
                "has its `{}` at {}, but was {} by {}",
                step.name(),
                show::address(trace, problem.events[0]),
                participle(if step == Kind::Result { Kind::Call } else { Kind::Accept }),
                show::name(trace, by)
            ),
            Fault::AmbiguousId => {
                "is ambiguous: several calls have this id, and these steps cannot be told apart".to_owned()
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
