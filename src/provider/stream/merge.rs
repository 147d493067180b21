//! The ways in which an event's fields join those that came before. None of them panics on a value of the wrong type.

use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

/// The fields of `value` that are not `null`, if it is an object.
pub(super) fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(|(key, value)| (&**key, value))
}

/// The field `key` of `object`, which is added as `null` if it is missing.
pub(super) fn field<'a>(object: &'a mut Object, key: &str) -> &'a mut Value {
    object.entry(key).or_insert(Value::Null)
}

/// Sets each field of `object` for which `newer` has a value.
pub(super) fn overwrite(object: &mut Object, newer: &Value) {
    object.extend(fields(newer).map(|(key, value)| (key.to_owned(), value.clone())));
}

/// Appends a string to a string, or a list to a list. Anything else but `null` replaces `whole`.
pub(super) fn append(whole: &mut Value, part: &Value) {
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => whole.push_str(part),
        (Value::Array(whole), Value::Array(part)) => whole.extend_from_slice(part),
        (_, Value::Null) => {}
        (whole, part) => *whole = part.clone(),
    }
}
