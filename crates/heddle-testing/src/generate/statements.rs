//! Statements.

use super::Feature::*;
use super::{Generator, block, choice, when};

/// What surrounds the statement being written.
#[derive(Clone, Copy)]
pub(super) struct Place {
    depth: u32,
    /// Set inside `atomic`. There, rendezvous channels ranked below the pivot are only read and the
    /// others only written, so exclusivity cannot pass round a ring of processes for ever.
    pub pivot: Option<u32>,
    pub in_d_step: bool,
    in_inline: bool,
    may_break: bool,
}

impl Place {
    pub const BODY: Self =
        Self { depth: 0, pivot: None, in_d_step: false, in_inline: false, may_break: false };
    /// An inline may be called inside a `d_step`, so it keeps to the same rules.
    pub const INLINE: Self = Self { depth: 1, in_d_step: true, in_inline: true, ..Self::BODY };

    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    /// Here every loop must end.
    fn is_indivisible(self) -> bool {
        self.pivot.is_some() || self.in_d_step
    }
}

impl Generator {
    /// `first`, then up to two more statements as fuel allows.
    pub(super) fn continued(&mut self, first: String, place: Place) -> String {
        self.scoped(|this| {
            let mut statements = vec![first];
            while this.fuel > 0 && statements.len() < 3 && this.chance(65) {
                statements.push(this.statement(place));
            }
            statements.join(";\n")
        })
    }

    /// Not for the start of an option or a block: it may open with a label or a declaration.
    pub(super) fn statement(&mut self, place: Place) -> String {
        self.fuel = self.fuel.saturating_sub(1);
        let nests = when(place.depth < 3 && self.fuel > 0, 1);
        let free = when(!place.in_d_step, 1);
        self.one_of(&[
            (10, &Self::simple),
            (free * (1 + self.channel_weight(6)), &|this| {
                let guard = this.blocking(place);
                this.end_label() + &guard
            }),
            (nests * 4, &|this| this.conditional(place.deeper())),
            (nests * free * 3, &|this| this.end_label() + &this.waiting_choice("if", place.deeper())),
            (nests * free * when(!place.is_indivisible(), self.weight(Loops, 5)), &|this| {
                this.open_loop(place)
            }),
            (nests * when(!place.in_inline, self.weight(Loops, 3) + self.weight(For, 6)), &|this| {
                this.counted_loop(place)
            }),
            (nests * free * self.weight(Atomic, 7), &|this| {
                let first = this.simple();
                this.atomic(&|_, _| first.clone(), place)
            }),
            // Spin refuses a jump onto a `d_step`, and the statement before may end in one.
            (free * self.weight(DStep, 5), &|this| {
                let (before, first) = (this.simple(), this.simple());
                format!("{before};\n{}", this.d_step(first, place))
            }),
            (nests * free * self.weight(Unless, 7), &|this| this.unless(place.deeper())),
            (free * self.weight(Select, 4), &Self::select),
            (free * self.weight(LateDeclarations, 4), &Self::late_declaration),
            (when(!self.scope.locals.is_empty(), self.weight(LocalStretches, 6)), &|this| {
                this.local_stretch(place)
            }),
            (when(!self.scope.workers.is_empty(), 4 * free), &Self::bounded_run),
            (free * self.weight(ProgressLabels, 2), &|this| {
                format!("{}: {}", this.fresh("progress"), this.simple())
            }),
            (when(!place.in_inline, self.weight(Faults, 4)), &|this| this.fault(place)),
        ])
    }

    /// One that never blocks and can stand anywhere.
    pub(super) fn simple(&mut self) -> String {
        self.one_of(&[
            (12, &Self::assignment),
            (1 + self.weight(Assertions, 6), &Self::assertion),
            (1, &|this| format!("printf(\"%d\\n\", {})", this.variable())),
            (when(!self.updates.is_empty(), 5), &|this| this.pick(|this| &this.updates)),
            (when(!self.inlines.is_empty(), 4), &|this| {
                format!(
                    "{}({})",
                    this.pick(|this| &this.inlines),
                    this.pick(|this| &this.scope.variables[..1])
                )
            }),
            (when(!self.scope.write_only.is_empty(), 3), &|this| {
                format!("{} = {}", this.pick(|this| &this.scope.write_only), this.value())
            }),
            (self.weight(Priorities, 1), &|this| format!("set_priority(_pid, {})", this.random.u32(1..=2))),
        ])
    }

    pub(super) fn assignment(&mut self) -> String {
        format!("{} = {}", self.variable(), self.value())
    }

    /// A label that makes waiting here a proper end, unless the model is meant to have deadlocks.
    pub(super) fn end_label(&mut self) -> String {
        if self.has(Deadlocks) && self.chance(80) { String::new() } else { self.fresh("end") + ": " }
    }

    /// A single statement that may block.
    fn blocking(&mut self, place: Place) -> String {
        self.one_of(&[
            (4, &Self::condition),
            (self.channel_weight(12), &|this| this.channel_operation(place)),
            (self.weight(Timeout, 3), &|_| "timeout".into()),
        ])
    }

    /// The first statement of an option. It has no `else`: Spin refuses two in one flattened choice.
    fn guard(&mut self, place: Place) -> String {
        self.fuel = self.fuel.saturating_sub(1);
        let nests = when(place.depth < 3, 1);
        self.one_of(&[
            (10, &|this| this.blocking(place)),
            (3, &Self::assignment),
            (nests * self.weight(NestedChoices, 3), &|this| this.waiting_choice("if", place.deeper())),
            (nests * self.weight(Atomic, 5), &|this| this.atomic(&Self::blocking, place)),
            (self.weight(DStep, 3), &|this| {
                let first = this.blocking(Place { in_d_step: true, ..place });
                this.d_step(first, place)
            }),
        ])
    }

    /// An option: `guard`, more statements, and perhaps a jump.
    fn option(&mut self, guard: String, place: Place) -> String {
        let text = self.continued(guard, place);
        // A jump out of `atomic` lands at the top level, so it cannot close a loop inside.
        let may_go = !self.scope.labels.is_empty() && !place.in_d_step;
        self.one_of(&[
            (10, &|_| text.clone()),
            (when(place.may_break, 2), &|_| format!("{text};\nbreak")),
            (when(may_go, 4), &|this| format!("{text};\ngoto {}", this.pick(|this| &this.scope.labels))),
        ])
    }

    fn guarded_options(&mut self, place: Place) -> Vec<String> {
        let count = if self.fuel > 3 && self.chance(40) { 3 } else { 2 };
        let option = |_| {
            let guard = self.guard(place);
            self.option(guard, place)
        };
        (0..count).map(option).collect()
    }

    /// An `if` or `do` that may block.
    pub(super) fn waiting_choice(&mut self, keyword: &str, place: Place) -> String {
        choice(keyword, &self.guarded_options(place))
    }

    /// An `if` that never blocks, thanks to one `else`, which may be in a nested choice.
    fn conditional(&mut self, place: Place) -> String {
        let option = |this: &mut Self| {
            let guard = if this.chance(85) { this.condition() } else { this.assignment() };
            this.option(guard, place)
        };
        let mut options = vec![option(self), self.option("else".into(), place)];
        if self.chance(30) {
            if self.has(NestedChoices) {
                options = vec![choice("if", &options)];
            }
            options.push(option(self));
        }
        self.random.shuffle(&mut options);
        choice("if", &options)
    }

    /// A `do` that may or may not end.
    fn open_loop(&mut self, place: Place) -> String {
        let mut options = self.guarded_options(Place { may_break: true, ..place.deeper() });
        options.push(if self.chance(40) { "break".into() } else { self.condition() + " -> break" });
        let text = choice("do", &options);
        if self.has(NestedChoices) && self.chance(30) {
            // The inner loop's head is a location of its own, where waiting would be a deadlock.
            let other = self.assignment();
            return if self.has(Deadlocks) { choice("if", &[text, other]) } else { self.end_label() + &text };
        }
        self.end_label() + &text
    }

    /// A byte that only the statement being written changes.
    fn counter(&mut self) -> String {
        let name = self.fresh("k");
        self.opening.push(format!("byte {name}"));
        name
    }

    /// A loop of at most three passes. A step follows, since a jump may not leave a `d_step`.
    fn counted_loop(&mut self, place: Place) -> String {
        let counter = self.counter();
        let body = self.scoped(|this| {
            this.scope.read_only.push(counter.clone());
            let first = this.simple();
            this.continued(first, Place { may_break: !place.in_d_step, ..place.deeper() })
        });
        let buffer = self.structure_buffer().filter(|_| self.has(Deadlocks) && !place.is_indivisible());
        let text = self.one_of(&[
            (self.weight(For, 4), &|_| block(&format!("for ({counter} : 0 .. 1) "), &body)),
            (self.weight(For, 1), &|this| {
                block(&format!("for ({counter} : 1 .. ({} & 1) * 2) ", this.variable()), &body)
            }),
            (when(self.has(Arrays), self.weight(For, 4)), &|_| {
                block(&format!("for ({counter} in table) "), &body)
            }),
            (when(buffer.is_some(), self.weight(For, 20)), &|_| {
                block(&format!("for (pair in {}) ", buffer.as_deref().unwrap_or_default()), &body)
            }),
            (2, &|_| {
                choice("do", &[format!("{counter} < 2 ->\n{counter}++;\n{body}"), "else -> break".into()])
            }),
        ]);
        format!("{text};\n{counter} = 0")
    }

    fn atomic(&mut self, first: &dyn Fn(&mut Self, Place) -> String, place: Place) -> String {
        let place = Place { pivot: place.pivot.or(Some(self.random.u32(..=2))), ..place.deeper() };
        let first = first(self, place);
        let body = self.scoped(|this| {
            let both = format!("{first};\n{}", this.statement(place));
            this.continued(both, place)
        });
        block("atomic ", &body)
    }

    fn d_step(&mut self, first: String, place: Place) -> String {
        let place = Place { in_d_step: true, may_break: false, ..place.deeper() };
        let body = format!("{};\n{}", self.continued(first, place), self.assignment());
        block("d_step ", &body)
    }

    fn unless(&mut self, place: Place) -> String {
        let first = self.simple();
        let body = self.scoped(|this| format!("{first};\n{}", this.statement(place)));
        let escape =
            if self.chance(25) { self.waiting_choice("if", place.deeper()) } else { self.blocking(place) };
        let escape = self.continued(escape, place);
        format!("{} unless {}", block("", &body), block("", &escape))
    }

    fn select(&mut self) -> String {
        let counter = self.counter();
        let highest = if self.chance(60) { (self.range - 1).to_string() } else { self.index(3) };
        let reset = if self.chance(70) { format!(";\n{counter} = 0") } else { String::new() };
        format!("select({counter} : 0 .. {highest});\n{} = {counter}{reset}", self.variable())
    }

    fn late_declaration(&mut self) -> String {
        // Spin refuses a constant that does not fit.
        let value = self.chance(70).then(|| self.value()).filter(|value| value != "2");
        self.local(value)
    }

    pub(super) fn local(&mut self, value: Option<String>) -> String {
        let name = self.fresh("v");
        self.scope.variables.push(name.clone());
        self.scope.locals.push(name.clone());
        self.declaration(&name, value)
    }

    /// Steps that touch only locals, which a reduction may merge or run ahead with. They may loop for
    /// ever, and a reduction must not then starve the other processes.
    fn local_stretch(&mut self, place: Place) -> String {
        let [one, other] = [(); 2].map(|()| self.pick(|this| &this.scope.locals));
        let step = format!("{one} = ({other} + 1) % {}", self.range);
        let may_loop = when(!place.is_indivisible(), 1);
        self.one_of(&[
            (4, &|this| format!("{step};\nskip;\n{other} = {}", this.constant())),
            (3, &|_| {
                choice("if", &[step.clone(), format!("{one} = 0"), format!("{other} > 0 -> {one} = 1")])
            }),
            (2 * may_loop, &|_| choice("do", &[step.clone(), format!("{one} == 0 -> break")])),
            (may_loop, &|_| choice("do", &[format!("{one} != 0 -> {step}"), "else -> break".into()])),
        ])
    }

    /// A `run` that is safe in a loop: the number of processes stays bounded, and pids are reused.
    fn bounded_run(&mut self) -> String {
        let run = self.run();
        let start = format!("atomic {{ _nr_pr < {} -> {run} }}", self.most_processes);
        if self.chance(50) { self.end_label() + &start } else { choice("if", &[start, "else".into()]) }
    }

    /// A statement that is a run-time error in some states or all.
    fn fault(&mut self, place: Place) -> String {
        let (variable, condition) = (self.variable(), self.condition());
        let free = when(!place.in_d_step, 1);
        let endless =
            choice("do", &[format!("{condition} -> narrow[0] = 1 - narrow[0]"), "else -> break".into()]);
        self.one_of(&[
            (2, &|this| format!("narrow[{variable} {} 1] = 0", this.word(&["+", "-"]))),
            (1, &|this| format!("{} = narrow[2 * {variable}]", this.variable())),
            (2, &|this| format!("{} = 1 {} {variable}", this.variable(), this.word(&["/", "%"]))),
            (2 * free, &|this| {
                let misuse = this.word(&["unset ! 1", "unset ? _", "len(unset) == 0"]);
                choice("if", &[format!("{condition} -> {misuse}"), "else".into()])
            }),
            (2 * free, &|this| format!("skip;\nd_step {{ {}; {condition} }}", this.assignment())),
            (2 * free, &|this| {
                let keyword = this.word(&["atomic ", "atomic ", "d_step "]);
                format!("skip;\n{}", block(keyword, &format!("skip;\n{endless};\nskip")))
            }),
        ])
    }
}
