//! Writes out the model: each process instance's variables, and a transition for each statement.

mod channel_operations;
mod channels;
mod expressions;
mod instances;
mod monitor;
mod properties;
mod references;
mod spawn;
mod statements;
mod variables;

use std::collections::BTreeSet;

use heddle_model::{
    Expr, Fault, FaultId, FaultKind, Model, Note, NoteId, ProcessId, Site, SiteId, Statement, VariableId,
};
use rustc_hash::FxHashMap;

use crate::Fallible;
use crate::census::{Census, Guess};
use crate::outline::Outline;
use crate::outline::scope::Moment;
use crate::syntax::{Diagnostic, Report, Sources, Span, limits};
use channels::Channels;
use instances::Instance;
use monitor::Monitor;
use spawn::Spawner;

pub struct Lowered {
    pub model: Model,
    /// For each process, its template and its place among that template's instances.
    pub instances: Vec<(usize, usize)>,
    /// What each fault of kind `Outgrown` refutes.
    pub guesses: FxHashMap<FaultId, Guess>,
    /// For each template, how many `run`s name it.
    pub runs: Vec<usize>,
    /// Jumps whose labels remote references name, by template and element.
    pub named_jumps: BTreeSet<(usize, usize)>,
    /// For each site.
    pub spans: Vec<Span>,
}

struct Lowerer<'a> {
    outline: &'a Outline,
    census: &'a Census,
    sources: &'a Sources,
    report: &'a mut Report,
    output: Lowered,
    /// For each global, the variable of each leaf.
    globals: Vec<Vec<VariableId>>,
    /// In the order of the model's processes.
    instances: Vec<Instance<'a>>,
    channels: Channels,
    monitor: Option<Monitor>,
    /// By template.
    spawners: FxHashMap<usize, Spawner>,
    here: Here,
    /// `_nr_pr`.
    population: VariableId,
    /// `_last`, once something mentions it.
    last_mover: Option<VariableId>,
    /// Whether priorities are in use. Finding that they are means starting again.
    has_priorities: bool,
    /// Where priorities or `enabled` were first used.
    asks_enabled: Option<Span>,
    sites: FxHashMap<(Span, String), SiteId>,
    faults: FxHashMap<Fault, FaultId>,
    /// Transitions and births so far.
    size: usize,
}

/// What the expression that is being lowered belongs to.
#[derive(Clone, Copy)]
struct Here {
    process: Option<ProcessId>,
    moment: Moment,
    site: SiteId,
    may_spawn: bool,
    names_global: bool,
}

/// Gives nothing if there are errors, which go to the report.
pub fn lower(outline: &Outline, census: &Census, sources: &Sources, report: &mut Report) -> Option<Lowered> {
    let mut has_priorities = outline.templates.iter().any(|template| template.priority.is_some());
    loop {
        let mut lowerer = Lowerer::new(outline, census, sources, report, has_priorities);
        lowerer.everything().unwrap_or_else(|error| lowerer.report.add(error));
        if std::mem::replace(&mut has_priorities, lowerer.has_priorities) == lowerer.has_priorities {
            return (!lowerer.report.has_errors()).then_some(lowerer.output);
        }
    }
}

impl<'a> Lowerer<'a> {
    fn new(
        outline: &'a Outline,
        census: &'a Census,
        sources: &'a Sources,
        report: &'a mut Report,
        has_priorities: bool,
    ) -> Self {
        let output = Lowered {
            model: Model::default(),
            instances: Vec::new(),
            guesses: FxHashMap::default(),
            runs: vec![0; outline.templates.len()],
            named_jumps: BTreeSet::new(),
            spans: Vec::new(),
        };
        Self {
            outline,
            census,
            sources,
            report,
            output,
            globals: Vec::new(),
            instances: Vec::new(),
            channels: Channels::default(),
            monitor: None,
            spawners: FxHashMap::default(),
            here: Here {
                process: None,
                moment: Moment::MAX - 1,
                site: SiteId(0),
                may_spawn: false,
                names_global: false,
            },
            population: VariableId(0),
            last_mover: None,
            has_priorities,
            asks_enabled: None,
            sites: FxHashMap::default(),
            faults: FxHashMap::default(),
            size: 0,
        }
    }

    fn everything(&mut self) -> Fallible {
        self.list_instances()?;
        self.create_channels()?;
        self.bind_globals();
        let processes = || (0..self.instances.len() as u32).map(ProcessId);
        let (first, second) = (processes(), processes());
        first.for_each(|process| self.bind_locals(process));
        self.prepare_monitor()?;
        self.start_active_processes()?;
        for process in second {
            self.process(process)?;
        }
        self.properties();
        self.record_last_mover();
        match self.asks_enabled {
            Some(span) if self.channels.has_rendezvous() => Err(Diagnostic::error(
                span,
                "priorities and `enabled` have no meaning in a model with a rendezvous channel",
            )),
            _ => Ok(()),
        }
    }

    fn model(&mut self) -> &mut Model {
        &mut self.output.model
    }

    /// Lowering goes on after an error, to find the others.
    fn recover<T: Default>(&mut self, result: Fallible<T>) -> T {
        result.unwrap_or_else(|error| {
            self.report.add(error);
            T::default()
        })
    }

    fn grow(&mut self, amount: usize) -> Fallible {
        self.size += amount;
        if self.size <= limits::TRANSITIONS {
            return Ok(());
        }
        let message =
            format!("too many transitions in all processes together: the limit is {}", limits::TRANSITIONS);
        Err(Diagnostic::error(self.span(), message))
    }

    fn site(&mut self, span: Span, text: &str) -> SiteId {
        *self.sites.entry((span, text.to_owned())).or_insert_with(|| {
            let position = self.sources.position(span);
            self.output.spans.push(span);
            let site = Site {
                file: position.file.into(),
                line: position.line,
                column: position.column,
                text: text.to_owned(),
            };
            SiteId::push(&mut self.output.model.sites, site)
        })
    }

    fn span(&self) -> Span {
        self.output.spans[self.here.site.index()]
    }

    fn move_to(&mut self, process: Option<ProcessId>, moment: Moment, span: Span, text: &str) {
        self.here =
            Here { process, moment, site: self.site(span, text), may_spawn: false, names_global: false };
    }

    fn fault(&mut self, kind: FaultKind, message: impl Into<String>) -> FaultId {
        let fault = Fault { kind, site: self.here.site, message: message.into() };
        *self
            .faults
            .entry(fault)
            .or_insert_with_key(|fault| FaultId::push(&mut self.output.model.faults, fault.clone()))
    }

    /// A run-time error.
    fn abort(&mut self, message: impl Into<String>, value: Expr) -> Vec<Statement> {
        vec![Statement::Abort(self.fault(FaultKind::Runtime, message), value)]
    }

    fn note(&mut self, note: Note, values: Vec<Expr>) -> Statement {
        Statement::Note(NoteId::push(&mut self.model().notes, note), values)
    }

    /// Evaluates a value once, among `statements`, and gives a cheap way to read it again.
    fn hold(&mut self, value: Expr, statements: &mut Vec<Statement>) -> Expr {
        if matches!(value, Expr::Constant(_) | Expr::Temporary(_)) {
            return value;
        }
        let temporary = self.model().temporary();
        statements.push(Statement::Let(temporary, value));
        Expr::Temporary(temporary)
    }
}
