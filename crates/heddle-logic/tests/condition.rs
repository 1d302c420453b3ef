use heddle_logic::condition::{
    Condition, Domain, Error, Example, Form, Parser, Scope, Syntax, Value, Wanted,
};

/// Every name is a variable.
struct Names;

impl Scope for Names {
    type Variable = String;

    fn resolve(&mut self, syntax: &Syntax, _: Wanted) -> Result<Condition<String>, Error> {
        match &syntax.form {
            Form::Path(name, _) => Ok(Condition::Variable(name.clone())),
            _ => Err(Error::new(syntax.span.clone(), "no name")),
        }
    }
}

fn lower(text: &str) -> Result<Condition<String>, Error> {
    let mut parser = Parser::new(text)?;
    let syntax = parser.condition()?;
    if !parser.is_at_end() {
        return Err(parser.expected("the end"));
    }
    Condition::lower(&syntax, Wanted::Truth, &mut Names)
}

#[test]
fn operators_bind_and_compute_as_documented() {
    let value = |name: &str| match name {
        "four" => Value::Integer(4),
        "digits" => Value::text("4"),
        "half" => Value::text("0.50"),
        "word" => Value::text("took 12 s"),
        "big" => Value::Integer(u64::MAX.into()),
        "yes" => Value::Truth(true),
        _ => Value::Null,
    };
    let truths = [
        "four + 2 * 3 == 10",
        "four - 1 - 1 == 2 && -four < 0",
        "four / 3 == 1 and four % 3 = 1 and four / 2.5 == 1.6",
        "digits == four && four == 4.0 && four == '4' && four != '04'",
        "0 < half < 1",
        "big != 18446744073709551614 && big + 1 > big",
        "four / 0 == null && absent == null && !(absent < 1) && !(absent >= 1)",
        "!four == 5",
        "yes || absent && absent",
        "absent -> absent",
        "(yes <-> four > 1) && (absent <-> word)",
        "four in [1, 2 + 2] && not four in [1, 2]",
        r#"word matches "^took \d+ s$" && word contains 12 && word > "a""#,
        "four == 4 // comment\n# comment\n && yes",
    ];
    for text in truths {
        assert!(lower(text).unwrap().holds(|name| value(name)), "{text}");
        assert!(!lower(&format!("!({text})")).unwrap().holds(|name| value(name)), "{text}");
    }
}

#[test]
fn faults_have_their_place() {
    let faults = [
        ("a && ", 4, "found the end"),
        ("a & b", 2, "`&&`"),
        ("a == \"b", 5, "not closed"),
        ("a -> b -> c", 7, "parentheses"),
        ("a + 1", 0, "a number"),
        ("1 == 2", 0, "constants"),
        ("a matches '('", 10, "regular expression"),
        ("a == 1e999", 5, "too large"),
        ("a[b]", 2, "place in a list"),
    ];
    for (text, start, words) in faults {
        let error = lower(text).unwrap_err();
        assert!(error.span.start == start && error.message.contains(words), "{text}: {error:?}");
    }
    for unit in ["(", "!", "-", "a + ", "f("] {
        assert!(lower(&(unit.repeat(100_000) + "a")).unwrap_err().message.contains("64 deep"), "{unit}");
    }
    assert!(lower(&("a || ".repeat(100_000) + "a")).is_ok());
}

#[test]
fn an_example_satisfies_and_impossible_means_impossible() {
    let example = |text: &str, domain| match lower(text).unwrap().example(|_| domain) {
        Example::Found(values) => {
            let value = |name: &String| values.iter().find(|each| each.0 == name).map(|each| each.1.clone());
            assert!(lower(text).unwrap().holds(|name| value(name).unwrap_or_default()), "{text}");
            Some(true)
        }
        Example::Impossible => Some(false),
        Example::Unknown => None,
    };
    assert_eq!(example("7 < a < 8", Domain::Anything), Some(true));
    assert_eq!(example("7 < a < 8", Domain::Count), Some(false));
    assert_eq!(example("a < 0", Domain::Count), Some(false));
    assert_eq!(example("a == 'x' && a in ['y', 'z']", Domain::Anything), Some(false));
    assert_eq!(example("a - b > 10 && b > 0", Domain::Count), None);
    assert_eq!(example("a - b > 10", Domain::Count), Some(true));
    assert_eq!(example("a matches 'x+y'", Domain::Anything), None);
}
