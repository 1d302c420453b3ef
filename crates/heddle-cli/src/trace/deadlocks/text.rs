//! The wait-for graph, for a person.

use std::borrow::Cow;

use heddle_trace::deadlocks::{Doubt, Fate, Knot, Need, Party, Readiness, Verdict};
use heddle_trace::{Kind, Symbol};

use super::Findings;
use crate::trace::show;
use crate::view::words::count;
use crate::view::{BAD, FAINT, GOOD, STRONG, UNSURE, styled};

/// How many of the processes that could answer one offer are named, unless all are asked for.
const NAMED: usize = 4;

impl Findings<'_> {
    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        for knot in self.found.knots.iter().take(self.most) {
            text += &(self.knot(knot) + "\n");
        }
        if self.found.knots.len() > self.most {
            text += &(show::more(self.found.knots.len(), self.most) + "\n");
        }
        text + &self.conclusion()
    }

    fn conclusion(&self) -> String {
        let [deadlocked, suspected, waiting, idle] =
            [Verdict::Deadlocked, Verdict::Suspected, Verdict::Live, Verdict::Idle]
                .map(|each| self.count(each));
        if self.found.is_stated && deadlocked == 0 {
            return format!(
                "{} the trace says that the run ends in one, but not who waits for whom.\n\
                 `heddle replay` shows where each process stands.\n",
                styled(BAD, "Deadlock:")
            );
        }
        if !self.can_tell() {
            return format!(
                "{} the trace records no waits, so a deadlock would not show in it.\n\
                 A process that blocks should write a `wait` line.\n",
                styled(UNSURE, "Inconclusive:")
            );
        }
        let fates = |wanted: Fate| {
            let names = self.trace.processes().map(|process| self.trace.process_symbol(process));
            names.filter(|name| self.found.fate(*name) == wanted).count()
        };
        let tally = [
            (deadlocked, "deadlocked"),
            (suspected, "suspected"),
            (fates(Fate::Running), "running"),
            (waiting, "waiting for what can still come"),
            (idle, "idle at a valid end"),
            (fates(Fate::Ended), "ended"),
            (fates(Fate::Crashed), "crashed"),
            (fates(Fate::Stopped), "stopped with the run"),
        ];
        let tally = tally.iter().filter(|(number, _)| *number > 0);
        let tally: Vec<_> = tally.map(|(number, word)| format!("{} {word}", show::number(*number))).collect();
        let verdict = match (deadlocked, suspected) {
            (0, 0) => styled(GOOD, "No deadlock."),
            (0, _) => styled(UNSURE, "Inconclusive."),
            _ => styled(BAD, "Deadlock."),
        };
        format!("{verdict} Of {}: {}.\n", count(self.trace.processes().len(), "process"), tally.join(", "))
    }

    fn knot(&self, knot: &Knot) -> String {
        let first = &self.found.waiters[knot.core[0]];
        let name = |waiter: &usize| show::short(self.trace.process_name(self.found.waiters[*waiter].process));
        let is_certain = first.verdict == Verdict::Deadlocked;
        let heading = if is_certain { styled(BAD, "Deadlock:") } else { styled(UNSURE, "Suspected:") };
        let mut text = match (&knot.core[..], knot.cycle.len()) {
            ([only], 0) if is_certain => format!("{heading} nobody is left to answer {}\n", name(only)),
            ([only], 0) => format!("{heading} the trace shows nobody who can answer {}\n", name(only)),
            ([only], _) => format!("{heading} {} waits for itself\n", name(only)),
            (core, length) => {
                let mut names: Vec<String> = knot.cycle.iter().take(self.most).map(name).collect();
                names.extend(
                    (length > self.most).then(|| format!("({} more)", show::number(length - self.most))),
                );
                names.push(name(&knot.cycle[0]));
                let (size, cycle) = (count(core.len(), "process"), styled(STRONG, names.join(" → ")));
                format!("{heading} {size} wait for each other\n  {cycle}\n\n")
            }
        };
        let rows = |waiters: &[usize]| -> Vec<Vec<String>> {
            waiters.iter().take(self.most).flat_map(|waiter| self.rows(*waiter)).collect()
        };
        // One table, so that the columns of both parts line up.
        let (core, behind) = (rows(&knot.core), rows(&knot.behind));
        let (core_lines, headings) = (core.len() + 1, ["event", "waits", "for", ""]);
        let table = show::table(&headings, core.into_iter().chain(behind));
        let mut lines = table.split_inclusive('\n');
        text.extend(lines.by_ref().take(core_lines));
        text += &show::more(knot.core.len(), self.most);
        if !knot.behind.is_empty() {
            text += &format!("\n  Stuck behind {}:\n", if knot.core.len() == 1 { "it" } else { "them" });
            text.extend(lines);
            text += &show::more(knot.behind.len(), self.most);
        }
        let shown = knot.core.iter().take(self.most).chain(knot.behind.iter().take(self.most));
        let mut reasons: Vec<&str> = shown.flat_map(|waiter| self.reasons(*waiter)).collect();
        reasons.sort_unstable();
        reasons.dedup();
        text.extend(
            reasons.into_iter().map(|reason| format!("  {} {reason}\n", styled(UNSURE, "Not certain:"))),
        );
        text
    }

    /// One for each offer.
    fn rows(&self, position: usize) -> Vec<Vec<String>> {
        let waiter = &self.found.waiters[position];
        let needs = waiter.needs.iter().take(self.most).enumerate().map(|(index, need)| {
            let offer = format!("{}{}", if index == 0 { "" } else { "or " }, self.offer(need));
            vec![String::new(), offer, self.answerers(position, need)]
        });
        let mut rows: Vec<Vec<String>> = needs.collect();
        if rows.is_empty() {
            rows.push(vec![String::new(), "with no offer".into(), "nobody".into()]);
        }
        if waiter.needs.len() > self.most {
            rows.push(vec![
                String::new(),
                format!("or {} more", show::number(waiter.needs.len() - self.most)),
            ]);
        }
        rows[0][0] = styled(STRONG, show::address(self.trace, waiter.event));
        let is_new = |text: &Cow<str>| matches!(&waiter.needs[..], [only] if only.offer.text.is_none_or(|own| self.trace.name(own) != text));
        let text = self
            .trace
            .field(waiter.event, "text")
            .filter(is_new)
            .map(|text| styled(FAINT, show::short(&text)));
        let source = Some(show::source(self.trace, waiter.event)).filter(|source| !source.is_empty());
        rows[0].push(Vec::from_iter(source.into_iter().chain(text)).join("  "));
        rows
    }

    fn offer(&self, need: &Need) -> String {
        let (offer, name) = (&need.offer, |symbol| show::name(self.trace, symbol));
        let action = match offer.kind {
            Kind::Result => "for the result of".to_owned(),
            _ if need.is_own_kind() => format!("on {}", name(offer.kind_name)),
            kind => format!("to {}", kind.name()),
        };
        // A model's `data` starts with its type.
        let message_type = offer.message_type.filter(|name| {
            offer.data.as_ref().is_none_or(|data| data[0].as_str() != Some(self.trace.name(*name)))
        });
        let parts = [
            Some(action),
            message_type.map(name),
            offer.data.as_ref().map(|data| show::short(&data.to_string())),
            offer.id.as_deref().map(show::short),
            offer.text.map(name),
            offer.channel.map(|channel| format!("on {}", name(channel))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }

    fn answerers(&self, waiter: usize, need: &Need) -> String {
        let seen = || Some(self.names(need.seen, waiter)).filter(|names| !names.is_empty());
        match need.answerers.map(|party| (self.found.members(party), self.names(party, waiter))) {
            Some(([], _)) => seen().map_or("nobody".into(), |seen| format!("nobody; earlier {seen}")),
            Some((_, names)) if names.is_empty() => "itself".into(),
            Some((_, names)) => names,
            None => seen().map_or("anybody".into(), |seen| format!("anybody; so far {seen}")),
        }
    }

    /// The members other than that waiter.
    fn names(&self, party: Party, waiter: usize) -> String {
        let members = self.found.members(party);
        let itself = self.trace.process_symbol(self.found.waiters[waiter].process);
        let total = members.len() - usize::from(members.binary_search(&itself).is_ok());
        let most = if self.most == usize::MAX { total } else { NAMED };
        let others = members.iter().filter(|name| **name != itself);
        let mut names: Vec<String> = others.take(most).map(|name| self.name(*name)).collect();
        names.extend((total > most).then(|| format!("{} more", show::number(total - most))));
        names.join(" or ")
    }

    fn name(&self, process: Symbol) -> String {
        let remark = match self.state(process) {
            "deadlocked" | "suspected" => String::new(),
            "idle" => " (idle at a valid end)".into(),
            "silent" => " (no events)".into(),
            state => format!(" ({state})"),
        };
        show::name(self.trace, process) + &remark
    }

    /// Why that waiter is only suspected, as far as its own offers are the cause.
    pub(super) fn reasons(&self, waiter: usize) -> impl Iterator<Item = &'static str> {
        let waiter = &self.found.waiters[waiter];
        let needs = waiter.needs.iter().filter(|_| waiter.verdict == Verdict::Suspected);
        needs.filter_map(|need| {
            // The members that a report can show, so that a large party costs no more than a small one.
            let members = need.answerers.map_or(&[][..], |party| self.found.members(party));
            let has = |fate| members.iter().take(self.most).any(|name| self.found.fate(*name) == fate);
            Some(match need.readiness {
                Readiness::Doubtful(Doubt::NoCapacity) => "a send blocks only if its channel has a `capacity`.",
                Readiness::Doubtful(Doubt::StrayMessage) => {
                    "a message or call that the trace cannot place, for want of an `id` or an address, may end the wait."
                }
                Readiness::Doubtful(Doubt::Outside) => "an offer names no `peer`, so its answer may come from outside.",
                Readiness::Doubtful(Doubt::MayBeOver) => {
                    "the wait may be over already, and the line that says so may be on its way."
                }
                Readiness::Doubtful(Doubt::Crash) => "a join may return once its process has crashed.",
                _ if need.answerers.is_none() => {
                    "others may still answer. Give the offer a `peer`, or declare its channel's `senders` and `receivers`."
                }
                _ if has(Fate::Silent) => "a process with no events may be running, or may yet start.",
                _ if has(Fate::Crashed) && self.trace.is_growing() => "a crashed process may recover.",
                _ => return None,
            })
        })
    }
}
