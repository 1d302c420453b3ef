//! All that can be known of a model before its processes are counted: types, variables and flow.

mod body;
pub mod elements;
pub mod flow;
pub mod scope;
mod sugar;
pub mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::ast::{Body, Declaration, Expression, ExpressionKind, Item, Name, Proctype};
use crate::syntax::{Diagnostic, Report, Span, limits};
use crate::{Fallible, fail};
use elements::{Elements, Kind};
use flow::Flow;
use scope::{Origin, Scope};
use types::{Types, redeclared, too_large};

pub struct Outline {
    pub types: Types,
    pub globals: Scope,
    /// Proctypes and claims, in textual order.
    pub templates: Vec<Template>,
    pub proctypes: FxHashMap<String, usize>,
    /// The `trace` or `notrace` block.
    pub monitor: Option<Template>,
    pub properties: Vec<Stated>,
}

/// A body, from which processes are made.
pub struct Template {
    pub name: Name,
    pub role: Role,
    pub active: usize,
    pub priority: Option<Expression>,
    pub provided: Option<Expression>,
    pub locals: Scope,
    pub elements: Elements,
    pub flow: Flow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Process,
    /// A `D_proctype`.
    Deterministic,
    Claim,
    Trace,
    NoTrace,
}

pub struct Stated {
    pub name: Name,
    pub text: String,
    pub kind: StatedKind,
}

pub enum StatedKind {
    Formula(Expression),
    /// The claim's template.
    Claim(usize),
    Reachable(Expression),
    AlwaysReachable(Expression),
}

impl Template {
    pub fn can_end(&self) -> bool {
        self.flow.points.iter().any(|point| matches!(self.elements.all[point.element].kind, Kind::End))
    }

    /// Makes a jump that a remote reference names into a step.
    pub fn pin(&mut self, jump: usize) -> Fallible {
        self.elements.pin(jump);
        self.flow = Flow::new(&self.elements)?;
        Ok(())
    }
}

impl Outline {
    pub fn new(items: Vec<Item>, report: &mut Report) -> Self {
        let mut outline = Self {
            types: Types::new(&items, report),
            globals: Scope::default(),
            templates: Vec::new(),
            proctypes: FxHashMap::default(),
            monitor: None,
            properties: Vec::new(),
        };
        let (mut formulas, mut claims) = (0.., 0..);
        let unnamed = |prefix: &str, number: Option<u32>, span| Name {
            text: format!("{prefix}_{}", number.unwrap_or(0)),
            span,
        };
        for item in items {
            let result = match item {
                Item::Mtype { names, .. } => {
                    outline.types.reach(names);
                    Ok(())
                }
                Item::Typedef { name, fields } => {
                    outline.types.define(&name, fields, &outline.globals, report)
                }
                Item::Variables(declarations) => {
                    declarations.into_iter().try_for_each(|each| outline.global(each, report))
                }
                Item::Proctype(proctype) => outline.proctype(*proctype, report),
                Item::Never { name, body, span } => {
                    let name = name.unwrap_or_else(|| unnamed("never", claims.next(), span));
                    outline.template(name.clone(), Role::Claim, Vec::new(), body, report).map(|template| {
                        let kind = StatedKind::Claim(outline.templates.len());
                        outline.properties.push(Stated { name, text: "never".to_owned(), kind });
                        outline.templates.push(template);
                    })
                }
                Item::Ltl { name, formula, text, span } => {
                    let name = name.unwrap_or_else(|| unnamed("ltl", formulas.next(), span));
                    outline.properties.push(Stated { name, text, kind: StatedKind::Formula(formula) });
                    Ok(())
                }
                Item::Trace { negated, body, span } => outline.trace(negated, body, span, report),
            };
            result.unwrap_or_else(|error| report.add(error));
        }
        let mut names = FxHashSet::default();
        for repeated in outline.properties.iter().filter(|stated| !names.insert(&stated.name.text)) {
            report.add(redeclared(&repeated.name));
        }
        outline.check_size().unwrap_or_else(|error| report.add(error));
        outline
    }

    fn global(&mut self, declaration: Declaration, report: &mut Report) -> Fallible {
        let symbol = self.types.symbol(declaration, |name| self.globals.symbol(name), report)?;
        if self.globals.find_first(&symbol.name.text).is_some()
            || self.types.mtype(&symbol.name.text).is_some()
        {
            return Err(redeclared(&symbol.name));
        }
        self.globals.add(symbol, Origin::Opening, self.globals.variables.len() as u32 + 1);
        Ok(())
    }

    fn template(
        &mut self,
        name: Name,
        role: Role,
        parameters: Vec<Declaration>,
        body: Body,
        report: &mut Report,
    ) -> Fallible<Template> {
        let builder = body::Builder::new(&self.types, &self.globals, report, role == Role::Claim);
        let (locals, elements, assigned) = builder.build(parameters, body);
        assigned.iter().for_each(|target| self.globals.note_assignment(target));
        let flow = Flow::new(&elements)?;
        Ok(Template { name, role, active: 0, priority: None, provided: None, locals, elements, flow })
    }

    fn proctype(&mut self, proctype: Proctype, report: &mut Report) -> Fallible {
        let Proctype { name, active, deterministic, parameters, priority, provided, body } = proctype;
        let active = active.map_or(Ok(0), |active| self.instances(&active))? as usize;
        let role = if deterministic { Role::Deterministic } else { Role::Process };
        let template = self.template(name, role, parameters, body, report)?;
        // Nothing can refer to an `init`, so there may be several.
        let name = &template.name.text;
        if name != "init" && self.proctypes.insert(name.clone(), self.templates.len()).is_some() {
            return Err(redeclared(&template.name));
        }
        self.templates.push(Template { active, priority, provided, ..template });
        Ok(())
    }

    /// Spin takes a lone variable for the value that it is declared with.
    fn instances(&self, active: &Expression) -> Fallible<u32> {
        let variable = match &*active.kind {
            ExpressionKind::Reference(reference) => {
                reference.bare().and_then(|name| self.globals.symbol(name))
            }
            _ => None,
        };
        let value = variable.and_then(|variable| variable.values.first());
        self.types.count(value.unwrap_or(active), 0, "the number of instances")
    }

    fn trace(&mut self, negated: bool, body: Body, span: Span, report: &mut Report) -> Fallible {
        if self.monitor.is_some() {
            return fail(span, "a model can have only one `trace` or `notrace` block");
        }
        let (text, role) = if negated { ("notrace", Role::NoTrace) } else { ("trace", Role::Trace) };
        self.monitor =
            Some(self.template(Name { text: text.to_owned(), span }, role, Vec::new(), body, report)?);
        Ok(())
    }

    /// Refuses what is too large even with one instance of each proctype, before any is laid out.
    fn check_size(&self) -> Fallible {
        let scopes = self.templates.iter().map(|template| &template.locals).chain([&self.globals]);
        let mut leaves = 0;
        for declared in scopes.flat_map(|scope| &scope.variables) {
            leaves += declared.symbol.shape.leaves();
            if leaves > limits::VARIABLES {
                return Err(too_large(&declared.symbol.name, "variables in a model", limits::VARIABLES));
            }
        }
        let mut active = 0;
        for template in &self.templates {
            active += template.active;
            if active > limits::PROCESSES {
                return fail(
                    template.name.span,
                    format!("too many processes: the limit is {}", limits::PROCESSES),
                );
            }
        }
        if active == 0 {
            return Err(Diagnostic::error(None, "the model starts no process")
                .with_help("add `init`, or make a proctype `active`"));
        }
        Ok(())
    }
}
