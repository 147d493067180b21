//! Decides whether a read that now gives another result was changed by the run's own writes, or by someone else.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    entry::{Effect, Outcome},
    target::{Target, ends_with_one_of, rows_named_in, scalars, words},
};
use crate::{json::Json, tool::ToolError};

/// A key that ends in one of these words holds a quantity. The run's own writes must account exactly for its change.
const QUANTITIES: &[&str] = &["balance", "amount", "quantity", "qty", "stock", "available", "credit", "value"];

/// The finished writes of the earlier runs.
pub(super) struct OwnWrites {
    writes: Vec<Write>,
    /// For each value in the arguments of some write, the indices of those writes.
    by_value: HashMap<String, Vec<usize>>,
    /// Each name of something that was written or created, with the `settled_at` of the last write to it.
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
    /// The writes after the read whose arguments contain every name of the read's target.
    same_target: Vec<&'a Write>,
    /// Whether a write in `same_target` acts on the whole of what was read, and not on one record in it.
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
                // Record a path's last part too, because a directory listing shows files without their folder.
                let forms = [name.clone(), name.rsplit('/').next().unwrap_or(name).to_owned()];
                own.mentions.extend(
                    forms.into_iter().chain(rows_named_in(name, &arguments)).map(|form| (form, effect.settled_at)),
                );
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
        let has_same_target = |write: &&Write| write.settled_at > read.number && target.is_named_by(&write.values);
        let same_target: Vec<&Write> =
            candidates.iter().map(|&index| &self.writes[index]).filter(has_same_target).collect();
        let is_rewritten = same_target.iter().any(|write| write.target.is_named_by(&target.names));
        let comparison = Comparison {
            own: self,
            read_number: read.number,
            same_target,
            is_rewritten,
            is_global: target.names.is_empty(),
        };
        match fresh {
            Ok(fresh) => {
                let (old, new) = (recorded(read), parse(fresh));
                // An argument that does not name the target may be a limit or an offset, so the read may be partial.
                let is_whole = scalars(&read.call.parsed_arguments()).len() == target.names.len();
                old == new
                    || (!comparison.has_foreign_content(&old, &new, is_whole) && comparison.explains("", &old, &new))
            }
            Err(error) if read.error.as_ref().is_some_and(|old| old.message == error.message) => true,
            // The run may have removed what it read. Any other error, such as a rate limit, says nothing about the data.
            Err(error) => says_absent(error) && (read.outcome == Outcome::Failed || !comparison.same_target.is_empty()),
        }
    }
}

impl Comparison<'_> {
    /// Whether the run's writes explain the change from `old` to `new` in the field `key` ("" for the whole result).
    fn explains(&self, key: &str, old: &Value, new: &Value) -> bool {
        match (old, new) {
            _ if old == new => true,
            (Value::Array(old), Value::Array(new)) if self.is_rewritten => {
                let known = self.written_texts();
                let known: HashSet<&str> = known.iter().flat_map(|text| words(text)).collect();
                let is_own =
                    |item: &Value| scalars(item).iter().flat_map(|text| words(text)).any(|word| known.contains(word));
                let present: HashSet<&Value> = new.iter().collect();
                differing(old, new).filter(|item| present.contains(item)).all(is_own)
            }
            (Value::Array(old), Value::Array(new)) => {
                differing(old, new).all(|item| self.is_written(&Target::of(item).names))
            }
            (Value::Object(old_fields), Value::Object(new_fields)) => {
                let is_one_record = self.same_target.is_empty() && !old_fields.values().any(Value::is_array);
                if is_one_record && self.is_written(&Target::of(&plain_fields(old_fields)).names) {
                    return true;
                }
                let keys = old_fields.keys().chain(new_fields.keys().filter(|key| !old_fields.contains_key(*key)));
                let changed: Vec<_> = keys.filter(|key| old[key] != new[key] && !self.is_written([key])).collect();
                // When a list changes, a total or a cursor in the same object is expected to change too.
                let has_list = changed.iter().any(|key| new[key].is_array());
                let follows_list = |key: &String| {
                    has_list && !new[key].is_object() && !new[key].is_array() && !ends_with_one_of(key, QUANTITIES)
                };
                changed.iter().all(|key| follows_list(key) || self.explains(key, &old[key], &new[key]))
            }
            (Value::Number(old), Value::Number(new))
                if self.same_target.is_empty() || key.is_empty() || ends_with_one_of(key, QUANTITIES) =>
            {
                let change = new.as_f64().zip(old.as_f64()).map(|(new, old)| (new - old).abs());
                self.was_set_to(&new.to_string()) || change.is_some_and(|change| self.adds_up_to(change))
            }
            _ if !self.same_target.is_empty() => true,
            (Value::String(old), Value::String(new)) => {
                // Skip a heading such as "Found 4:", which changes whenever the lines below it do.
                let lines = |text| {
                    str::lines(text)
                        .skip(usize::from(str::lines(text).next().is_some_and(|line| line.ends_with(':'))))
                        .collect::<Vec<_>>()
                };
                let is_written = |line: &&str| {
                    self.is_written(line.split(|c: char| c.is_whitespace() || "\"',:;#()[]{}|".contains(c)))
                };
                differing(&lines(old), &lines(new)).all(is_written) || self.was_set_to(new)
            }
            _ => false,
        }
    }

    /// Every string and number in the arguments and results of the writes to the read's target.
    fn written_texts(&self) -> Vec<String> {
        self.same_target.iter().flat_map(|write| write.values.iter().cloned().chain(scalars(&write.result))).collect()
    }

    /// Whether someone else has edited a text that the run wrote: it has words that the run neither wrote nor read, or
    /// lacks words that the run wrote.
    fn has_foreign_content(&self, old: &Value, new: &Value, is_whole: bool) -> bool {
        let content =
            self.same_target.last().and_then(|write| write.arguments.get("content").or(write.arguments.get("value")));
        let (Some(content), Some(new)) = (content.and_then(Value::as_str), new.as_str()) else { return false };
        let texts = [self.written_texts(), scalars(old)].concat();
        let known: HashSet<&str> = texts.iter().flat_map(|text| words(text)).collect();
        let present: HashSet<&str> = words(new).collect();
        // Ignore words with digits, which may be line numbers, sizes or times that the tool adds.
        present.iter().any(|word| !known.contains(word) && !word.contains(|c: char| c.is_ascii_digit()))
            || (is_whole && words(content).any(|word| !present.contains(word)))
    }

    /// Whether a later write acted on something by one of these names.
    fn is_written(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        names.into_iter().any(|name| self.own.mentions.get(name.as_ref()).is_some_and(|&at| at > self.read_number))
    }

    /// The writes that may have changed a number or a string that the read returned.
    fn causes(&self) -> Vec<&Write> {
        match self.is_global {
            true => self.own.writes.iter().filter(|write| write.settled_at > self.read_number).collect(),
            false => self.same_target.clone(),
        }
    }

    /// Whether a write that may have changed the read sent `value`, or the last such write returned it.
    fn was_set_to(&self, value: &str) -> bool {
        let causes = self.causes();
        let reported = causes.last().map(|write| scalars(&write.result)).unwrap_or_default();
        causes.iter().flat_map(|write| &write.values).any(|sent| sent == value)
            || reported.iter().any(|text| text == value || words(text).any(|word| word == value))
    }

    /// Whether `change` is the number of writes, as for a count, or the sum of one argument, as for a balance.
    fn adds_up_to(&self, change: f64) -> bool {
        let (causes, mut sums) = (self.causes(), HashMap::<&str, f64>::new());
        for (key, value) in causes
            .iter()
            .filter_map(|write| write.arguments.as_object())
            .flatten()
            .filter(|(key, _)| !ends_with_one_of(key, &["id", "number"]))
        {
            *sums.entry(key).or_default() += value.as_f64().unwrap_or(0.0);
        }
        sums.into_values().chain([causes.len() as f64]).any(|sum| sum != 0.0 && (sum.abs() - change).abs() < 1e-6)
    }
}

/// Whether an error says that the thing which was asked for does not exist.
fn says_absent(error: &ToolError) -> bool {
    let message = error.message.to_lowercase();
    ["not found", "no such", "not exist", "enoent", "404", "missing", "deleted"]
        .iter()
        .any(|words| message.contains(words))
}

/// What the program got from a call, or null if it failed.
fn recorded(effect: &Effect) -> Value {
    if let Outcome::Finished(Ok(result)) = &effect.outcome { parse(result) } else { Value::Null }
}

/// Parses a result. A string that holds JSON is parsed too, because many servers send JSON as text.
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
