//! Decides whether a read that now gives another result was changed by the run's own writes, or by someone else.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    entry::{Effect, Outcome},
    target::{Target, scalars},
};
use crate::{json::Json, tool::ToolError};

/// The finished writes of the earlier runs.
pub(super) struct OwnWrites {
    writes: Vec<Write>,
    /// For each value in the arguments of some write, the indices of those writes.
    by_value: HashMap<String, Vec<usize>>,
    /// For each way to mention something that was written or created, the `settled_at` of the last such write.
    mentions: HashMap<String, u32>,
}

struct Write {
    settled_at: u32,
    arguments: Value,
    target: Target,
    values: Vec<String>,
    result: Value,
}

/// One read, and the writes that came after it.
struct Comparison<'a> {
    own: &'a OwnWrites,
    read_number: u32,
    /// The later writes whose arguments hold every name in the read's.
    naming: Vec<&'a Write>,
    /// Whether one of those acts on the whole of what was read, and not on one record in it.
    is_rewritten: bool,
    /// Whether the read names nothing, as for a count or a balance, so that any write may have changed it.
    is_global: bool,
}

impl OwnWrites {
    pub(super) fn new(effects: &[Effect]) -> Self {
        let mut own = Self { writes: Vec::new(), by_value: HashMap::new(), mentions: HashMap::new() };
        for effect in effects.iter().filter(|effect| effect.is_write()) {
            let arguments = effect.call.parsed_arguments();
            let (target, values, result) = (Target::of(&arguments), scalars(&arguments), recorded(effect));
            let created = if result.is_object() { Target::of(&result).names } else { Vec::new() };
            for name in target.names.iter().chain(&created) {
                // A listing shows a file without its folder, and an SQL statement has the row's id among its words.
                let words = name.contains(' ').then(|| words(name)).into_iter().flatten();
                for mention in words.chain([name.as_str(), name.rsplit('/').next().unwrap_or(name)]) {
                    own.mentions.insert(mention.to_owned(), effect.settled_at);
                }
            }
            values.iter().for_each(|value| own.by_value.entry(value.clone()).or_default().push(own.writes.len()));
            own.writes.push(Write { settled_at: effect.settled_at, arguments, target, values, result });
        }
        own
    }

    /// Whether the writes after `read` explain why it now gives `fresh`.
    pub(super) fn explain(&self, read: &Effect, fresh: &Result<Json, ToolError>) -> bool {
        let target = Target::of_call(&read.call);
        let candidates = target.names.iter().map(|name| self.by_value.get(name).map_or(&[][..], Vec::as_slice));
        let candidates = candidates.min_by_key(|writes| writes.len()).unwrap_or_default();
        let is_naming = |write: &&Write| write.settled_at > read.number && target.is_named_by(&write.values);
        let naming: Vec<&Write> = candidates.iter().map(|&index| &self.writes[index]).filter(is_naming).collect();
        let is_rewritten = naming.iter().any(|write| write.target.is_named_by(&target.names));
        let comparison = Comparison {
            own: self,
            read_number: read.number,
            naming,
            is_rewritten,
            is_global: target.names.is_empty(),
        };
        match fresh {
            Ok(fresh) => {
                let (old, new) = (recorded(read), parse(fresh));
                old == new || (!comparison.has_foreign_content(&old, &new) && comparison.explains(&old, &new))
            }
            // It failed before too, or the run has removed what it read.
            Err(_) => read.outcome == Outcome::Failed || !comparison.naming.is_empty(),
        }
    }
}

impl Comparison<'_> {
    fn explains(&self, old: &Value, new: &Value) -> bool {
        match (old, new) {
            _ if old == new || self.is_rewritten => true,
            (Value::Array(old), Value::Array(new)) => {
                differing(old, new).all(|item| self.is_written(&Target::of(item).names))
            }
            (Value::Object(old_fields), Value::Object(new_fields)) => {
                if self.is_written(&Target::of(&plain_fields(old_fields)).names)
                    && !old_fields.values().any(Value::is_array)
                {
                    return true;
                }
                let keys = old_fields.keys().chain(new_fields.keys().filter(|key| !old_fields.contains_key(*key)));
                let changed = keys.filter(|key| old[key] != new[key] && !self.is_written([key]));
                let (lists, others): (Vec<_>, Vec<_>) =
                    changed.partition(|key| old[key].is_array() && new[key].is_array());
                // A total or a cursor changes along with the list beside it.
                let follows_list = |key: &String| !lists.is_empty() && !new[key].is_object();
                lists.iter().all(|key| self.explains(&old[key], &new[key]))
                    && others.iter().all(|key| follows_list(key) || self.explains(&old[key], &new[key]))
            }
            _ if !self.naming.is_empty() => true,
            (Value::String(old), Value::String(new)) => {
                let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
                let is_written = |line: &&str| {
                    self.is_written(line.split(|c: char| c.is_whitespace() || "\"',:;#()[]{}|".contains(c)))
                };
                differing(&old_lines, &new_lines).all(is_written) || self.was_set_to(new)
            }
            (Value::Number(old), Value::Number(new)) => {
                self.was_set_to(&new.to_string())
                    || new.as_f64().zip(old.as_f64()).is_some_and(|(new, old)| self.adds_up_to((new - old).abs()))
            }
            _ => false,
        }
    }

    /// Whether the run wrote the whole of a text or a value, which now holds words that the run never wrote.
    fn has_foreign_content(&self, old: &Value, new: &Value) -> bool {
        let sets_content = |write: &&Write| ["content", "value"].iter().any(|key| write.arguments.get(key).is_some());
        if new.is_object() || new.is_array() || !self.naming.last().is_some_and(sets_content) {
            return false;
        }
        let written = self.naming.iter().flat_map(|write| write.values.iter().cloned().chain(scalars(&write.result)));
        let texts: Vec<String> = written.chain(scalars(old)).collect();
        let known: HashSet<&str> = texts.iter().flat_map(|text| words(text)).collect();
        // A number in a longer text may be a line number, a size or a time that the tool adds.
        let counts = |word: &&str| !new.is_string() || !word.contains(|c: char| c.is_ascii_digit());
        scalars(new).iter().flat_map(|text| words(text)).filter(counts).any(|word| !known.contains(word))
    }

    /// Whether a later write acted on something by one of these names.
    fn is_written(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        names.into_iter().any(|name| self.own.mentions.get(name.as_ref()).is_some_and(|&at| at > self.read_number))
    }

    fn later_writes(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.own.writes.iter().filter(|write| write.settled_at > self.read_number)
    }

    fn was_set_to(&self, value: &str) -> bool {
        self.is_global && self.later_writes().any(|write| write.values.iter().any(|written| written == value))
    }

    /// Whether `change` is the number of later writes, as for a count, or the sum of one argument, as for a balance.
    fn adds_up_to(&self, change: f64) -> bool {
        let mut sums: HashMap<&str, f64> = HashMap::new();
        for (key, value) in self.later_writes().filter_map(|write| write.arguments.as_object()).flatten() {
            *sums.entry(key).or_default() += value.as_f64().unwrap_or(0.0);
        }
        self.is_global
            && sums
                .into_values()
                .chain([self.later_writes().count() as f64])
                .any(|sum| (sum.abs() - change).abs() < 1e-6)
    }
}

/// What the program got from a call, or null if it failed.
fn recorded(effect: &Effect) -> Value {
    if let Outcome::Finished(Ok(result)) = &effect.outcome { parse(result) } else { Value::Null }
}

/// Many servers send JSON as text, which is compared as JSON.
fn parse(result: &Json) -> Value {
    let value = result.parse().unwrap_or_else(|_| Value::from(result.as_str()));
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.unwrap_or(value)
}

/// An object without the objects and arrays inside it.
fn plain_fields(fields: &serde_json::Map<String, Value>) -> Value {
    let is_plain = |(_, value): &(&String, &Value)| !value.is_object() && !value.is_array();
    fields.iter().filter(is_plain).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The items that one list has more often than the other.
fn differing<'a, T: Eq + std::hash::Hash>(old: &'a [T], new: &'a [T]) -> impl Iterator<Item = &'a T> {
    let mut surplus: HashMap<&T, isize> = HashMap::new();
    old.iter().for_each(|item| *surplus.entry(item).or_default() += 1);
    new.iter().for_each(|item| *surplus.entry(item).or_default() -= 1);
    surplus.into_iter().filter(|(_, count)| *count != 0).map(|(item, _)| item)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
