//! The syntax tree. Macros and inlines are already expanded; names are not yet resolved.

use super::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A top-level item. A file is a list of these, in textual order.
#[derive(Clone, Debug)]
pub enum Item {
    Variables(Vec<Declaration>),
    Mtype {
        set: Option<Name>,
        names: Vec<Name>,
    },
    Typedef {
        name: Name,
        fields: Vec<Declaration>,
    },
    Proctype(Box<Proctype>),
    Never {
        name: Option<Name>,
        body: Body,
        span: Span,
    },
    Ltl {
        name: Option<Name>,
        formula: Expression,
        text: String,
        span: Span,
    },
    /// A `trace` block, or with `negated` a `notrace` block.
    Trace {
        negated: bool,
        body: Body,
        span: Span,
    },
}

/// A `proctype`, a `D_proctype`, or `init` (named "init", with one active instance).
#[derive(Clone, Debug)]
pub struct Proctype {
    pub name: Name,
    /// The number of instances at the start; a plain `active` is the number 1.
    pub active: Option<Expression>,
    pub deterministic: bool,
    pub parameters: Vec<Declaration>,
    pub priority: Option<Expression>,
    pub provided: Option<Expression>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub statements: Vec<Statement>,
    pub closing_brace: Span,
}

/// One declared variable: `byte a, b` gives two.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Name,
    pub ty: Type,
    pub hidden: bool,
    pub length: Option<Expression>,
    /// The `3` of `unsigned u : 3`.
    pub width: Option<Expression>,
    pub initialiser: Option<Initialiser>,
    /// The declaration as a statement would show it, such as `byte b = 2`.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Type {
    Bit,
    Bool,
    /// `byte` and `pid`.
    Byte,
    Short,
    Int,
    Unsigned,
    Chan,
    Mtype(Option<Name>),
    Struct(Name),
}

#[derive(Clone, Debug)]
pub enum Initialiser {
    Value(Expression),
    List(Vec<Expression>),
    Channel { capacity: Expression, fields: Vec<Type> },
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub labels: Vec<Name>,
    pub kind: StatementKind,
    /// The whole of a simple statement; the opening keyword or brace of a compound one.
    pub span: Span,
    /// A simple statement on one line, as the user wrote it; the header of a `for` or `select`;
    /// otherwise the opening keyword.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Declare(Vec<Declaration>),
    /// `xr` or `xs`.
    Exclusive(Vec<Reference>),
    /// An expression as a statement. `skip`, and a label with nothing after it, are the number 1.
    Condition(Expression),
    /// Also `x++` and `x--` (as `x = x + 1`), and `return e` in an inline (to the caller's target).
    Assign(Reference, Expression),
    Assert(Expression),
    /// `format` has its escapes decoded.
    Printf {
        format: String,
        arguments: Vec<Expression>,
    },
    Printm(Expression),
    SetPriority {
        pid: Expression,
        priority: Expression,
    },
    /// `c!a(b)` is flattened to `c!a,b`.
    Send {
        channel: Reference,
        sorted: bool,
        arguments: Vec<Expression>,
    },
    /// `keep` is the `?<..>` form.
    Receive {
        receive: Receive,
        keep: bool,
    },
    Else,
    Break,
    Goto(Name),
    If(Vec<Vec<Statement>>),
    Do(Vec<Vec<Statement>>),
    /// Braces, or the body of an inline call.
    Block(Vec<Statement>),
    Atomic(Vec<Statement>),
    DStep(Vec<Statement>),
    /// Labels written before the whole statement are on `body`.
    Unless {
        body: Box<Statement>,
        escape: Box<Statement>,
    },
    ForRange {
        counter: Reference,
        from: Expression,
        to: Expression,
        body: Vec<Statement>,
    },
    ForIn {
        element: Reference,
        collection: Reference,
        body: Vec<Statement>,
    },
    /// `literal` is set when Spin reads the header as text: outside any inline, a bare name of
    /// letters and digits, and two bounds that are plain digits after preprocessing.
    Select {
        target: Reference,
        from: Expression,
        to: Expression,
        literal: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Receive {
    pub channel: Reference,
    /// The `??` form.
    pub random: bool,
    pub arguments: Vec<ReceiveArgument>,
}

#[derive(Clone, Debug)]
pub enum ReceiveArgument {
    /// A variable, `_`, or an mtype name: the parser does not tell them apart.
    Reference(Reference),
    /// A literal, or `eval(..)`.
    Match(Expression),
}

/// `a[i].b.c[j]`: never empty. Also mtype names, `_`, `_pid`, `_nr_pr`, `_last` and `_priority`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub path: Vec<Selector>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Selector {
    pub name: Name,
    pub index: Option<Expression>,
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: Box<ExpressionKind>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    /// Also characters, `true`, `false` and `skip`.
    Number(i32),
    Reference(Reference),
    Unary(UnaryOperator, Expression),
    Binary(BinaryOperator, Expression, Expression),
    Conditional(Expression, Expression, Expression),
    Run {
        proctype: Name,
        arguments: Vec<Expression>,
        priority: Option<Expression>,
    },
    Query(ChannelQuery, Reference),
    /// `c?[..]`.
    Poll(Receive),
    Timeout,
    NonProgress,
    Enabled(Expression),
    PcValue(Expression),
    GetPriority(Expression),
    RemoteLabel {
        proctype: Name,
        pid: Option<Expression>,
        label: Name,
    },
    RemoteVariable {
        proctype: Name,
        pid: Option<Expression>,
        variable: Reference,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelQuery {
    Length,
    Empty,
    NotEmpty,
    Full,
    NotFull,
}

/// `Always`, `Eventually` and `Next` occur in formulas only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Negate,
    Complement,
    Always,
    Eventually,
    Next,
}

/// `Implies` and those after it occur in formulas only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Implies,
    Equivalent,
    Until,
    WeakUntil,
    Release,
}

impl Reference {
    /// The name, if the reference is nothing more.
    pub fn bare(&self) -> Option<&str> {
        match &self.path[..] {
            [only] if only.index.is_none() => Some(&only.name.text),
            _ => None,
        }
    }
}
