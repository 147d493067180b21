//! `YAML.parse`: builds JavaScript values from the parser's events, by the core schema of YAML 1.2.

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use rquickjs::{Array, Atom, Coerced, Ctx, Filter, Function, IntoJs, Object, Result, Value, object::Property};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    engine::{exception::throw, integers::MAX_SAFE_INTEGER, utf8::Text},
    text::clip,
};

const MAX_DEPTH: usize = 200;
/// Aliases may repeat this many bytes and values in all, plus `ALIAS_FACTOR` times the length of the text.
const ALIAS_ALLOWANCE: usize = 1 << 20;
const ALIAS_FACTOR: usize = 10;

/// A finished value. Its size and depth count each alias as a copy, as printing or sending the value would.
#[derive(Clone)]
struct Node<'js> {
    value: Value<'js>,
    size: usize,
    depth: usize,
}

/// A list or a map whose end is still to come.
struct Open<'js> {
    node: Node<'js>,
    anchor: usize,
    /// In a map, the key that awaits its value.
    key: Option<Key>,
    /// In a map, the keys read so far, to detect a repeated key. Keys merged by `<<` are left out, and may be replaced.
    keys: FxHashSet<String>,
}

enum Key {
    Name(String),
    /// `<<`, whose value is one or more maps to inherit from.
    Merge,
}

struct Builder<'js> {
    ctx: Ctx<'js>,
    ignores_tags: bool,
    line: usize,
    open: Vec<Open<'js>>,
    anchors: FxHashMap<usize, Node<'js>>,
    alias_room: usize,
    documents: Array<'js>,
}

/// Returns the documents of `text`, without the empty ones.
pub(super) fn parse<'js>(ctx: Ctx<'js>, text: Text<'js>, ignores_tags: bool) -> Result<Array<'js>> {
    let text = text.utf8();
    let (documents, alias_room) = (Array::new(ctx.clone())?, ALIAS_ALLOWANCE + ALIAS_FACTOR * text.len());
    let mut builder =
        Builder { ctx, ignores_tags, line: 1, open: Vec::new(), anchors: FxHashMap::default(), alias_room, documents };
    for event in Parser::new_from_str(&text) {
        builder.line = event.as_ref().map_or_else(|error| error.marker().line(), |(_, span)| span.start.line());
        builder.event(event.map_err(|error| builder.error(&error.info()))?.0)?;
    }
    Ok(builder.documents)
}

impl<'js> Builder<'js> {
    fn event(&mut self, event: Event<'_>) -> Result<()> {
        if let Some(tag) = event.tag().filter(|tag| !self.ignores_tags && !is_standard(tag)) {
            let tag = clip(&tag.original(), 60).into_owned();
            return Err(
                self.error(&format!("the tag {tag} has no meaning here. Pass {{ ignoreTags: true }} to drop tags"))
            );
        }
        match event {
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } if self.open.is_empty() => Ok(()),
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                // Text pasted from a web page may have no-break spaces. YAML reads them as letters, not as layout.
                if is_plain && (text.starts_with('\u{a0}') || text.starts_with("-\u{a0}") || text.contains(":\u{a0}")) {
                    return Err(self.error("a no-break space (U+00A0) stands where YAML needs an ordinary one"));
                }
                let node =
                    Node { value: self.scalar(&text, is_plain, tag.as_deref())?, size: text.len() + 1, depth: 0 };
                // A key keeps its spelling, so that `1.10:` and `1.1:` stay apart.
                let key = || if is_plain && text == "<<" { Key::Merge } else { Key::Name(text.to_string()) };
                let key = self.awaits_key().then(key);
                self.add(node, anchor_id, key)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(&anchor_id).cloned();
                let node = node.ok_or_else(|| self.error("an alias cannot refer to what contains it"))?;
                let room = self.alias_room.checked_sub(node.size);
                self.alias_room = room.ok_or_else(|| self.error("the aliases expand to too much data"))?;
                let key = (self.awaits_key() && node.depth == 0).then(|| node.value.get::<Coerced<String>>());
                self.add(node, 0, key.transpose()?.map(|name| Key::Name(name.0)))
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Array::new(self.ctx.clone())?.into_value(), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(Object::new(self.ctx.clone())?.into_value(), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.open.pop().map_or(Ok(()), |Open { node, anchor, .. }| self.add(node, anchor, None))
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, value: Value<'js>, anchor: usize) -> Result<()> {
        self.open.push(Open { node: Node { value, size: 1, depth: 1 }, anchor, key: None, keys: FxHashSet::default() });
        Ok(())
    }

    fn awaits_key(&self) -> bool {
        self.open.last().is_some_and(|open| !open.node.value.is_array() && open.key.is_none())
    }

    /// Puts `node` into the innermost open list or map. If that map expects a key next, `as_key` is used as the key.
    fn add(&mut self, node: Node<'js>, anchor: usize, as_key: Option<Key>) -> Result<()> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(self.error(&format!("the document is nested more than {MAX_DEPTH} levels deep")));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else { return self.documents.set(self.documents.len(), node.value) };
        parent.node.size += node.size;
        parent.node.depth = parent.node.depth.max(node.depth + 1);
        if let Some(list) = parent.node.value.as_array() {
            return list.set(list.len(), node.value);
        }
        let map: Object<'js> = parent.node.value.get()?;
        match (parent.key.take(), as_key) {
            (Some(Key::Name(name)), _) => {
                map.prop(name, Property::from(node.value).writable().enumerable().configurable())
            }
            (Some(Key::Merge), _) => self.merge(&map, node.value),
            (None, Some(Key::Name(name))) if !parent.keys.insert(name.clone()) => {
                Err(self.error(&format!("the key {:?} appears twice", clip(&name, 60))))
            }
            (None, Some(key)) => {
                parent.key = Some(key);
                Ok(())
            }
            (None, None) => Err(self.error("a list or a map cannot be a key. Quote a value such as \"{{ name }}\"")),
        }
    }

    /// Copies into `map` the keys that it lacks, from one map or from each map in a list.
    fn merge(&self, map: &Object<'js>, sources: Value<'js>) -> Result<()> {
        let mut present = map.own_keys::<String>(Filter::default()).collect::<Result<FxHashSet<_>>>()?;
        for source in if sources.is_array() { sources.get()? } else { vec![sources] } {
            let source = source.into_object().filter(|source| !source.is_array());
            let source = source.ok_or_else(|| self.error("only a map or a list of maps can follow <<"))?;
            for entry in source.own_props::<Atom<'js>, Value<'js>>(Filter::default()) {
                let (key, value) = entry?;
                if present.insert(key.to_string()?) {
                    map.prop(key, Property::from(value).writable().enumerable().configurable())?;
                }
            }
        }
        Ok(())
    }

    fn scalar(&self, text: &str, is_plain: bool, tag: Option<&Tag>) -> Result<Value<'js>> {
        let (ctx, wanted) =
            (&self.ctx, tag.filter(|tag| is_standard(tag)).map(|tag| tag.core_suffix().unwrap_or("str")));
        let (found, value) = match text {
            _ if wanted.map_or(!is_plain, |wanted| wanted == "str") => ("str", text.into_js(ctx)?),
            "" | "~" | "null" | "Null" | "NULL" => ("null", Value::new_null(ctx.clone())),
            "true" | "True" | "TRUE" => ("bool", true.into_js(ctx)?),
            "false" | "False" | "FALSE" => ("bool", false.into_js(ctx)?),
            _ if is_integer(text) && wanted != Some("float") => ("int", self.integer(text)?),
            _ => match float(text) {
                // A commit hash such as `12e3456` looks like a number. Refuse it rather than read it as infinity.
                Some(number) if number.is_infinite() && !text.ends_with(['f', 'F']) && !self.awaits_key() => {
                    return Err(
                        self.error(&format!("{} is too large for a number. Quote it if it is text", clip(text, 60)))
                    );
                }
                Some(number) => ("float", Value::new_number(ctx.clone(), number)),
                None => ("str", text.into_js(ctx)?),
            },
        };
        match wanted {
            Some(wanted) if wanted != found => Err(self.error(&format!("{:?} is not a !!{wanted}", clip(text, 60)))),
            _ => Ok(value),
        }
    }

    /// A number if that is exact, and otherwise a bigint. JavaScript reads `0x` and `0o` as YAML does.
    fn integer(&self, text: &str) -> Result<Value<'js>> {
        let string = text.into_js(&self.ctx)?;
        let Coerced::<f64>(number) = string.get()?;
        if number.abs() <= MAX_SAFE_INTEGER {
            return Ok(Value::new_number(self.ctx.clone(), number));
        }
        crate::engine::raw::check_stack(&self.ctx)?;
        self.ctx.globals().get::<_, Function<'js>>("BigInt")?.call((string,))
    }

    fn error(&self, problem: &str) -> rquickjs::Error {
        throw(&self.ctx, "SyntaxError", &format!("YAML line {}: {problem}", self.line))
    }
}

/// Whether `tag` is in the core schema, or is the bare `!`, which makes a scalar a string.
fn is_standard(tag: &Tag) -> bool {
    tag.is_yaml_core_schema() || tag.original() == "!"
}

fn is_integer(text: &str) -> bool {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        _ => (text.strip_prefix(['+', '-']).unwrap_or(text), 10),
    };
    !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
}

fn float(text: &str) -> Option<f64> {
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" => text.replace('.', "").parse().ok(),
        ".nan" | ".NaN" | ".NAN" if text.starts_with('.') => Some(f64::NAN),
        // Rust's syntax for floats is YAML's, except that Rust also reads the words `inf` and `nan`.
        unsigned if unsigned.starts_with(char::is_alphabetic) => None,
        _ => text.parse().ok(),
    }
}
