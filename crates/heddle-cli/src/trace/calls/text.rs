//! The report in words: its tables and its verdict.

use heddle_trace::Symbol;
use heddle_trace::calls::Fault;
use heddle_trace::timing::Percentiles;

use super::Analysis;
use crate::status::Status;
use crate::trace::show;
use crate::view::words::count;
use crate::view::{BAD, GOOD, STRONG, UNSURE, styled};

impl Analysis<'_> {
    pub(super) fn text(&self) -> String {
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
            Status::Inconclusive if open.iter().any(|problem| problem.fault == Fault::AmbiguousId) => {
                styled(UNSURE, "Inconclusive:")
                    + " give each call its own `id`, or name its caller as the `peer` of each step."
            }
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

    pub(super) fn name(&self, name: Option<Symbol>) -> String {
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
}

fn duration(time: Option<u64>) -> String {
    time.map_or("-".to_owned(), show::duration)
}
