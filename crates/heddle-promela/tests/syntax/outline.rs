//! A compact form of the tree, with every operator in parentheses and no spans.

use heddle_promela::syntax::ast::*;

fn joined<T>(parts: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    parts.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn optional(before: &str, value: &Option<Expression>, after: &str) -> String {
    value.as_ref().map_or(String::new(), |value| format!("{before}{}{after}", expression(value)))
}

fn name(name: &Option<Name>) -> &str {
    name.as_ref().map_or("_", |name| &name.text)
}

pub fn items(items: &[Item]) -> String {
    joined(items, "\n", |item| match item {
        Item::Variables(variables) => declarations(variables),
        Item::Mtype { set, names } => {
            format!("mtype {} {}", name(set), joined(names, ",", |name| name.text.clone()))
        }
        Item::Typedef { name, fields } => format!("typedef {} {{{}}}", name.text, declarations(fields)),
        Item::Proctype(proctype) => format!(
            "{}{}{}({}){}{} {{{}}}",
            optional("active[", &proctype.active, "] "),
            if proctype.deterministic { "D " } else { "" },
            proctype.name.text,
            declarations(&proctype.parameters),
            optional(" priority ", &proctype.priority, ""),
            optional(" provided ", &proctype.provided, ""),
            sequence(&proctype.body.statements)
        ),
        Item::Never { name: title, body, .. } => {
            format!("never {} {{{}}}", name(title), sequence(&body.statements))
        }
        Item::Ltl { name: title, formula, .. } => format!("ltl {} {}", name(title), expression(formula)),
        Item::Trace { negated, body, .. } => format!("trace {negated} {{{}}}", sequence(&body.statements)),
    })
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Mtype(set) => format!("mtype:{}", name(set)),
        Type::Struct(name) => name.text.clone(),
        basic => format!("{basic:?}"),
    }
}

fn declarations(declarations: &[Declaration]) -> String {
    joined(declarations, ", ", |variable| {
        let value = match &variable.initialiser {
            None => String::new(),
            Some(Initialiser::Value(value)) => format!("={}", expression(value)),
            Some(Initialiser::List(values)) => format!("={{{}}}", joined(values, ",", expression)),
            Some(Initialiser::Channel { capacity, fields }) => {
                format!("=[{}]{{{}}}", expression(capacity), joined(fields, ",", type_name))
            }
        };
        let hidden = if variable.hidden { "hidden " } else { "" };
        let size = optional("[", &variable.length, "]") + &optional(":", &variable.width, "");
        format!("{hidden}{} {}{size}{value}", type_name(&variable.ty), variable.name.text)
    })
}

pub fn sequence(statements: &[Statement]) -> String {
    joined(statements, "; ", statement)
}

fn statement(whole: &Statement) -> String {
    use StatementKind::*;
    let options = |options: &[Vec<Statement>]| joined(options, " | ", |option| sequence(option));
    let shown = match &whole.kind {
        Declare(variables) => declarations(variables),
        Exclusive(channels) => format!("exclusive {}", joined(channels, ",", reference)),
        Condition(test) => expression(test),
        Assign(target, value) => format!("{}={}", reference(target), expression(value)),
        Assert(test) => format!("assert {}", expression(test)),
        Printf { format, arguments } => format!("printf {format:?} {}", joined(arguments, ",", expression)),
        Printm(value) => format!("printm {}", expression(value)),
        SetPriority { pid, priority } => format!("priority {} {}", expression(pid), expression(priority)),
        Send { channel, sorted, arguments } => {
            let operator = if *sorted { "!!" } else { "!" };
            format!("{}{operator}{}", reference(channel), joined(arguments, ",", expression))
        }
        Receive { receive: fields, keep } => {
            format!("{}{}", if *keep { "copy " } else { "" }, receive(fields))
        }
        Else => "else".to_owned(),
        Break => "break".to_owned(),
        Goto(label) => format!("goto {}", label.text),
        If(choices) => format!("if{{{}}}", options(choices)),
        Do(choices) => format!("do{{{}}}", options(choices)),
        Block(body) => format!("{{{}}}", sequence(body)),
        Atomic(body) => format!("atomic{{{}}}", sequence(body)),
        DStep(body) => format!("d_step{{{}}}", sequence(body)),
        Unless { body, escape } => format!("({} unless {})", statement(body), statement(escape)),
        ForRange { counter, from, to, body } => {
            format!(
                "for {} {} {} {{{}}}",
                reference(counter),
                expression(from),
                expression(to),
                sequence(body)
            )
        }
        ForIn { element, collection, body } => {
            format!("for {} in {} {{{}}}", reference(element), reference(collection), sequence(body))
        }
        Select { target, from, to, literal } => {
            format!("select {} {} {} {literal}", reference(target), expression(from), expression(to))
        }
    };
    joined(&whole.labels, "", |label| format!("{}: ", label.text)) + &shown
}

fn receive(receive: &Receive) -> String {
    let arguments = joined(&receive.arguments, ",", |argument| match argument {
        ReceiveArgument::Reference(target) => reference(target),
        ReceiveArgument::Match(value) => format!("={}", expression(value)),
    });
    format!("{}{}{arguments}", reference(&receive.channel), if receive.random { "??" } else { "?" })
}

fn reference(reference: &Reference) -> String {
    joined(&reference.path, ".", |selector| selector.name.text.clone() + &optional("[", &selector.index, "]"))
}

pub fn expression(whole: &Expression) -> String {
    use ExpressionKind::*;
    match &*whole.kind {
        Number(value) => value.to_string(),
        Reference(variable) => reference(variable),
        Unary(operator, operand) => format!("({operator:?} {})", expression(operand)),
        Binary(operator, left, right) => format!("({} {operator:?} {})", expression(left), expression(right)),
        Conditional(test, yes, no) => {
            format!("({} ? {} : {})", expression(test), expression(yes), expression(no))
        }
        Run { proctype, arguments, priority } => {
            format!(
                "run {}({}){}",
                proctype.text,
                joined(arguments, ",", expression),
                optional("^", priority, "")
            )
        }
        Query(query, channel) => format!("{query:?}({})", reference(channel)),
        Poll(fields) => format!("[{}]", receive(fields)),
        Timeout => "timeout".to_owned(),
        NonProgress => "np_".to_owned(),
        Enabled(pid) => format!("enabled({})", expression(pid)),
        PcValue(pid) => format!("pc_value({})", expression(pid)),
        GetPriority(pid) => format!("get_priority({})", expression(pid)),
        RemoteLabel { proctype, pid, label } => {
            format!("{}{}@{}", proctype.text, optional("[", pid, "]"), label.text)
        }
        RemoteVariable { proctype, pid, variable } => {
            format!("<{}{}:{}>", proctype.text, optional("[", pid, "]"), reference(variable))
        }
    }
}
