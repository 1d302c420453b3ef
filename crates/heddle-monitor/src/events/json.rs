//! Takes one value out of JSON text that is known to be well formed, without building the rest.

use std::borrow::Cow;

use heddle_logic::condition::{Step, Value};

/// The value at the end of `path`, if there is one.
pub fn value_at<'a>(json: &'a str, path: &[Step]) -> Option<Value<'a>> {
    let mut rest = json.trim_ascii_start();
    for step in path {
        rest = match step {
            Step::Field(name) => member(rest.strip_prefix('{')?, name)?,
            Step::Index(index) => {
                (0..*index).try_fold(rest.strip_prefix('[')?, |rest, _| after_item(rest))?
            }
        }
        .trim_ascii_start();
    }
    let text = &rest[..length(rest)];
    Some(match text.as_bytes().first()? {
        b'"' => Value::text(unquoted(text)),
        b'n' => return None,
        b't' | b'f' => Value::Truth(text == "true"),
        b'[' | b'{' => Value::Text(canonical(text)),
        _ => match text.parse::<u64>() {
            Ok(small) => Value::Integer(small.into()),
            // A float would round an id of more than 38 digits.
            Err(_) if text.bytes().all(|byte| byte.is_ascii_digit()) => Value::text(text),
            Err(_) => Value::number(text).unwrap_or(Value::Text(text.into())),
        },
    })
}

fn member<'a>(mut members: &'a str, name: &str) -> Option<&'a str> {
    loop {
        let rest = members.trim_ascii_start();
        let (key, rest) = rest.split_at(length(rest));
        let value = rest.trim_ascii_start().strip_prefix(':')?;
        if unquoted(key) == name {
            return Some(value);
        }
        members = after_item(value)?;
    }
}

fn after_item(items: &str) -> Option<&str> {
    let item = items.trim_ascii_start();
    item[length(item)..].trim_ascii_start().strip_prefix(',')
}

/// That of the value that starts `text`, or 0 before a closing bracket.
fn length(text: &str) -> usize {
    let (mut depth, mut is_quoted) = (0, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' if is_quoted && depth == 0 => return index + 1,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' | b',' | ..=b' ' if depth == 0 => return index,
            b']' | b'}' if depth == 1 => return index + 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

fn unquoted(quoted: &str) -> Cow<'_, str> {
    let inside = &quoted[1..quoted.len() - 1];
    let unescaped = inside.bytes().any(|byte| byte == b'\\').then(|| serde_json::from_str(quoted).ok());
    unescaped.flatten().map_or(Cow::Borrowed(inside), Cow::Owned)
}

/// Without white space and with fields in order, so that equal values have equal texts.
fn canonical(json: &str) -> Cow<'_, str> {
    serde_json::from_str(json).map_or(Cow::Borrowed(json), |mut value: serde_json::Value| {
        value.sort_all_objects();
        value.to_string().into()
    })
}
