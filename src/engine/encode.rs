//! From JavaScript values to text: faithful JSON for the host, or a readable form for the model.

use rquickjs::{Array, Atom, Coerced, Ctx, Filter, Object, Type, Value, atom::PredefinedAtom};

use super::{raw, state::State, utf8::with_text};
use crate::text::{clip, member};

/// Deep enough for any real value, and far from the end of the stack.
const READABLE_DEPTH: usize = 2000;

#[derive(Clone, Copy)]
pub(super) enum Style {
    /// JSON of at most this depth. What JSON would corrupt is refused.
    Json { depth: usize },
    /// JSON wherever it can show the value.
    Readable,
}

pub(super) enum EncodeError {
    /// JSON cannot carry `what`, which lies at `path` (innermost step first).
    Lossy {
        what: String,
        path: Vec<String>,
    },
    TooDeep,
    TooLarge,
    /// A getter or a `toJSON` threw.
    Thrown(rquickjs::Error),
}

impl From<rquickjs::Error> for EncodeError {
    fn from(error: rquickjs::Error) -> Self {
        Self::Thrown(error)
    }
}

impl EncodeError {
    fn inside(mut self, step: impl FnOnce() -> String) -> Self {
        if let Self::Lossy { path, .. } = &mut self {
            path.push(step());
        }
        self
    }
}

/// `items[2].when` from the steps of a [`EncodeError::Lossy`].
pub(super) fn path_text(steps: &[String]) -> String {
    let path: String = steps.iter().rev().map(String::as_str).collect();
    clip(path.strip_prefix('.').unwrap_or(&path), 200).into_owned()
}

pub(super) struct Encoder<'a, 'js> {
    ctx: &'a Ctx<'js>,
    state: &'a State,
    style: Style,
    max_bytes: usize,
    ancestors: Vec<Object<'js>>,
    pub(super) text: String,
    /// Whether the readable form has so far been JSON too.
    pub(super) is_json: bool,
}

impl<'a, 'js> Encoder<'a, 'js> {
    pub(super) fn new(ctx: &'a Ctx<'js>, state: &'a State, style: Style, max_bytes: usize) -> Self {
        Self { ctx, state, style, max_bytes, ancestors: Vec::new(), text: String::new(), is_json: true }
    }

    /// Appends a value as `console.log` does: strings and errors bare, anything else as a value.
    pub(super) fn bare(&mut self, value: &Value<'js>) -> Result<(), EncodeError> {
        match (value.as_string(), value.as_object()) {
            (Some(string), _) => with_text(string, |text| self.push(text))?,
            (_, Some(error)) if value.is_error() => self.object(error, true),
            _ => self.value(value),
        }
    }

    pub(super) fn value(&mut self, value: &Value<'js>) -> Result<(), EncodeError> {
        if let Some(int) = value.as_int() {
            return self.push(itoa::Buffer::new().format(int));
        }
        if let Some(string) = value.as_string() {
            return with_text(string, |text| self.quoted(text))?;
        }
        if let Some(object) = value.as_object() {
            return self.object(object, false);
        }
        if let Some(symbol) = value.as_symbol() {
            let description = symbol.description()?.as_string().map(|name| name.to_string_lossy()).transpose()?;
            return self.unfaithful(&format!("Symbol({})", description.unwrap_or_default()));
        }
        let Coerced::<String>(text) = value.get()?;
        let is_faithful = match value.type_of() {
            Type::Float => value.as_float().is_some_and(f64::is_finite),
            Type::BigInt => text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok(),
            Type::Undefined if matches!(self.style, Style::Json { .. }) => return self.push("null"),
            Type::Undefined => false,
            _ => true,
        };
        if is_faithful { self.push(&text) } else { self.unfaithful(&text) }
    }

    pub(super) fn push(&mut self, text: &str) -> Result<(), EncodeError> {
        if self.text.len() + text.len() > self.max_bytes {
            return Err(EncodeError::TooLarge);
        }
        self.text.push_str(text);
        Ok(())
    }

    fn quoted(&mut self, text: &str) -> Result<(), EncodeError> {
        if text.len() > self.max_bytes {
            return Err(EncodeError::TooLarge);
        }
        if text.len() < 64 && !text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            self.text.extend(["\"", text]);
            return self.push("\"");
        }
        self.push(&serde_json::to_string(text).unwrap_or_default())
    }

    /// Appends something that JSON has no form for.
    fn unfaithful(&mut self, what: &str) -> Result<(), EncodeError> {
        self.is_json = false;
        match self.style {
            Style::Json { .. } => Err(EncodeError::Lossy { what: clip(what, 100).into_owned(), path: Vec::new() }),
            Style::Readable => self.push(what),
        }
    }

    fn object(&mut self, object: &Object<'js>, bare: bool) -> Result<(), EncodeError> {
        if self.ancestors.contains(object) {
            return self.unfaithful("[Circular]");
        }
        match self.style {
            Style::Json { depth } if self.ancestors.len() >= depth => return Err(EncodeError::TooDeep),
            Style::Readable if self.ancestors.len() >= READABLE_DEPTH => return self.unfaithful("[nested too deeply]"),
            _ => {}
        }
        self.ancestors.push(object.clone());
        let written = match Self::is_plain(object)? {
            true if object.is_array() => self.elements(object),
            true => self.fields(object),
            false => self.special(object, bare),
        };
        self.ancestors.pop();
        written
    }

    fn is_plain(object: &Object<'js>) -> rquickjs::Result<bool> {
        if !object.is_array() && !raw::is_plain(object) {
            return Ok(false);
        }
        Ok(!object.get::<_, Value<'js>>(PredefinedAtom::ToJSON)?.is_function())
    }

    /// Asks `reveal` in `values.js` what stands for the object.
    fn special(&mut self, object: &Object<'js>, bare: bool) -> Result<(), EncodeError> {
        let readable = matches!(self.style, Style::Readable);
        let arguments = (object.clone(), raw::class_name(object), readable, bare);
        let form: Object<'js> = self.state.call(self.ctx, "reveal", arguments)?;
        if let Some(label) = form.get::<_, Option<rquickjs::String<'js>>>("label")? {
            with_text(&label, |label| self.unfaithful(label))??;
        }
        if let Some(list) = form.get::<_, Option<Object<'js>>>("elements")? {
            self.elements(&list)
        } else if let Some(record) = form.get::<_, Option<Object<'js>>>("fields")? {
            self.fields(&record)
        } else if let Some(boxed) = form.get::<_, Option<Array<'js>>>("value")? {
            self.value(&boxed.get(0)?)
        } else {
            Ok(())
        }
    }

    fn elements(&mut self, list: &Object<'js>) -> Result<(), EncodeError> {
        self.push("[")?;
        let Coerced::<f64>(length) = list.get(PredefinedAtom::Length)?;
        for index in 0..length as u32 {
            if index > 0 {
                self.text.push(',');
            }
            self.value(&list.get(index)?).map_err(|error| error.inside(|| format!("[{index}]")))?;
        }
        self.push("]")
    }

    fn fields(&mut self, record: &Object<'js>) -> Result<(), EncodeError> {
        self.push("{")?;
        let mut separator = "";
        for field in record.own_props::<Atom<'js>, Value<'js>>(Filter::default()) {
            let (key, value) = field?;
            if value.is_undefined() && matches!(self.style, Style::Json { .. }) {
                continue;
            }
            self.text.push_str(std::mem::replace(&mut separator, ","));
            with_text(&key.to_js_string()?, |key| {
                self.quoted(key)?;
                self.text.push(':');
                self.value(&value).map_err(|error| error.inside(|| member(key)))
            })??;
        }
        self.push("}")
    }
}
