//! Processes: active ones, `init`, those started by `run`, and pipelines.

use super::Feature::*;
use super::channels::Channel;
use super::statements::Place;
use super::{Generator, block, choice};

impl Generator {
    pub(super) fn processes(&mut self) -> Vec<String> {
        let stages = self.random.u32(2..=3) * self.weight(Pipeline, 1);
        let crowded = stages > 0 || self.has(Run);
        let count = if crowded {
            1 + u32::from(self.chance(60) && stages == 0)
        } else {
            2 + u32::from(self.chance(30))
        };
        let twins = u32::from(!crowded && count == 2 && self.chance(25));
        let with_init = self.chance(if self.has(Run) { 60 } else { 15 });
        let total = stages + count + twins;
        self.most_processes = total + 1 + u32::from(total == 1);
        let fuel = 20 / (total + self.weight(Run, 1)).max(2);

        let mut lines = self.pipeline(stages);
        for _ in 0..self.random.u32(1..=2) * self.weight(Run, 1) {
            lines.push(self.worker());
        }
        for number in 0..count {
            let is_last = number + 1 == count;
            self.fuel = self.random.u32(fuel.div_ceil(2) + 1..=fuel + 1);
            if is_last && with_init && !self.has(Enabled) {
                let body = self.scoped(|this| this.main_body(None));
                lines.push(block("init ", &body));
                continue;
            }
            let name = self.fresh("P");
            let instances = if number == 0 && twins == 1 { "[2] " } else { "" };
            let mut clauses = self.clauses();
            // Asking whether it is enabled itself is an error, so only the last process asks, about the first.
            let watches = is_last && total > 1 && self.has(Enabled);
            if watches && !clauses.contains("provided") && self.chance(40) {
                clauses += &format!("provided (!enabled(0) || {}) ", self.condition());
            }
            let remote =
                if self.chance(50) { format!("{name}[{}]", stages + number + twins) } else { name.clone() };
            let body = self.scoped(|this| {
                this.scope.read_only.extend(watches.then(|| "enabled(0)".into()));
                this.main_body(Some(&remote))
            });
            lines.push(block(&format!("active {instances}proctype {name}() {clauses}"), &body));
        }
        lines
    }

    fn clauses(&mut self) -> String {
        let mut clauses = self.priority();
        if self.has(Provided) && self.chance(60) {
            clauses += &format!("provided ({} || {}) ", self.condition(), self.condition());
        }
        clauses
    }

    fn priority(&mut self) -> String {
        if self.has(Priorities) && self.chance(50) {
            format!("priority {} ", self.random.u32(1..=3))
        } else {
            String::new()
        }
    }

    /// Declares what `write` turns out to need at the head of its statements.
    fn body(&mut self, write: impl FnOnce(&mut Self) -> Vec<String>) -> String {
        let statements = write(self);
        [std::mem::take(&mut self.opening), statements].concat().join(";\n")
    }

    /// The body of a process that exists from the start. Formulas name its labels through `remote`.
    fn main_body(&mut self, remote: Option<&str>) -> String {
        let is_server = self.has(Servers) && self.chance(75);
        self.body(|this| {
            let mut statements = this.locals(is_server);
            if !this.scope.workers.is_empty() {
                statements.push(this.run());
            }
            let labels = Vec::from_iter((0..this.random.u32(1..=2)).map(|_| this.fresh("L")));
            this.propositions.extend(
                remote.iter().flat_map(|remote| labels.iter().map(move |label| format!("{remote}@{label}"))),
            );
            if this.has(Gotos) {
                this.scope.labels = labels.clone();
            }
            let reserve = if is_server && this.chance(60) { std::mem::take(&mut this.fuel) } else { 0 };
            let mut main = Vec::new();
            for label in &labels {
                // Spin refuses a label on an inline call, and this keeps one off a jump.
                main.push(format!("{label}: {}", this.assignment()));
                let rest = this.fuel / 2;
                while this.fuel > rest || (this.fuel > 0 && Some(label) == labels.last()) {
                    main.push(this.statement(Place::BODY));
                }
            }
            if reserve > 0 {
                this.fuel = reserve;
                main.push(this.end_label() + &this.waiting_choice("do", Place::BODY));
            } else if is_server {
                main.push(format!("goto {}", labels[0]));
            }
            statements.extend(main);
            statements
        })
    }

    /// Opens the process with its locals, and returns the statements that set them up. Only a process
    /// that never ends may give its channel away: using the channel of a dead process is an error.
    fn locals(&mut self, never_ends: bool) -> Vec<String> {
        if self.has(LocalChannels) && self.chance(70) {
            let name = if never_ends { "inbox" } else { "own" };
            self.opening.push(format!("chan {name} = [1] of {{ byte }}"));
            self.scope.channels.push(Channel::of_bytes(name));
        }
        if self.has(Locals) || self.has(LocalStretches) {
            for _ in 0..if self.chance(25) { 2 } else { 1 } {
                let value = match self.random.u32(..5) {
                    0 => Some("1".into()),
                    1 => Some(self.variable()),
                    _ => None,
                };
                let declaration = self.local(value);
                self.opening.push(declaration);
            }
            if self.has(Arrays) && self.chance(20) {
                self.opening.push("byte cells[2]".into());
                self.scope.arrays.push(("cells".into(), 2));
            }
            if self.chance(20) {
                self.opening.push("byte ignored".into());
                self.scope.write_only.push("ignored".into());
            }
        }
        if !self.has(MobileChannels) {
            return Vec::new();
        }
        self.opening.push("chan held".into());
        self.scope.channels.push(Channel::of_bytes("held"));
        vec!["held = post".into()]
    }

    /// A short process for `run`. It may run the workers before it.
    fn worker(&mut self) -> String {
        let name = self.fresh("W");
        let kind = self.word(&["bit", "byte", "short"]);
        let takes_channel = self.channel_to_pass().is_some() || self.has(LocalChannels);
        let clauses = self.clauses();
        self.fuel = self.random.u32(1..=3);
        let body = self.scoped(|this| {
            this.scope.variables.push("given".into());
            this.scope.locals.push("given".into());
            this.scope.channels.extend(takes_channel.then(|| Channel::of_bytes("lent")));
            this.body(|this| {
                let mut statements = if this.chance(30) { this.locals(false) } else { Vec::new() };
                statements.push(format!("{} = given", this.scope.variables[0]));
                while this.fuel > 0 {
                    statements.push(this.statement(Place::BODY));
                }
                statements
            })
        });
        let channel = if takes_channel { "; chan lent" } else { "" };
        let text = block(&format!("proctype {name}({kind} given{channel}) {clauses}"), &body);
        self.scope.workers.push((name, takes_channel));
        text
    }

    /// A parent outlives its children, so it can lend them any channel that it may use.
    pub(super) fn run(&mut self) -> String {
        let (name, takes_channel) = self.pick(|this| &this.scope.workers);
        let mut arguments = self.value();
        if takes_channel {
            let channel = self.channel_to_pass().unwrap_or_else(|| {
                let name = self.fresh("loan");
                self.opening.insert(0, format!("chan {name} = [1] of {{ byte }}"));
                name
            });
            arguments += &format!(", {channel}");
        }
        let keeps_pid = !self.has(Priorities) && self.chance(15);
        let target = if keeps_pid { self.pick(|this| &this.scope.variables) + " = " } else { String::new() };
        format!("{target}run {name}({arguments}) {}", self.priority()).trim_end().into()
    }

    /// Processes in a row, where each channel has one writer and one reader.
    fn pipeline(&mut self, stages: u32) -> Vec<String> {
        let mut lines = Vec::new();
        for pipe in 1..stages {
            let capacity =
                if self.has(Rendezvous) && self.chance(40) { 0 } else { self.random.u32(1..=4 - stages) };
            lines.push(format!("chan pipe{pipe} = [{capacity}] of {{ byte }};"));
            if capacity > 0 && self.chance(50) {
                self.propositions.push(format!("len(pipe{pipe}) > 0"));
            }
        }
        for stage in 0..stages {
            let (reads, writes) = (stage > 0, stage + 1 < stages);
            let mut statements = vec!["byte item".to_string()];
            if !self.has(Rendezvous) && self.chance(30) {
                statements.extend(reads.then(|| format!("xr pipe{stage}")));
                statements.extend(writes.then(|| format!("xs pipe{}", stage + 1)));
            }
            let mut pass = Vec::from_iter(reads.then(|| format!("pipe{stage} ? item")));
            pass.push(self.scoped(|this| {
                this.scope.variables.push("item".into());
                this.one_of(&[
                    (3, &|this| format!("item = (item + 1) % {}", this.range)),
                    (1, &Self::simple),
                    (super::when(!writes, 4), &|this| format!("{} = item", this.scope.variables[0])),
                ])
            }));
            pass.extend(writes.then(|| format!("{}pipe{} ! item", self.end_label(), stage + 1)));
            let pass = pass.join(";\n");
            statements.push(if reads || self.has(Servers) {
                self.end_label() + &choice("do", &[pass])
            } else {
                format!("{pass};\n{}pipe1 ! 0", self.end_label())
            });
            lines.push(block(&format!("active proctype Stage{stage}() "), &statements.join(";\n")));
        }
        lines
    }
}
