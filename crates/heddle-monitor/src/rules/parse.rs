//! The statements of a file of rules. Each starts with a word or sign of its own, so line ends mean nothing.

use std::sync::Arc;

use heddle_logic::condition::{Condition, Error, Form, Parser, Span, Syntax, Value};

use super::names::{Names, reads_history};
use super::source::MOST_BYTES;
use super::{Atom, Claim, Pattern, PatternId, Place, Rule, RulesError, Source, Succession, Temporal};

const MOST_RULES: usize = 1_000;
/// The most patterns, and the most terms, of one rule. A letter of a formula has a bit for each atom.
const MOST_NAMED: usize = 64;
const DEEPEST_BLOCKS: usize = 8;
const FORMS: &str = "a rule is `a[E1; -> E2]`, `~[E1; -> E2]`, `p[E1; -> E2] when C`, `every X preceded by Y`, \
    `every X followed by Y`, `never X`, `never X concurrent with Y`, `invariant C` or `ltl F`";

pub(super) fn rules(sources: impl IntoIterator<Item = Source>) -> Result<Names, RulesError> {
    let mut names = Names::default();
    let mut bytes = 0;
    for source in sources.into_iter().map(Arc::new) {
        bytes += source.text().len();
        let mut read = || {
            if bytes > MOST_BYTES {
                return Err(Error::new(0..0, "the rules have more than 1 MB"));
            }
            let mut reader = Reader {
                parser: Parser::new(source.text())?,
                source: &source,
                names: &mut names,
                needed: None,
            };
            while !reader.parser.is_at_end() {
                reader.statement(&Setting::default(), 0)?;
            }
            Ok(())
        };
        read().map_err(|error| RulesError::new(&source, error))?;
    }
    Ok(names)
}

pub(super) fn pattern(source: Source, mut names: Names) -> Result<Pattern, RulesError> {
    let source = Arc::new(source);
    let mut read = || {
        let mut parser = Parser::new(source.text())?;
        let syntax = parser.condition()?;
        if !parser.is_at_end() {
            return Err(parser.expected("`&&`, `||` or the end"));
        }
        names.lower_pattern(&syntax)
    };
    read().map_err(|error| RulesError::new(&source, error))
}

/// What `among` and `per` say, after a rule or before a block of rules.
#[derive(Clone, Default)]
struct Setting {
    among: Vec<Syntax>,
    key: Vec<Syntax>,
}

struct Reader<'a> {
    parser: Parser<'a>,
    source: &'a Arc<Source>,
    names: &'a mut Names,
    /// What follows `by` in the rule that is being read.
    needed: Option<Span>,
}

impl Reader<'_> {
    fn statement(&mut self, outer: &Setting, depth: usize) -> Result<(), Error> {
        if self.parser.take(";") {
            return Ok(());
        }
        if self.parser.peek(1) == ":" {
            let (span, label) = (self.parser.span(), self.parser.name()?);
            if self.names.rules.rules.iter().any(|rule| rule.name.as_ref() == Some(&label)) {
                return Err(Error::new(span, format!("two rules are called `{label}`")));
            }
            self.parser.expect(":")?;
            return self.rule(Some(label), outer);
        }
        if self.parser.take("event") {
            let (span, name) = (self.parser.span(), self.parser.name()?);
            self.parser.expect("=")?;
            return self.names.define(name, span, &self.parser.condition()?);
        }
        if self.parser.take("rare") {
            self.event()?;
            while self.parser.take(",") {
                self.event()?;
            }
            self.names.rules.rare.extend(self.names.mentions.drain(..).map(|(pattern, _)| pattern));
            return Ok(());
        }
        if !self.parser.take("with") {
            return self.rule(None, outer);
        }
        if depth == DEEPEST_BLOCKS {
            return Err(Error::new(
                self.parser.span(),
                format!("blocks nest more than {DEEPEST_BLOCKS} deep"),
            ));
        }
        let setting = self.setting(outer)?;
        self.parser.expect("{")?;
        while !self.parser.take("}") {
            if self.parser.is_at_end() {
                return Err(self.parser.expected("`}`"));
            }
            self.statement(&setting, depth + 1)?;
        }
        Ok(())
    }

    fn setting(&mut self, outer: &Setting) -> Result<Setting, Error> {
        let mut setting = outer.clone();
        loop {
            let list = match self.parser.peek(0) {
                _ if self.parser.peek(1) == ":" => return Ok(setting),
                "among" if self.parser.take("among") => &mut setting.among,
                "per" if self.parser.take("per") => &mut setting.key,
                _ => return Ok(setting),
            };
            list.push(self.parser.condition()?);
            while self.parser.take(",") {
                if list.len() >= MOST_NAMED {
                    return Err(Error::new(
                        self.parser.span(),
                        format!("a list may have {MOST_NAMED} items"),
                    ));
                }
                list.push(self.parser.condition()?);
            }
        }
    }

    fn rule(&mut self, name: Option<String>, outer: &Setting) -> Result<(), Error> {
        let start = self.parser.span().start;
        if self.names.rules.rules.len() == MOST_RULES {
            return Err(Error::new(self.parser.span(), "there are more than 1,000 rules"));
        }
        let mut claim = self.claim()?;
        let setting = self.setting(outer)?;
        let span = self.parser.since(start);
        match &mut claim {
            Claim::Succession(Succession { set, is_causal: false, .. })
            | Claim::Temporal(Temporal { among: set, .. }) => {
                for event in &setting.among {
                    set.push(self.names.pattern(event)?);
                }
            }
            _ if setting.among.len() == outer.among.len() => {}
            _ => {
                let span = setting.among[outer.among.len()].span.clone();
                return Err(Error::new(span, "only `a`, `~`, `p` and `ltl` rules take `among`"));
            }
        }
        if self.names.mentions.len().max(self.names.terms.len()) > MOST_NAMED {
            return Err(Error::new(span, format!("this rule names more than {MOST_NAMED} events or values")));
        }
        let place = |span: Span| Place { source: self.source.clone(), span };
        let placed =
            |named: &mut Vec<(usize, Span)>| named.drain(..).map(|(id, span)| (id, place(span))).collect();
        let rule = Rule {
            name,
            place: place(span),
            key_names: setting.key.iter().map(|part| place(part.span.clone()).written()).collect(),
            needed: self.needed.take().map(place),
            key: setting.key.iter().map(|part| self.names.value(part)).collect::<Result<_, _>>()?,
            claim,
            mentions: placed(&mut self.names.mentions),
            terms: placed(&mut self.names.terms),
        };
        self.names.rules.rules.push(rule);
        Ok(())
    }

    fn claim(&mut self) -> Result<Claim, Error> {
        let word = self.parser.peek(0);
        let is_known = ["every", "never", "invariant", "ltl"].contains(&word)
            || (["a", "~", "p"].contains(&word) && self.parser.peek(1) == "[");
        if !is_known {
            return Err(self.parser.expected("a rule").with_help(FORMS));
        }
        self.parser.expect(word)?;
        match word {
            "every" => self.every(),
            "never" => self.never(),
            "invariant" => Ok(Claim::Invariant(self.names.state_test(&self.parser.condition()?)?)),
            "ltl" => self.temporal(),
            _ => self.succession(word),
        }
    }

    fn event(&mut self) -> Result<PatternId, Error> {
        self.names.pattern(&self.parser.condition()?)
    }

    fn succession(&mut self, form: &str) -> Result<Claim, Error> {
        self.parser.expect("[")?;
        let first = if self.parser.take("#") { None } else { Some(self.event()?) };
        self.parser.take(";");
        if !self.parser.take("->") {
            return Err(self.parser.expected("`; ->`"));
        }
        let second = if self.parser.take("$") { None } else { Some(self.event()?) };
        self.parser.expect("]")?;
        let valid = if form == "p" {
            self.parser.expect("when")?;
            self.names.test(&self.parser.condition()?)?
        } else {
            Condition::Constant(Value::Truth(form == "a"))
        };
        let set = first.into_iter().chain(second).collect();
        Ok(Claim::Succession(Succession { first, second, set, valid, is_causal: false }))
    }

    /// Among the two events, an X that no Y precedes can come first, and one that none follows can come last.
    fn every(&mut self) -> Result<Claim, Error> {
        let subject = self.event()?;
        self.parser.take("is");
        let (first, second) = if self.parser.take("preceded") {
            (None, Some(subject))
        } else if self.parser.take("followed") {
            (Some(subject), None)
        } else {
            return Err(self.parser.expected("`preceded by` or `followed by`"));
        };
        self.parser.expect("by")?;
        let start = self.parser.span().start;
        let (set, valid) = (vec![subject, self.event()?], Condition::Constant(Value::Truth(false)));
        self.needed = Some(self.parser.since(start));
        Ok(Claim::Succession(Succession { first, second, set, valid, is_causal: true }))
    }

    fn never(&mut self) -> Result<Claim, Error> {
        let subject = self.parser.condition()?;
        if reads_history(&subject) {
            return Ok(Claim::Invariant(!self.names.state_test(&subject)?));
        }
        let subject = self.names.pattern(&subject)?;
        if self.parser.peek(1) == ":" || !self.parser.take("concurrent") {
            return Ok(Claim::Never(subject));
        }
        self.parser.expect("with")?;
        Ok(Claim::NeverConcurrent(subject, self.event()?))
    }

    fn temporal(&mut self) -> Result<Claim, Error> {
        let syntax = self.parser.formula()?;
        let mut atoms = indexmap::IndexSet::new();
        let formula = syntax.to_formula(&mut |part, must_be_atom| {
            let atom = match reads_history(part) {
                true if must_be_atom => Atom::History(self.names.test(part)?),
                false if is_one_pattern(part) => Atom::Event(self.names.pattern(part)?),
                _ => return Ok(None),
            };
            match atoms.insert_full(atom).0 {
                MOST_NAMED => {
                    Err(Error::new(part.span.clone(), format!("a formula may have {MOST_NAMED} atoms")))
                }
                number => Ok(Some(number as u32)),
            }
        })?;
        let temporal = Temporal::new(&self.names.rules, formula, Vec::from_iter(atoms));
        temporal.map(Claim::Temporal).map_err(|error| Error::new(syntax.span, error.to_string()))
    }
}

/// A negation stays in the formula, since as a pattern it would match nearly every event.
fn is_one_pattern(syntax: &Syntax) -> bool {
    match syntax.form {
        Form::Constant(_)
        | Form::Path(..)
        | Form::Call(_)
        | Form::Binary(_)
        | Form::Matches
        | Form::OneOf => true,
        Form::All => syntax.operands.iter().all(is_one_pattern),
        _ => false,
    }
}
