//! Puts faults into few words: `series[0].marker: expected "circle" | "none", got "star"`.

use indexmap::IndexSet;
use jsonschema::JsonType;
use serde_json::Value;

use super::{
    fault::{Fault, Findings, Problem, Segment},
    graph::{Graph, Id},
    subject::Subject,
};
use crate::text::{clip, count, member, nearest};

/// The message for a refusal whose cause our evaluator cannot find. The evaluator does not track evaluated items or
/// follow dynamic references, as `jsonschema` does.
pub(super) const UNEXPLAINED: &str = "has an item, key or value that the schema does not allow";

const VALUE_BYTES: usize = 60;
const LIST_BYTES: usize = 240;
const PATH_BYTES: usize = 200;

pub(super) fn describe(graph: &Graph, findings: &Findings<'_>) -> String {
    let mut lines: IndexSet<String> = findings.faults.iter().map(|fault| line(graph, fault)).collect();
    lines.extend(findings.truncated.then(|| "and more".into()));
    Vec::from_iter(lines).join("; ")
}

fn line(graph: &Graph, fault: &Fault<'_>) -> String {
    let missing = if let Problem::Missing(key) = fault.problem { Some(Segment::Key(key)) } else { None };
    let path = path(fault.path.iter().rev().copied().chain(missing));
    let problem = problem(graph, fault);
    if path.is_empty() { problem } else { format!("{path}: {problem}") }
}

fn problem(graph: &Graph, fault: &Fault<'_>) -> String {
    let (node, subject) = (&graph[fault.node], fault.subject);
    match &fault.problem {
        Problem::Mismatch(expected) => {
            let choices = choices(graph, expected);
            if choices.is_empty() {
                return "not allowed".into();
            }
            let (listed, complete) = list(choices, " | ");
            let values = expected.iter().filter_map(|&id| graph[id].values.as_ref()).flatten();
            let text = subject.exact().and_then(Value::as_str).filter(|_| !complete);
            let hint = text.and_then(|text| nearest(text, values.filter_map(Value::as_str)));
            let hint = hint.map(|meant| format!(" (did you mean {}?)", value(&meant.into()))).unwrap_or_default();
            format!("expected {listed}, got {}{hint}", found(subject))
        }
        Problem::Breaks(rule) => {
            let found = match (rule.keyword, subject.exact()) {
                ("uniqueItems", _) => return format!("expected {}", rule.expectation()),
                ("minLength" | "maxLength", Some(Value::String(text))) => text.chars().count().to_string(),
                ("minItems" | "maxItems", _) => subject.items().count().to_string(),
                ("minProperties" | "maxProperties", _) => subject.fields().count().to_string(),
                _ => found(subject),
            };
            format!("expected {}, got {found}", rule.expectation())
        }
        Problem::Missing(key) => match node.properties.get(*key).map(|&id| choices(graph, &[id])) {
            Some(choices) if !choices.is_empty() => format!("missing, expected {}", list(choices, " | ").0),
            _ => "missing".into(),
        },
        Problem::MissingOneOf(choices) => {
            let choices: IndexSet<_> = choices.iter().map(|keys| key_list(keys.iter().copied(), " and ")).collect();
            format!("missing {}", list(choices, ", or ").0)
        }
        Problem::UnknownKey(meant) => {
            let declared = || node.properties.keys().map(String::as_str);
            let misspelled = || if let Segment::Key(key) = fault.path[0] { nearest(key, declared()) } else { None };
            match meant.or_else(misspelled) {
                Some(meant) => format!("unknown key (did you mean {}?)", key(meant)),
                None if node.properties.is_empty() => "unknown key".into(),
                None => format!("unknown key (known: {})", key_list(declared(), ", ")),
            }
        }
        Problem::BadKey(reason) => format!("bad key ({reason})"),
        Problem::ExtraItem => {
            format!("expected at most {}, got {}", count(node.prefix.len(), "item"), subject.items().count())
        }
        Problem::Contains(found) => {
            let Some(contains) = &node.contains else { return String::new() };
            let (side, bound) =
                contains.max.filter(|max| found > max).map_or(("least", contains.min), |max| ("most", max));
            format!(
                "expected at {side} {} like {}, got {found}",
                count(bound as usize, "item"),
                sketch(graph, contains.node)
            )
        }
        Problem::Forbidden => format!("must not be {}", sketch(graph, node.not.unwrap_or(Graph::ANY))),
        Problem::Ambiguous(branches) => {
            let branches = branches.iter().map(|&id| sketch(graph, id));
            format!("must be only one of {}", list(branches.collect::<Vec<_>>(), ", ").0)
        }
    }
}

/// The types and values that the nodes accept, including those of their unions' branches, as words for a message.
fn choices(graph: &Graph, nodes: &[Id]) -> IndexSet<String> {
    let mut choices = IndexSet::new();
    let mut nullable = false;
    let mut seen = IndexSet::new();
    let mut pending: Vec<Id> = nodes.iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let node = &graph[id];
        nullable |= node.nullable;
        if let Some(values) = &node.values {
            choices.extend(values.iter().map(value));
        } else if let ([_] | [], Some(target)) = (&node.types[..], node.all_of().next())
            && (node.types.is_empty() || graph[target].values.is_some())
        {
            pending.push(target);
        } else if !node.types.is_empty() {
            choices.extend(node.types.iter().map(JsonType::to_string));
        } else if let Some(union) = node.unions().next() {
            pending.extend(union.iter().rev());
        }
    }
    choices.extend(nullable.then(|| "null".into()));
    choices
}

/// A node in a few words: its required keys, else its types or values and its rules.
fn sketch(graph: &Graph, id: Id) -> String {
    let node = &graph[id];
    if !node.required.is_empty() {
        return format!("{{{}}}", key_list(node.required.iter().map(String::as_str), ", "));
    }
    if let ([target], true) = (&Vec::from_iter(node.all_of())[..], node.rules.is_empty() && node.format.is_none()) {
        return sketch(graph, *target);
    }
    let choices = Some(list(choices(graph, &[id]), " | ").0).filter(|choices| !choices.is_empty());
    let rules = node.rules.iter().chain(&node.format);
    let words: Vec<_> = choices.into_iter().chain(rules.map(|rule| rule.expectation())).collect();
    if words.is_empty() { "what the schema describes".into() } else { words.join(" ") }
}

fn found(subject: Subject<'_>) -> String {
    match (subject.kind(), subject.exact()) {
        (Some(JsonType::Object), _) => "an object".into(),
        (Some(JsonType::Array), _) => "an array".into(),
        (_, Some(exact)) => value(exact),
        (_, None) => "a string".into(),
    }
}

fn value(value: &Value) -> String {
    match value {
        Value::String(text) => Value::from(clip(text, VALUE_BYTES)).to_string(),
        other => clip(&other.to_string(), VALUE_BYTES).into_owned(),
    }
}

fn key(key: &str) -> String {
    if crate::text::is_identifier(key) { clip(key, VALUE_BYTES).into_owned() } else { value(&key.into()) }
}

pub(super) fn key_list<'a>(keys: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    list(keys.into_iter().map(key).collect::<Vec<_>>(), separator).0
}

/// Joins as many of `words` as fit in about `LIST_BYTES`. Also returns whether all of them fitted.
fn list(words: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>, separator: &str) -> (String, bool) {
    let mut words = words.into_iter();
    let mut text = words.next().unwrap_or_default();
    while words.len() > 0 {
        text += separator;
        if text.len() > LIST_BYTES && words.len() > 2 {
            return (format!("{text}… {} more", words.len()), false);
        }
        text.extend(words.next());
    }
    (text, true)
}

fn path<'a>(segments: impl Iterator<Item = Segment<'a>>) -> String {
    let path: String = segments
        .map(|segment| match segment {
            Segment::Key(key) => member(&clip(key, VALUE_BYTES)),
            Segment::Index(Some(index)) => format!("[{index}]"),
            Segment::Index(None) => "[]".into(),
        })
        .collect();
    let path = path.strip_prefix('.').unwrap_or(&path);
    if path.len() <= PATH_BYTES {
        return path.into();
    }
    format!("{}{}", clip(path, PATH_BYTES / 2), &path[path.ceil_char_boundary(path.len() - PATH_BYTES / 2)..])
}
