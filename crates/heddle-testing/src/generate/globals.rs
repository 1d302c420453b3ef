//! Global variables and inlines.

use super::Feature::*;
use super::statements::Place;
use super::{Generator, block};

/// A declaration of `w`, and a step that takes it through a few values and across its type's limit.
const WRAPPING: &[(&str, &str)] = &[
    ("byte w = 200", "w = w + 128"),
    ("byte w = 1", "w = w - 64"),
    ("short w = 32767", "w = w + 16384"),
    ("short w = -3", "w = w * 256"),
    ("int w = 2147483647", "w = w + 1073741824"),
    ("int w = 3", "w = w << 15"),
    ("unsigned w : 2 = 3", "w++"),
    ("unsigned w : 2", "w--"),
    ("unsigned w : 9 = 257", "w = w + 256"),
    ("bit w", "w++"),
    ("bool w = true", "w = w + 3"),
];

impl Generator {
    pub(super) fn globals(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has(Mtypes) {
            lines.push("mtype = { red, green };\nmtype = { blue };\nmtype colour = green;".into());
            self.observe("colour");
            self.propositions.push("colour != red".into());
            self.updates.push("colour = (colour == green -> red : green)".into());
            let colour = self.word(&["red", "green", "blue"]);
            self.updates.push(format!("colour = {colour}"));
        }
        let compound = [Arrays, Structs, WrapAround].iter().any(|&feature| self.has(feature));
        for _ in 0..self.random.u32(if compound { 1..=2 } else { 2..=3 }) {
            let name = self.fresh("g");
            let value = self.chance(30).then(|| "1".into());
            lines.push(self.declaration(&name, value) + ";");
            self.add_global(name);
        }
        if self.has(WrapAround) {
            let (declaration, update) = WRAPPING[self.random.usize(..WRAPPING.len())];
            lines.push(format!("{declaration};"));
            self.updates.push(update.into());
            self.observe("w");
        }
        if self.has(Arrays) {
            let kind = self.word(&["bit", "bool", "byte", "byte", "short", "int"]);
            let length = if self.chance(25) { 3 } else { 2 };
            let value = self.word(&["", "", " = 1", " = { 1, 0 }"]);
            lines.push(format!("{kind} table[{length}]{value};"));
            self.scope.arrays.push(("table".into(), length));
            self.propositions.push("table[0] == table[1]".into());
        }
        if self.has(Structs) {
            lines.push("typedef Pair { byte first = 1; bit second };".into());
            lines.push(self.structure().into());
        }
        if self.chance(20) {
            lines.push("byte unread;".into());
            self.scope.write_only.push("unread".into());
        }
        if self.has(Faults) {
            lines.push("byte narrow[2];\nchan unset;".into());
        }
        lines
    }

    fn structure(&mut self) -> &'static str {
        match self.random.u32(..3) {
            0 => {
                self.add_global("pair.first".into());
                self.add_global("pair.second".into());
                "Pair pair;"
            }
            1 => {
                let first = self.scope.variables[0].clone();
                self.scope.variables.push(format!("pairs[{first} & 1].first"));
                self.add_global("pairs[1].second".into());
                "Pair pairs[2];"
            }
            _ => {
                self.add_global("nest.inner.first".into());
                self.scope.arrays.push(("nest.cells".into(), 2));
                "typedef Nest { Pair inner; byte cells[2] };\nNest nest;"
            }
        }
    }

    fn add_global(&mut self, name: String) {
        for operator in ["==", "!="] {
            let value = self.constant();
            self.propositions.push(format!("{name} {operator} {value}"));
        }
        self.scope.variables.push(name);
    }

    fn observe(&mut self, name: &str) {
        self.propositions.push(format!("{name} > 1"));
        self.scope.read_only.push(name.into());
    }

    /// Declares a number of any type.
    pub(super) fn declaration(&mut self, name: &str, value: Option<String>) -> String {
        let value = value.map(|value| format!(" = {value}")).unwrap_or_default();
        match self.word(&["bit", "bool", "byte", "byte", "byte", "short", "int", "pid", "unsigned"]) {
            "unsigned" => format!("unsigned {name} : {}{value}", self.random.u32(2..12)),
            kind => format!("{kind} {name}{value}"),
        }
    }

    /// Each takes one variable. None blocks or jumps, so a call can stand anywhere. One may call another.
    pub(super) fn inline_definitions(&mut self) -> Vec<String> {
        let count = self.random.u32(1..=2) * self.weight(Inlines, 1);
        let define = |_| {
            let (name, parameter) = (self.fresh("change"), self.fresh("argument"));
            self.fuel = 2;
            let body = self.scoped(|this| {
                this.scope.variables.push(parameter.clone());
                let first = format!("{parameter} = {}", this.value());
                this.continued(first, Place::INLINE)
            });
            self.inlines.push(name.clone());
            block(&format!("inline {name}({parameter}) "), &body)
        };
        (0..count).map(define).collect()
    }
}
