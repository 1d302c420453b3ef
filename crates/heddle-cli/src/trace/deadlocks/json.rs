//! The wait-for graph, for a program.

use heddle_trace::Symbol;
use heddle_trace::deadlocks::{Fate, Knot, Need, Verdict};
use serde_json::{Value, json};

use super::Findings;
use crate::trace::show;

impl Findings<'_> {
    pub(super) fn json(&self) -> Value {
        let names = |verdict| -> Vec<&str> {
            self.found
                .those(verdict)
                .take(self.most)
                .map(|waiter| self.trace.process_name(waiter.process))
                .collect()
        };
        json!({
            "verdict": self.status().name(),
            "records_waits": self.found.records_waits,
            "ending": self.trace.ending(),
            "deadlocked_count": self.count(Verdict::Deadlocked),
            "deadlocked": names(Verdict::Deadlocked),
            "suspected_count": self.count(Verdict::Suspected),
            "suspected": names(Verdict::Suspected),
            "waiting_count": self.count(Verdict::Live),
            "idle_count": self.count(Verdict::Idle),
            "deadlock_count": self.found.knots.len(),
            "deadlocks": self.found.knots.iter().take(self.most).map(|knot| self.knot_json(knot)).collect::<Value>(),
        })
    }

    fn knot_json(&self, knot: &Knot) -> Value {
        let waiters = |waiters: &[usize]| -> Value {
            waiters.iter().take(self.most).map(|waiter| self.waiter_json(*waiter)).collect()
        };
        let name = |waiter: &usize| self.trace.process_name(self.found.waiters[*waiter].process);
        json!({
            "certain": self.found.waiters[knot.core[0]].verdict == Verdict::Deadlocked,
            "cycle_length": knot.cycle.len(),
            "cycle": knot.cycle.iter().take(self.most).map(name).collect::<Value>(),
            "core_count": knot.core.len(),
            "core": waiters(&knot.core),
            "behind_count": knot.behind.len(),
            "behind": waiters(&knot.behind),
        })
    }

    fn waiter_json(&self, position: usize) -> Value {
        let waiter = &self.found.waiters[position];
        json!({
            "process": self.trace.process_name(waiter.process),
            "state": self.state(self.trace.process_symbol(waiter.process)),
            "event": show::event_json(self.trace, waiter.event),
            "offers": waiter.needs.iter().take(self.most).map(|need| self.need_json(position, need)).collect::<Value>(),
            "doubts": self.reasons(position).take(self.most).collect::<Value>(),
        })
    }

    fn need_json(&self, waiter: usize, need: &Need) -> Value {
        let name = |symbol: Symbol| self.trace.name(symbol);
        let members = self.found.waited_for(waiter, need).map_or(&[][..], |party| self.found.members(party));
        let member = |process: &Symbol| json!({"process": name(*process), "state": self.state(*process)});
        // A thousand waiters for the same thousand would otherwise list a million.
        let most = if self.most == usize::MAX { self.most } else { self.most.min(20) };
        json!({
            "kind": name(need.offer.kind_name),
            "channel": need.offer.channel.map(name),
            "type": need.offer.message_type.map(name),
            "open": need.answerers.is_none(),
            "waits_for_count": members.len(),
            "waits_for": members.iter().take(most).map(member).collect::<Value>(),
        })
    }

    /// What has become of a process, in one word.
    pub(super) fn state(&self, process: Symbol) -> &'static str {
        match self.found.fate(process) {
            Fate::Waiting(waiter) => match self.found.waiters[waiter as usize].verdict {
                Verdict::Deadlocked => "deadlocked",
                Verdict::Suspected => "suspected",
                Verdict::Idle => "idle",
                Verdict::Live => "waiting",
            },
            Fate::Running => "running",
            Fate::Ended => "ended",
            Fate::Crashed => "crashed",
            Fate::Stopped => "stopped",
            Fate::Silent => "silent",
        }
    }
}
