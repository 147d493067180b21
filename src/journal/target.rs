//! Guesses from a call's arguments what it acts on: a file, a row, an account.
//!
//! Tools do not declare this, so the guess goes by the names of the arguments.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::entry::CallEntry;

/// A key that ends in one of these words, such as `file_path`, identifies a target by itself.
const LOCATORS: &[&str] = &[
    "path",
    "file",
    "filename",
    "filepath",
    "dir",
    "directory",
    "folder",
    "url",
    "uri",
    "key",
    "source",
    "destination",
];
/// A key that ends in one of these words, such as `repo`, identifies a target, perhaps only together with other keys.
const IDENTIFIERS: &[&str] = &[
    "id", "uuid", "name", "number", "slug", "sku", "email", "account", "user", "customer", "order", "owner", "repo",
    "table", "channel", "target", "ref", "selector", "to",
];

/// The values in a call's arguments or result that identify a file, a row or the like.
#[derive(Default)]
pub(super) struct Target {
    tool: String,
    /// The values under identifying keys or, if there are no such keys, the first value.
    pub(super) names: Vec<String>,
    /// The entries of `names` that identify the target by themselves, such as a path or a URL.
    locators: Vec<String>,
}

impl Target {
    pub(super) fn of_call(call: &CallEntry) -> Self {
        Self { tool: call.tool.clone(), ..Self::of(&call.parsed_arguments()) }
    }

    pub(super) fn of(value: &Value) -> Self {
        let (mut target, mut first) = (Self::default(), None);
        visit_scalars(value, "", &mut |key, text| {
            let is_locator = ends_with_one_of(key, LOCATORS) || key == "id";
            if is_locator {
                target.locators.push(text.clone());
            }
            if is_locator || ends_with_one_of(key, IDENTIFIERS) {
                target.names.push(text);
            } else {
                first.get_or_insert(text);
            }
        });
        if target.names.is_empty() {
            target.names.extend(first);
        }
        target
    }

    /// Whether two calls may act on the same thing, so that their order matters.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        if self.names.is_empty() || other.names.is_empty() {
            return self.tool == other.tool;
        }
        let covers = |a: &Self, b: &Self| {
            a.is_named_by(&b.names) || a.locators.iter().any(|place| b.names.iter().any(|name| is_within(name, place)))
        };
        covers(self, other) || covers(other, self)
    }

    /// Whether the target has names, and all of them are among `values`.
    pub(super) fn is_named_by(&self, values: &[String]) -> bool {
        !self.names.is_empty() && self.names.iter().all(|name| values.contains(name))
    }
}

/// A key that is equal for two tries of one call, even if each makes its own UUID, random number or timestamp.
pub(super) fn without_generated_values(call: &CallEntry) -> (String, String) {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|0\.[0-9]{10,}|[0-9]{13}|T[0-9:]{8}\.[0-9]{3}Z")
            .expect("the pattern is valid")
    });
    let (tool, arguments) = call.key();
    (tool, GENERATED.replace_all(&arguments, "").into_owned())
}

/// The values in an SQL statement and its parameters that identify the rows which it writes.
pub(super) fn rows_named_in(statement: &str, arguments: &Value) -> Vec<String> {
    let lower = statement.to_ascii_lowercase().replace(['\n', '\r', '\t'], " ");
    let parameters = arguments
        .as_object()
        .and_then(|fields| fields.values().find(|value| value.is_array()))
        .map(scalars)
        .unwrap_or_default();
    let Some(start) = lower.rfind(" where ").or_else(|| lower.find("values")) else { return Vec::new() };
    let (before, naming) = statement.split_at(start);
    // Parameters before the condition are the new values, and say nothing of which row is meant.
    let parameters = parameters.into_iter().skip(before.matches(['?', '$']).count());
    let literals = naming
        .split('\'')
        .enumerate()
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { words(part).collect() });
    literals.map(str::to_owned).chain(parameters).collect()
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether the last word of `key`, or its singular, is one of `words`.
pub(super) fn ends_with_one_of(key: &str, words: &[&str]) -> bool {
    let word = last_word(key);
    words.contains(&&*word) || word.strip_suffix('s').is_some_and(|word| words.contains(&word))
}

/// Every string and number in `value`, as text.
pub(super) fn scalars(value: &Value) -> Vec<String> {
    let mut scalars = Vec::new();
    visit_scalars(value, "", &mut |_, text| scalars.push(text));
    scalars
}

/// Calls `visit` with each string and number, and the key nearest to it.
fn visit_scalars(value: &Value, key: &str, visit: &mut impl FnMut(&str, String)) {
    match value {
        Value::String(text) if !text.is_empty() => visit(key, text.strip_prefix("./").unwrap_or(text).to_owned()),
        Value::Number(number) => visit(key, number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| visit_scalars(item, key, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| visit_scalars(value, key, visit)),
        _ => {}
    }
}

/// The last word of a key, in lower case: `id` for `order_id`, `orderId` and `orderID`.
fn last_word(key: &str) -> String {
    let starts_word =
        |pair: &[u8]| matches!(pair[0], b'_' | b'-') || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    key[key.as_bytes().windows(2).rposition(starts_word).map_or(0, |before| before + 1)..].to_ascii_lowercase()
}

/// Whether `path` is `place`, or lies in a folder of that name.
fn is_within(path: &str, place: &str) -> bool {
    path.strip_prefix(place.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
