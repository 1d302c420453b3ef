//! Two ways in which Spin confuses an inline's parameters with other names. Models are read as
//! Spin reads them, with a warning.

use std::rc::Rc;

use super::Parser;
use super::inlines::{Argument, Inline};
use crate::syntax::diagnostic::{quoted, shorten};
use crate::syntax::token::{Kind, Token};
use crate::syntax::{Diagnostic, Span, limits};

/// Spin refuses a call with more arguments, so there is no reading of it to follow.
const SPIN_ARGUMENTS: usize = 32;

impl Parser<'_> {
    /// An mtype name declared between an inline and its call hides the parameter of that name.
    pub(super) fn hide_parameters_behind_mtypes(&mut self, inline: &mut Inline, call: Span) {
        let is_hidden = |name| self.mtype_places.get(name).is_some_and(|&place| place > inline.body.start);
        let hidden: Vec<_> = inline.parameters.keys().filter(|name| is_hidden(name)).copied().collect();
        for name in hidden {
            Rc::make_mut(&mut inline.parameters).remove(&name);
            let name = quoted(self.symbols.spelling(&self.model[self.mtype_places[&name]]));
            let message = format!("in this inline, {name} means the mtype name and not the parameter");
            self.report.add(Diagnostic::warning(call, message).with_help("rename the parameter"));
        }
    }

    /// Spin takes the last name of an argument for part of the body. So with `inline f(a, b)`,
    /// the call `f(1 + b, 2)` gives `a` the text `1 + 2`.
    pub(super) fn capture_last_names(&mut self, inline: &Inline, arguments: &mut [Argument]) {
        if arguments.len() > SPIN_ARGUMENTS {
            return;
        }
        let chains: Vec<_> = (0..arguments.len()).map(|first| self.chain(inline, arguments, first)).collect();
        if chains.iter().all(Vec::is_empty) {
            return;
        }
        let written = arguments.to_vec();
        for (argument, chain) in arguments.iter_mut().zip(chains) {
            for tail in chain.into_iter().map(|position| &written[position]) {
                let Some(last) = argument.pieces.last_mut() else { continue };
                last.end -= 1;
                let name = self.tokens[last.end];
                let spelling = self.symbols.spelling(&name);
                argument.pieces.extend_from_slice(&tail.pieces);
                if let Some(head) = argument.text.strip_suffix(spelling) {
                    argument.text = shorten(&format!("{head}{}", tail.text), limits::STATEMENT_TEXT);
                }
                let message = format!(
                    "{} is also a parameter of this inline, so it is replaced by {} here",
                    quoted(spelling),
                    quoted(&tail.text)
                );
                let help = "this befalls the last name of an argument only; rename the parameter";
                self.report.add(Diagnostic::warning(name.span, message).with_help(help));
            }
        }
    }

    /// The arguments that in turn replace the last name of argument `first`. There are none where
    /// Spin would refuse the call or never finish, and the argument then means what it says.
    fn chain(&self, inline: &Inline, arguments: &[Argument], first: usize) -> Vec<usize> {
        let tokens = |position: usize| &self.tokens[arguments[position].pieces[0].clone()];
        let is_field = |token: &Token| self.fields.contains(self.symbols.spelling(token));
        let mut chain = Vec::new();
        let mut current = tokens(first);
        while let [rest @ .., last] = current
            && let Some(&position) = inline.parameters.get(&last.symbol)
        {
            let tail = tokens(position);
            if matches!(tail, [only] if only.symbol == last.symbol) {
                break;
            }
            let is_refused = rest.last().is_none_or(|before| before.kind == Kind::Dot && !is_field(&tail[0]));
            if is_refused || position == first || chain.contains(&position) {
                return Vec::new();
            }
            chain.push(position);
            current = tail;
        }
        chain
    }
}
