//! Macro replacement and rescanning, as in section 6.10.3 of the C standard.

use std::mem::take;

use super::define::{BuiltIn, Macro, Role};
use super::{Fallible, Preprocessor, Replacement, too_deep};
use crate::syntax::diagnostic::quoted;
use crate::syntax::lexer::lex;
use crate::syntax::token::{Kind, LineBreak, Token, string_literal};
use crate::syntax::{Diagnostic, Span, limits};

/// What a macro use costs besides its tokens, for the records that it leaves.
const STEPS_PER_USE: usize = 8;

impl Preprocessor {
    /// The next token that is not replaced by others.
    pub(super) fn next_expanded(&mut self) -> Fallible<Token> {
        loop {
            let mut token = self.next_unexpanded(false)?;
            token.spaced |= take(&mut self.space_owed);
            if self.in_condition && self.spelling(&token) == "defined" {
                return self.defined(token);
            }
            match self.definition(token.symbol) {
                Some(definition) if self.starts_use(&token) => {
                    self.replace(token, &definition.clone())?;
                }
                _ => return Ok(token),
            }
        }
    }

    /// Expands `tokens` as if nothing came after them.
    pub(super) fn expand_apart(&mut self, tokens: &[Token], span: Span) -> Fallible<Vec<Token>> {
        if self.depth == limits::NESTING {
            return Err(too_deep(span, "macro arguments are"));
        }
        self.charge(tokens.len(), span)?;
        self.depth += 1;
        self.pending.push(Token::end(span));
        self.pending.extend(tokens.iter().rev());
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            match self.next_expanded()? {
                Token { kind: Kind::End, .. } => break,
                token => expanded.push(token),
            }
        }
        self.depth -= 1;
        Ok(expanded)
    }

    pub(super) fn next_unexpanded(&mut self, in_arguments: bool) -> Fallible<Token> {
        let after_macro = !self.pending.is_empty();
        while let Some(mut token) = self.pending.pop() {
            if token.kind != Kind::MacroEnd {
                token.painted |= self.macros.get(token.symbol.index()).is_some_and(|slot| slot.active);
                return Ok(token);
            }
            self.macros[token.symbol.index()].active = false;
            // A replacement that ends among another macro's arguments has no tokens of its own.
            if let (Some(Some(index)), false) = (self.open_replacements.pop(), in_arguments) {
                self.output.replacements[index].tokens.end = self.output.tokens.len();
            }
        }
        let mut token = self.next_from_file()?;
        token.spaced |= token.starts_line();
        // `gcc -E` puts a whole macro use on the line of its name, and moves to another line only
        // at a gap: white space, or either end of a macro use.
        self.line_behind |= token.line != LineBreak::None;
        if self.line_behind && !in_arguments && (token.spaced || after_macro || self.starts_use(&token)) {
            self.line_behind = false;
            self.line_owed = true;
        }
        Ok(token)
    }

    fn starts_use(&self, token: &Token) -> bool {
        let applies = |definition: &Macro| definition.parameters.is_none() || self.list_follows();
        !token.painted && self.definition(token.symbol).is_some_and(|definition| applies(definition))
    }

    fn list_follows(&self) -> bool {
        let pending = self.pending.iter().rev().find(|token| token.kind != Kind::MacroEnd);
        pending.unwrap_or_else(|| self.files.peek()).kind == Kind::OpenParenthesis
    }

    fn replace(&mut self, name: Token, definition: &Macro) -> Fallible {
        let mut written = vec![name];
        let ends = if definition.parameters.is_some() {
            self.read_arguments(&mut written, definition)?
        } else {
            vec![]
        };
        self.charge(STEPS_PER_USE + written.len() + definition.body.len(), name.span)?;
        let replacement = (self.depth == 0).then(|| self.open_replacement(&written));

        let place = self.output.sources.join(name.span, written[written.len() - 1].span);
        let place = if name.span.macro_use == 0 { place } else { name.span };
        let macro_use = match definition.built_in {
            Some(_) => name.span.macro_use,
            None => self.output.sources.add_macro_use(definition.name, place),
        };
        for token in written.iter_mut().filter(|token| token.span.macro_use == 0) {
            token.span.macro_use = macro_use;
        }
        let mut tokens = match definition.built_in {
            Some(built_in) => vec![self.built_in(built_in, name.span)?],
            None => {
                let arguments = self.split_arguments(&written, &ends, definition)?;
                self.substitute(definition, &arguments, macro_use, place)?
            }
        };
        match tokens.first_mut() {
            Some(first) => first.spaced = name.spaced,
            None => self.space_owed = name.spaced,
        }
        self.macros[name.symbol.index()].active = true;
        self.open_replacements.push(replacement);
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.pending.extend(tokens.iter().rev());
        Ok(())
    }

    fn open_replacement(&mut self, written: &[Token]) -> usize {
        let output = &mut self.output;
        let start = output.written.len();
        output.written.extend(written.iter().take(limits::FORMULA_TEXT));
        let tokens = output.tokens.len()..output.tokens.len();
        output.replacements.push(Replacement { tokens, written: start..output.written.len() });
        output.replacements.len() - 1
    }

    /// Reads a list of arguments onto `written`, and gives the index of the token after each.
    fn read_arguments(&mut self, written: &mut Vec<Token>, definition: &Macro) -> Fallible<Vec<usize>> {
        let name = written[0];
        let mut ends = Vec::new();
        let mut depth = 0;
        loop {
            let token = self.next_unexpanded(true)?;
            let takes_the_rest = definition.variadic && Some(ends.len() + 1) == definition.parameters;
            match token.kind {
                Kind::End => {
                    let message =
                        format!("the arguments of {} have no closing `)`", quoted(self.spelling(&name)));
                    return Err(Diagnostic::error(name.span, message));
                }
                Kind::OpenParenthesis if depth == limits::NESTING => {
                    return Err(too_deep(token.span, "macro arguments are"));
                }
                Kind::OpenParenthesis => depth += 1,
                Kind::CloseParenthesis => depth -= 1,
                Kind::Comma if depth == 1 && !takes_the_rest => ends.push(written.len()),
                _ => {}
            }
            written.push(token);
            if depth == 0 {
                ends.push(written.len() - 1);
                return Ok(ends);
            }
        }
    }

    fn split_arguments<'a>(
        &self,
        written: &'a [Token],
        ends: &[usize],
        definition: &Macro,
    ) -> Fallible<Vec<&'a [Token]>> {
        let starts = std::iter::once(2).chain(ends.iter().map(|end| end + 1));
        let mut arguments: Vec<_> = starts.zip(ends).map(|(start, &end)| &written[start..end]).collect();
        let expected = definition.parameters.unwrap_or(0);
        if expected == 0 && matches!(arguments[..], [[]]) {
            arguments.clear();
        } else if definition.variadic && arguments.len() + 1 == expected {
            arguments.push(&[]);
        }
        if arguments.len() != expected {
            let name = format!("the macro {}", quoted(self.spelling(&written[0])));
            return Err(Diagnostic::wrong_count(written[0].span, &name, expected, arguments.len()));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[&[Token]],
        macro_use: u32,
        place: Span,
    ) -> Fallible<Vec<Token>> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut tokens: Vec<Token> = Vec::with_capacity(definition.body.len());
        // Where the left operand of a `##` would start. It may be empty.
        let mut operand = 0;
        let mut spaced = false;
        for (index, part) in definition.body.iter().enumerate() {
            let token = Token { span: Span { macro_use, ..part.token.span }, ..part.token };
            let start = tokens.len();
            let beside_paste = part.pasted || definition.body.get(index + 1).is_some_and(|next| next.pasted);
            match part.role {
                Role::Literal => tokens.push(token),
                Role::Stringified(parameter) => {
                    tokens.push(self.stringify(arguments[parameter], token.span)?)
                }
                Role::Parameter(parameter) if beside_paste => tokens.extend(arguments[parameter]),
                Role::Parameter(parameter) => tokens.extend(&*match &mut expanded[parameter] {
                    Some(argument) => argument,
                    unset => unset.insert(self.expand_apart(arguments[parameter], place)?),
                }),
            }
            self.charge(tokens.len() - start, place)?;
            if !part.pasted {
                operand = start;
                spaced |= token.spaced;
            }
            if let Some(first) = tokens.get_mut(start) {
                first.spaced = take(&mut spaced);
            }
            if operand == start {
                continue;
            }
            let is_rest = definition.variadic && part.role == Role::Parameter(arguments.len() - 1);
            if is_rest && tokens[start - 1].kind == Kind::Comma {
                // GNU C: `, ## __VA_ARGS__` drops the comma when there are no such arguments.
                if tokens.len() == start {
                    tokens.pop();
                }
            } else if tokens.len() > start {
                let pasted = self.paste(tokens[start - 1], tokens[start])?;
                tokens.splice(start - 1..=start, pasted);
            }
        }
        Ok(tokens)
    }

    /// Two tokens that make no single one stay apart, since C has operators that Promela lacks.
    fn paste(&mut self, left: Token, right: Token) -> Fallible<Vec<Token>> {
        let text = [self.spelling(&left), self.spelling(&right)].concat();
        self.charge(text.len(), left.span)?;
        Ok(match lex(&text, 0, &mut self.output.symbols).as_deref() {
            Ok([one, _end]) => vec![Token { kind: one.kind, symbol: one.symbol, painted: false, ..left }],
            _ => vec![left, right],
        })
    }

    fn stringify(&mut self, argument: &[Token], span: Span) -> Fallible<Token> {
        let mut text = String::from('"');
        for (index, token) in argument.iter().enumerate() {
            self.charge(self.spelling(token).len(), span)?;
            if index > 0 && token.spaced {
                text.push(' ');
            }
            if matches!(token.kind, Kind::String | Kind::Character | Kind::OpenQuote) {
                let escaped = string_literal(self.spelling(token));
                text.push_str(&escaped[1..escaped.len() - 1]);
            } else {
                text.push_str(self.spelling(token));
            }
        }
        text.push('"');
        Ok(self.make(Kind::String, &text, span))
    }

    fn built_in(&mut self, built_in: BuiltIn, span: Span) -> Fallible<Token> {
        let position = self.output.sources.position(span);
        self.charge(position.file.len() / limits::BYTES_PER_TOKEN, span)?;
        Ok(match built_in {
            BuiltIn::Line => self.make(Kind::Number, &position.line.to_string(), span),
            BuiltIn::File => self.make(Kind::String, &string_literal(&position.file), span),
            BuiltIn::Counter => {
                self.counter += 1;
                self.make(Kind::Number, &(self.counter - 1).to_string(), span)
            }
        })
    }

    pub(super) fn make(&mut self, kind: Kind, spelling: &str, span: Span) -> Token {
        Token::new(kind, self.output.symbols.intern(kind, spelling), span)
    }

    /// `tokens` as text, with one space for each gap.
    pub(super) fn spell_out(&mut self, tokens: &[Token], span: Span) -> Fallible<String> {
        self.charge(tokens.iter().map(|token| self.output.symbols.weight(token)).sum(), span)?;
        let pieces =
            tokens.iter().flat_map(|token| [if token.spaced { " " } else { "" }, self.spelling(token)]);
        Ok(pieces.skip(1).collect())
    }
}
