//! The report as one JSON object.

use heddle_trace::Symbol;
use heddle_trace::calls::{Fault, Problem};
use serde_json::{Value, json};

use super::Analysis;
use crate::status::Status;
use crate::trace::show;

impl Analysis<'_> {
    pub(super) fn object(&self) -> Value {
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

    fn problem_json(&self, problem: &Problem) -> Value {
        let trace = self.trace;
        let mut object = match problem.fault {
            Fault::Message(finding) => show::finding_json(trace, finding),
            Fault::Repeated(step) => json!({"kind": "repeated-step", "step": step.name()}),
            Fault::Missing { step, by } => {
                json!({"kind": "missing-step", "step": step.name(), "by": by.map(|by| trace.name(by))})
            }
            Fault::OutOfOrder => json!({"kind": "out-of-order"}),
            Fault::WrongProcess { step, by } => {
                json!({"kind": "wrong-process", "step": step.name(), "by": trace.name(by)})
            }
            Fault::AmbiguousId => json!({"kind": "ambiguous-id"}),
            Fault::Rejected => {
                json!({"kind": "rejected", "reason": trace.field::<Value>(problem.events[0], "reason")})
            }
            Fault::ErrorStatus => json!({"kind": "error-status"}),
            Fault::MissingParent => json!({"kind": "missing-parent"}),
        };
        object["verdict"] =
            if problem.is_certain { Status::Fail } else { Status::Inconclusive }.name().into();
        let step = problem.events.first().filter(|event| trace.row(**event).kind().is_call_step());
        object["call"] =
            problem.call.map(|call| self.id(&self.calls.all[call])).or_else(|| trace.id(*step?)).into();
        if !problem.events.is_empty() {
            object["events"] =
                problem.events.iter().take(self.most).map(|event| show::event_json(trace, *event)).collect();
        }
        object
    }
}
