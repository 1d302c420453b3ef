//! Compares a message's `data` with what an offer asks of it.

use serde_json::Value;

/// Whether `data` has everything that `wanted` has.
pub fn holds(data: &Value, wanted: &Value) -> bool {
    match (data, wanted) {
        (_, Value::Null) => true,
        (_, Value::Array(wanted)) => {
            wanted.iter().enumerate().all(|(index, wanted)| holds(&data[index], wanted))
        }
        (_, Value::Object(wanted)) => wanted.iter().all(|(key, wanted)| holds(&data[key], wanted)),
        (Value::Number(number), Value::Number(wanted)) if number.is_f64() || wanted.is_f64() => {
            number.as_f64() == wanted.as_f64()
        }
        _ => data == wanted,
    }
}

/// Which values `wanted` compares: it has `true` for each.
pub fn outline(wanted: &Value) -> Value {
    map_within(wanted, wanted, &|_| true.into())
}

/// The parts of `data` at which `outline` has a value, with `4.0` as `4`. So data picked by an
/// offer's outline equals the offer's own pick exactly if it [`holds`] that.
pub fn pick(data: &Value, outline: &Value) -> Value {
    map_within(data, outline, &|value| match value.as_f64() {
        Some(number) if value.is_f64() && number as i64 as f64 == number => (number as i64).into(),
        _ => value.clone(),
    })
}

fn map_within(data: &Value, outline: &Value, leaf: &dyn Fn(&Value) -> Value) -> Value {
    match outline {
        Value::Null => Value::Null,
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| map_within(&data[index], item, leaf)).collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), map_within(&data[key], field, leaf))).collect()
        }
        _ => leaf(data),
    }
}
