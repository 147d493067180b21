//! Reads JSON, YAML or TOML into one kind of tree, in which each value has its line number for error messages.
//!
//! Scalars keep their spelling, so that `PORT: 0755` or `VERSION: 1.10` reaches a server as written.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::Read,
    rc::Rc,
};

use granit_parser::{Event, Parser, ScalarStyle};
use jsonc_parser::{ast, common::Ranged};
use toml::de::{DeTable, DeValue};

use super::error::{ConfigError, Place};
use crate::text::byte_size;

const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 128;

#[derive(Clone)]
pub(super) struct Node {
    pub(super) line: usize,
    pub(super) value: Value,
}

/// A parsed value. Clones share their contents, so that YAML's aliases cannot multiply the memory that a file takes.
#[derive(Clone)]
pub(super) enum Value {
    Null,
    Scalar(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Rc<str>, Node)]>),
}

pub(super) fn read(file: &Place) -> Result<Node, ConfigError> {
    let text = read_text(file)?;
    let extension = file.file.extension().unwrap_or_default().to_ascii_lowercase();
    let root = match extension.to_str() {
        Some("json" | "jsonc") => json(&text, file),
        Some("yaml" | "yml") => yaml(&text, file),
        Some("toml") => toml(&text, file),
        _ if text.trim_start().starts_with(['{', '/']) => json(&text, file),
        _ => yaml(&text, file),
    }?;
    // An empty file is an error, because a truncated one would otherwise silently lose its restrictions.
    root.ok_or_else(|| file.error("the file is empty; write {} for no settings"))
}

/// Settings that were given in code.
pub(super) fn from_json(value: &serde_json::Value, place: &Place) -> Result<Node, ConfigError> {
    json(&value.to_string(), place)?.ok_or_else(|| place.error("there is no value"))
}

/// The text of a file in UTF-8, or in UTF-16 as Windows PowerShell writes it, without a byte-order mark.
pub(super) fn read_text(file: &Place) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    File::open(&file.file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| file.error(format!("cannot read the file: {error}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(file.error(format!("the file is larger than {}", byte_size(MAX_FILE_BYTES))));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
        text.ok().filter(|_| odd.is_empty())
    };
    let text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.ok_or_else(|| file.error("the file is neither UTF-8 nor UTF-16; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// A function from a byte offset in `text` to its line.
fn line_finder(text: &str) -> impl Fn(usize) -> usize {
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    move |offset| line_ends.partition_point(|&end| end < offset) + 1
}

fn toml(text: &str, file: &Place) -> Result<Option<Node>, ConfigError> {
    let line_of = line_finder(text);
    let root = DeTable::parse(text).map_err(|error| {
        file.at(line_of(error.span().map_or(0, |span| span.start)))
            .error(format!("not valid TOML: {}", error.message()))
    })?;
    let root = Some(root.into_inner()).filter(|table| !table.is_empty());
    Ok(root.map(|table| toml_node(0, &DeValue::Table(table), &line_of)))
}

fn toml_node(offset: usize, value: &DeValue<'_>, line_of: &impl Fn(usize) -> usize) -> Node {
    let value = match value {
        DeValue::String(text) => Value::Scalar(text.as_ref().into()),
        DeValue::Integer(number) => Value::Scalar(number.to_string().into()),
        DeValue::Float(number) => Value::Scalar(number.as_str().into()),
        DeValue::Boolean(flag) => Value::Scalar(flag.to_string().into()),
        DeValue::Datetime(time) => Value::Scalar(time.to_string().into()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| toml_node(item.span().start, item.get_ref(), line_of)).collect())
        }
        DeValue::Table(table) => Value::Map(
            table
                .iter()
                .map(|(key, item)| {
                    (key.get_ref().as_ref().into(), toml_node(key.span().start, item.get_ref(), line_of))
                })
                .collect(),
        ),
    };
    Node { line: line_of(offset), value }
}

fn json(text: &str, file: &Place) -> Result<Option<Node>, ConfigError> {
    // Loose escapes would silently turn "C:\Users" into "C:Users".
    let options = jsonc_parser::ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..Default::default()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options).map_err(|error| {
        file.at(error.line_display()).error(format!(
            "not valid JSON at column {}: {}",
            error.column_display(),
            error.kind()
        ))
    })?;
    Ok(parsed.value.map(|root| json_node(root.start(), &root, &line_finder(text))))
}

fn json_node(offset: usize, value: &ast::Value<'_>, line_of: &impl Fn(usize) -> usize) -> Node {
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::StringLit(text) => Value::Scalar(text.value.as_ref().into()),
        ast::Value::NumberLit(number) => Value::Scalar(number.value.into()),
        ast::Value::BooleanLit(flag) => Value::Scalar(flag.value.to_string().into()),
        ast::Value::Array(list) => {
            Value::List(list.elements.iter().map(|item| json_node(item.start(), item, line_of)).collect())
        }
        ast::Value::Object(map) => Value::Map(
            map.properties
                .iter()
                .map(|entry| (entry.name.as_str().into(), json_node(entry.name.start(), &entry.value, line_of)))
                .collect(),
        ),
    };
    Node { line: line_of(offset), value }
}

/// A YAML list or map whose end is still to come. A map's items are its keys and values in turn.
#[derive(Default)]
struct Open {
    line: usize,
    anchor: usize,
    items: Vec<Node>,
    /// The nesting depth of the deepest item, including the depth of what its aliases refer to.
    depth: usize,
}

fn yaml(text: &str, file: &Place) -> Result<Option<Node>, ConfigError> {
    refuse_no_break_spaces(text, file)?;
    let (mut current, mut outer, mut anchors) = (Open::default(), Vec::new(), HashMap::new());
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| file.at(error.marker().line()).error(format!("not valid YAML: {}", error.info())))?;
        let line = span.start.line();
        let (node, depth, anchor) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                (Node { line, value: if is_null { Value::Null } else { Value::Scalar(value.into()) } }, 0, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let unknown = || file.at(line).error("an alias cannot refer to what contains it");
                let (node, depth) = anchors.get(&anchor_id).cloned().ok_or_else(unknown)?;
                (node, depth, 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                outer.push(std::mem::replace(&mut current, Open { line, anchor: anchor_id, ..Open::default() }));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { line, anchor, items, depth } =
                    std::mem::replace(&mut current, outer.pop().unwrap_or_default());
                let is_map = matches!(event, Event::MappingEnd { .. });
                let value = if is_map { yaml_map(&items, file)? } else { Value::List(items.into()) };
                (Node { line, value }, depth + 1, anchor)
            }
            _ => continue,
        };
        if depth > MAX_DEPTH {
            return Err(file.at(line).error(format!("nested more than {MAX_DEPTH} levels deep")));
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), depth));
        }
        current.depth = current.depth.max(depth);
        current.items.push(node);
    }
    let mut documents = current.items.into_iter().filter(|document| !matches!(document.value, Value::Null));
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err(file.at(second.line).error("a second YAML document; give it a file of its own")),
        (first, None) => Ok(first),
    }
}

/// Text pasted from a web page has no-break spaces. YAML reads them as part of a key, which then nests wrongly.
fn refuse_no_break_spaces(text: &str, file: &Place) -> Result<(), ConfigError> {
    let has_one = |line: &str| {
        let content = line.trim_start_matches([' ', '-']);
        content.starts_with('\u{a0}') || content.split(' ').next().is_some_and(|key| key.contains(":\u{a0}"))
    };
    let line = text.lines().position(has_one);
    line.map_or(Ok(()), |index| Err(file.at(index + 1).error("a no-break space (U+00A0); use an ordinary one")))
}

/// Pairs keys with values, and adds the missing keys from the maps under YAML's merge key `<<`.
fn yaml_map(items: &[Node], file: &Place) -> Result<Value, ConfigError> {
    let (mut entries, mut inherited) = (Vec::new(), Vec::new());
    for [key, node] in items.as_chunks().0 {
        match (&key.value, &node.value) {
            (Value::Scalar(name), Value::List(maps)) if &**name == "<<" => inherited.extend(maps.iter()),
            (Value::Scalar(name), _) if &**name == "<<" => inherited.push(node),
            (Value::Scalar(name), value) => entries.push((name.clone(), Node { line: key.line, value: value.clone() })),
            _ => return Err(file.at(key.line).error("a key must be text")),
        }
    }
    let mut present: HashSet<Rc<str>> = entries.iter().map(|(name, _)| name.clone()).collect();
    for node in inherited {
        let Value::Map(map) = &node.value else { return Err(file.at(node.line).error("only a map can follow <<")) };
        entries.extend(map.iter().filter(|(name, _)| present.insert(name.clone())).cloned());
    }
    Ok(Value::Map(entries.into()))
}
