//! Prints a run in the layout of Spin's simulator.

use std::sync::Arc;

use heddle_check::story::{
    Action, Actor, Binding, Candidate, Event, Failure, Message, Queue, Snapshot, Step, Value,
};
use heddle_model::{FaultKind, Model, Site};
use heddle_promela::syntax::harmless;
use rustc_hash::FxHashMap;

use crate::output::Output;

#[derive(Clone, Copy, Debug, Default)]
pub struct Show {
    pub statements: bool,
    pub globals: bool,
    pub locals: bool,
    pub unchanged: bool,
    pub sends: bool,
    pub receives: bool,
    pub columns: bool,
    pub no_printing: bool,
    pub no_final_state: bool,
    pub no_indentation: bool,
    pub skipped_steps: usize,
    pub most_steps: Option<usize>,
}

pub struct Listing<'a> {
    pub output: &'a mut Output,
    pub show: Show,
    /// For each file, line and column: the location before it, and whether that is a valid end.
    locations: FxHashMap<(Arc<str>, u32, u32), (usize, bool)>,
    /// Numbered from 1, in order of appearance.
    queues: FxHashMap<String, usize>,
    /// The state that was last shown, and after which step.
    shown: (Snapshot, usize),
    steps: usize,
    created: usize,
    /// How many processes the heading of the columns names.
    headed: usize,
}

impl Show {
    pub fn needs_states(&self) -> bool {
        self.globals || self.locals
    }
}

impl<'a> Listing<'a> {
    pub fn new(model: &Model, show: Show, output: &'a mut Output) -> Self {
        let mut locations = FxHashMap::default();
        for (number, location) in model.system().flat_map(|(_, process)| process.locations.iter().enumerate())
        {
            let options = location.transitions.iter().map(|each| model.steps[each.steps[0]].site);
            for site in location.site.into_iter().chain(options).map(|site| &model.sites[site]) {
                locations.entry(key(site)).or_insert((number, location.marks.valid_end));
            }
        }
        let (queues, shown) = Default::default();
        Self { output, show, locations, queues, shown, steps: 0, created: 0, headed: 0 }
    }

    pub fn begin(&mut self, start: &Snapshot) {
        start.channels.iter().for_each(|queue| _ = self.queue_number(&queue.name));
        start.processes.iter().for_each(|(process, _)| self.announce(process));
        self.shown = (start.clone(), 0);
    }

    pub fn step(&mut self, step: &Step) {
        self.steps += 1;
        for action in step.actions() {
            if self.steps > self.show.skipped_steps {
                self.action(action, step.partner.is_some());
            } else {
                self.created += action.events.iter().filter(|event| matches!(event, Event::Spawn(_))).count();
            }
        }
    }

    /// Shows the variables after the latest step, unless that has been done.
    pub fn state(&mut self, state: Snapshot) {
        let (before, after_step) = std::mem::take(&mut self.shown);
        if after_step < self.steps && self.steps > self.show.skipped_steps {
            let known: FxHashMap<_, _> =
                before.variables.iter().map(|each| ((&each.owner, &each.name), &each.value)).collect();
            let is_news = |each: &Binding| match known.get(&(&each.owner, &each.name)) {
                Some(value) => **value != each.value,
                None => value(&each.value) != "0",
            };
            let Show { globals, locals, unchanged, .. } = self.show;
            let wanted = |each: &&Binding| if each.owner.is_some() { locals } else { globals };
            let queues = state
                .channels
                .iter()
                .filter(|each| globals && (unchanged || !before.channels.contains(each)));
            queues.for_each(|queue| self.queue(queue));
            let variables = state.variables.iter().filter(wanted).filter(|each| unchanged || is_news(each));
            self.variables(variables);
        }
        self.shown = (state, self.steps);
    }

    pub fn failure(&mut self, Failure { kind, message, site, .. }: &Failure) {
        let is_assertion = *kind == FaultKind::Assertion;
        let message = if is_assertion { "assertion violated" } else { message };
        self.line(format!("spin: {}:{}, Error: {message}", site.file, site.line));
        if is_assertion {
            self.line(format!("spin: text of failed assertion: {}", site.text));
        }
    }

    pub fn menu(&mut self, candidates: &[Candidate]) {
        self.output.line("Select a statement");
        for (number, Candidate(parts)) in (1..).zip(candidates) {
            let parts =
                parts.iter().map(|(process, site)| format!("{} [{}]", self.place(process, site), site.text));
            self.line(format!("\tchoice {number}: {}", parts.collect::<Vec<_>>().join(" and ")));
        }
    }

    pub fn end(&mut self, state: &Snapshot) {
        if self.show.no_final_state {
            return;
        }
        if self.show.columns {
            self.output.line("-------------\nfinal state:\n-------------");
        }
        if !state.processes.is_empty() {
            self.output.line(format_args!("#processes: {}", state.processes.len()));
        }
        if !state.processes.is_empty() || self.show.globals {
            state.channels.iter().filter(|queue| queue.capacity > 0).for_each(|queue| self.queue(queue));
            self.variables(state.variables.iter().filter(|each| each.owner.is_none()));
        }
        for (process, site) in state.processes.iter().rev() {
            let Some(site) = site else { continue };
            let note = if self.location(site).1 { " <valid end state>" } else { "" };
            self.numbered(format!("{}{note}", self.place(process, site)));
            let locals = self.show.locals;
            let own = state.variables.iter().filter(|each| locals && each.owner.as_ref() == Some(process));
            self.variables(own);
        }
        let plural = if self.created == 1 { "" } else { "es" };
        self.output.line(format_args!("{} process{plural} created", self.created));
    }

    fn action(&mut self, action: &Action, is_handshake: bool) {
        let Action { process, site, events, .. } = action;
        for event in events {
            match event {
                Event::Print(_) if self.show.no_printing => {}
                Event::Print(text) => {
                    let indentation = if self.show.no_indentation { 0 } else { 6 + 4 * pid(process) };
                    self.output.write(format_args!("{:indentation$}{text}", ""));
                }
                Event::Send(message) if self.show.columns => self.column(process, '!', message),
                Event::Receive { message, .. } if self.show.columns => self.column(process, '?', message),
                Event::Send(message) if self.show.sends => {
                    self.transfer(action, if is_handshake { "Sent" } else { "Send" }, "->", message);
                }
                Event::Receive { message, .. } if self.show.receives => {
                    self.transfer(action, "Recv", "<-", message)
                }
                Event::Spawn(child) => {
                    if self.show.statements {
                        self.line(format!("Starting {} with pid {}", child.name, pid(child)));
                    }
                    self.announce(child);
                }
                Event::Exit if self.show.statements => {
                    return self.output.line(format_args!(
                        "{:3}: proc {} terminates",
                        self.steps,
                        pid(process)
                    ));
                }
                Event::Send(_) | Event::Receive { .. } | Event::Exit => {}
            }
        }
        if self.show.statements && !site.text.is_empty() {
            self.numbered(format!("{}\t[{}]", self.place(process, site), site.text));
        }
    }

    fn announce(&mut self, process: &Actor) {
        self.created += 1;
        if self.show.columns {
            self.line(format!("proc {} = {}", pid(process), name(process)));
        }
    }

    fn transfer(
        &mut self,
        Action { process, site, .. }: &Action,
        verb: &str,
        arrow: &str,
        message: &Message,
    ) {
        let (number, channel) = (self.queue_number(&message.channel), &message.channel);
        self.numbered(format!(
            "{} {verb} {}\t{arrow} queue {number} ({channel})",
            position(process, site),
            fields(message)
        ));
    }

    fn column(&mut self, process: &Actor, operator: char, message: &Message) {
        // Processes are removed youngest first, so there are no more pids than 255 or than were made.
        let count = self.created.min(255);
        if std::mem::replace(&mut self.headed, count) != count {
            self.output
                .line(format_args!("q\\p{}", (0..count).map(|pid| format!("{pid:4}")).collect::<String>()));
        }
        let (number, gap) = (self.queue_number(&message.channel), "   .".repeat(pid(process)));
        self.line(format!("{number:3}{gap}   {}{operator}{}", message.channel, fields(message)));
    }

    fn queue(&mut self, queue: &Queue) {
        let messages: String =
            queue.messages.iter().map(|message| format!("[{}]", fields(message))).collect();
        let number = self.queue_number(&queue.name);
        self.line(format!("\t\tqueue {number} ({}): {messages}", queue.name));
    }

    /// A state lists an array of structs field by field, and Spin element by element.
    fn variables<'b>(&mut self, bindings: impl Iterator<Item = &'b Binding>) {
        let element = |each: &'b Binding| {
            let (array, rest) = each.name.split_once('[').unwrap_or((&each.name, ""));
            (&each.owner, array, rest.split_once(']').and_then(|(index, _)| index.parse::<u32>().ok()))
        };
        let mut bindings: Vec<_> = bindings.map(|each| (element(each), each)).collect();
        for array in bindings.chunk_by_mut(|(one, _), (other, _)| (one.0, one.1) == (other.0, other.1)) {
            array.sort_by_key(|((_, _, index), _)| *index);
        }
        bindings.into_iter().for_each(|(_, each)| self.variable(each));
    }

    fn variable(&mut self, binding: &Binding) {
        let owner = binding.owner.as_ref().map(|owner| format!("{}({}):", name(owner), pid(owner)));
        self.line(format!("\t\t{}{} = {}", owner.unwrap_or_default(), binding.name, value(&binding.value)));
    }

    fn queue_number(&mut self, name: &str) -> usize {
        let next = self.queues.len() + 1;
        *self.queues.entry(name.to_owned()).or_insert(next)
    }

    fn location(&self, site: &Site) -> (usize, bool) {
        self.locations.get(&key(site)).copied().unwrap_or_default()
    }

    fn place(&self, process: &Actor, site: &Site) -> String {
        format!("{} (state {})", position(process, site), self.location(site).0)
    }

    fn numbered(&mut self, text: String) {
        self.line(format!("{:3}:\t{text}", self.steps));
    }

    fn line(&mut self, text: String) {
        self.output.line(harmless(&text));
    }
}

fn key(site: &Site) -> (Arc<str>, u32, u32) {
    (site.file.clone(), site.line, site.column)
}

fn pid(process: &Actor) -> usize {
    process.pid.unwrap_or_default() as usize
}

fn name(process: &Actor) -> &str {
    if &*process.name == "init" { ":init:" } else { &process.name }
}

/// Spin gives the priority after the name. A story does not carry it, so this is the default.
fn position(process: &Actor, site: &Site) -> String {
    format!("proc {:2} ({}:1) {}:{}", pid(process), name(process), site.file, site.line)
}

fn value(value: &Value) -> String {
    match value {
        Value::Boolean(truth) => u8::from(*truth).to_string(),
        other => other.to_string(),
    }
}

fn fields(message: &Message) -> String {
    message.fields.iter().map(value).collect::<Vec<_>>().join(",")
}
