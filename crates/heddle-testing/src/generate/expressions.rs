//! Expressions. None can fail: indices are in range and divisors are not zero.

use super::Feature::*;
use super::{Generator, when};

impl Generator {
    pub(super) fn constant(&mut self) -> String {
        self.random.u32(..self.range).to_string()
    }

    /// Something to store: small, so that the state space is.
    pub(super) fn value(&mut self) -> String {
        self.one_of(&[
            (3, &Self::constant),
            (2, &Self::variable),
            (4, &|this| format!("({} + 1) % {}", this.variable(), this.range)),
            (3, &|this| {
                let number = this.number(2);
                reduced(&number, this.range)
            }),
        ])
    }

    /// A variable or an array element.
    pub(super) fn variable(&mut self) -> String {
        self.one_of(&[
            (5, &|this| this.pick(|this| &this.scope.variables)),
            (when(!self.scope.arrays.is_empty(), 3), &|this| {
                let (name, length) = this.pick(|this| &this.scope.arrays);
                format!("{name}[{}]", this.index(length))
            }),
        ])
    }

    /// Never mentions an array: Spin refuses an array that is indexed by itself.
    pub(super) fn index(&mut self, length: u32) -> String {
        self.one_of(&[
            (1, &|this| this.random.u32(..length).to_string()),
            (3, &|this| reduced(&this.pick(|this| &this.scope.variables), length)),
            (self.weight(ProcessNumbers, 3), &|_| format!("_pid % {length}")),
        ])
    }

    fn operand(&mut self) -> String {
        self.one_of(&[
            (8, &Self::variable),
            (when(!self.scope.read_only.is_empty(), 4), &|this| this.pick(|this| &this.scope.read_only)),
            (self.weight(ProcessNumbers, 3), &|this| this.word(&["_pid", "_nr_pr"]).into()),
            (self.weight(Last, 2), &|_| "_last".into()),
            (self.weight(Priorities, 1), &|_| "_priority".into()),
        ])
    }

    fn number(&mut self, depth: u32) -> String {
        if depth == 0 || self.chance(30) {
            return self.operand();
        }
        let left = self.number(depth - 1);
        let right = if self.chance(40) { self.random.u32(1..5).to_string() } else { self.number(depth - 1) };
        self.one_of(&[
            (3, &|this| format!("({left} {} {right})", this.word(&["+", "-"]))),
            (self.weight(Arithmetic, 4), &|this| {
                format!("({left} {} {right})", this.word(&["*", "&", "|", "^"]))
            }),
            (self.weight(Arithmetic, 4), &|this| {
                format!("(({left} - 2) {} (({right} & 3) + 1))", this.word(&["/", "%", "<<", ">>"]))
            }),
            (self.weight(Arithmetic, 2), &|this| format!("({}({left}))", this.word(&["-", "~", "!"]))),
            (self.weight(Arithmetic, 2), &|this| format!("({} -> {left} : {right})", this.comparison())),
        ])
    }

    fn comparison(&mut self) -> String {
        let left = if self.chance(25) { self.number(2) } else { self.operand() };
        let other = self.operand();
        if other != left && self.chance(30) {
            return format!("{left} {} {other}", self.word(&["==", "!=", "<", "<=", ">", ">="]));
        }
        // Mostly true of 0, so that processes get going.
        format!(
            "{left} {}",
            self.word(&["== 0", "== 0", "== 1", "!= 0", "!= 1", "!= 1", "< 1", "<= 0", "> 0", ">= 1"])
        )
    }

    /// Mentions no channel, so it can stand beside `else`.
    pub(super) fn condition(&mut self) -> String {
        let first = self.comparison();
        self.one_of(&[
            (7, &|_| format!("({first})")),
            (3, &|this| format!("({first} {} {})", this.word(&["&&", "||", "||"]), this.comparison())),
            (1, &|_| format!("(!({first}))")),
        ])
    }

    /// One that may fail does so in few states, where a search that loses states would overlook it.
    pub(super) fn assertion(&mut self) -> String {
        if self.has(Assertions) {
            let first = if self.chance(30) { self.condition() } else { self.comparison() };
            format!("assert({first} || {})", self.comparison())
        } else {
            format!("assert(({} & 3) < 4)", self.operand())
        }
    }
}

/// `number` brought into `0..bound`, for a bound of at most 4.
fn reduced(number: &str, bound: u32) -> String {
    if bound == 2 { format!("({number} & 1)") } else { format!("(({number} & 3) % {bound})") }
}
