//! Turns JavaScript values into text: exact JSON for the host, or a readable form for the model.

use rquickjs::{Array, Atom, Coerced, Ctx, Filter, Object, Type, Value, atom::PredefinedAtom};

use super::{integers::MAX_SAFE_INTEGER, raw, state::RunState, utf8::with_text};
use crate::text::{byte_size, clip, member};

/// The deepest nesting that is printed. Real values are shallower, and this depth cannot overflow the stack.
const READABLE_DEPTH: usize = 2000;
/// What a promise becomes in a string, plain or encoded for a URL.
const PROMISE_TEXTS: [&str; 3] = ["[object Promise]", "object%20Promise%5D", "object+Promise%5D"];
const KEEP_DIGITS: &str = "Beyond 2^53 use a bigint (123n) or a string. For JSON text: \
    JSON.parse(text, (k, v, { source }) => /^-?\\d{16,}$/.test(source) ? BigInt(source) : v)";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// JSON where that can show the value, and a label such as `Map[…]` where it cannot.
    Readable,
    /// JSON for a program's result. This and the styles below refuse a value that JSON would corrupt.
    Returned,
    /// JSON for a tool's arguments. This style also refuses an integer that JavaScript had to round.
    Argument,
    /// JSON for `store`, from which `load` gets a number back as a number, whatever its size.
    Stored,
}

pub(super) enum EncodeError {
    /// The value cannot be written. The message is its path followed by `problem`, such as "is NaN, which JSON cannot
    /// carry". `path` lists the innermost key first.
    Refused {
        problem: String,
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
    fn rounded(shown: &str, original: &str) -> Self {
        let problem = format!("has {}, which was rounded from {}. {KEEP_DIGITS}", clip(shown, 40), clip(original, 40));
        Self::Refused { problem, path: Vec::new() }
    }

    fn inside(mut self, step: impl FnOnce() -> String) -> Self {
        if let Self::Refused { path, .. } = &mut self {
            path.push(step());
        }
        self
    }
}

pub(super) struct Encoder<'a, 'js> {
    ctx: &'a Ctx<'js>,
    run: &'a RunState,
    style: Style,
    max_bytes: usize,
    ancestors: Vec<Object<'js>>,
    pub(super) text: String,
    /// Whether the text written so far is valid JSON, which in the readable style it need not be.
    pub(super) is_json: bool,
}

impl<'a, 'js> Encoder<'a, 'js> {
    pub(super) fn new(ctx: &'a Ctx<'js>, run: &'a RunState, style: Style) -> Self {
        let max_bytes = run.bounds.value_bytes;
        Self { ctx, run, style, max_bytes, ancestors: Vec::new(), text: String::new(), is_json: true }
    }

    pub(super) fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// The JSON text of `value`, or an error message that says why it has none. The message calls the value `name`.
    pub(super) fn into_json(mut self, value: &Value<'js>, name: &str) -> rquickjs::Result<Result<String, String>> {
        Ok(Err(match self.value(value) {
            Ok(()) => return Ok(Ok(self.text)),
            Err(EncodeError::Thrown(error)) => return Err(error),
            Err(EncodeError::TooDeep) => {
                format!("{name} is nested more than {} levels deep", self.run.bounds.value_depth)
            }
            Err(EncodeError::TooLarge) => format!("{name} is larger than {}", byte_size(self.max_bytes)),
            Err(EncodeError::Refused { problem, path }) => {
                let path: String = path.into_iter().rev().collect();
                let place = if path.is_empty() { name } else { path.strip_prefix('.').unwrap_or(&path) };
                format!("{} {problem}", clip(place, 200))
            }
        }))
    }

    /// Appends a value as `console.log` does: a string without quotes, and an error without brackets.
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
            return self.non_json(&format!("Symbol({})", description.unwrap_or_default()));
        }
        let Coerced::<String>(text) = value.get()?;
        match (value.type_of(), value.as_float()) {
            (_, Some(number)) if !number.is_finite() => self.non_json(&text),
            (_, Some(number)) if number.abs() > MAX_SAFE_INTEGER => self.large_number(number, &text),
            (Type::BigInt, _) if text.parse::<i64>().is_err() && text.parse::<u64>().is_err() => self.non_json(&text),
            (Type::BigInt, _) => self.refuse_rounded_digits(&text).and_then(|()| self.push(&text)),
            (Type::Undefined, _) if self.style == Style::Readable => self.non_json(&text),
            (Type::Undefined, _) => self.push("null"),
            _ => self.push(&text),
        }
    }

    /// Appends a number beyond 2^53, which JavaScript writes as `text`.
    fn large_number(&mut self, number: f64, text: &str) -> Result<(), EncodeError> {
        let integers = self.run.integers.borrow();
        let source = integers.source_of(number);
        let sign = if number < 0.0 { "-" } else { "" };
        match (self.style, source) {
            (Style::Argument, Some(source)) if source.is_rounded => Err(EncodeError::rounded(text, &source.digits)),
            (Style::Argument, Some(source)) => self.push(&format!("{sign}{}", source.digits)),
            // `.0` makes `load` give a number, not a bigint. Storing the original digits lets a later run detect that
            // the number was rounded.
            (Style::Stored, Some(source)) => self.push(&format!("{sign}{}.0", source.digits)),
            (Style::Stored, None) => self.push(&format!("{number:e}")),
            _ => self.push(text),
        }
    }

    /// Refuses a string or a bigint that a program has made from a rounded number.
    fn refuse_rounded_digits(&self, text: &str) -> Result<(), EncodeError> {
        if matches!(self.style, Style::Argument | Style::Stored)
            && let Some((digits, source)) = self.run.integers.borrow().find_rounded(text, self.run.program.code())
        {
            return Err(EncodeError::rounded(digits, &source.digits));
        }
        Ok(())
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
        self.refuse_rounded_digits(text)?;
        if self.run.has_stringified_promise.get()
            && self.style == Style::Argument
            && PROMISE_TEXTS.iter().any(|promise| text.contains(promise))
        {
            let problem = "has [object Promise], the text of a promise. Await the promise first".to_owned();
            return Err(EncodeError::Refused { problem, path: Vec::new() });
        }
        if text.len() < 64 && !text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            self.text.extend(["\"", text]);
            return self.push("\"");
        }
        self.push(&serde_json::to_string(text).unwrap_or_default())
    }

    /// Appends something that JSON has no form for.
    fn non_json(&mut self, what: &str) -> Result<(), EncodeError> {
        self.is_json = false;
        if self.style == Style::Readable {
            return self.push(what);
        }
        let problem = format!("is {}, which JSON cannot carry", clip(what, 100));
        Err(EncodeError::Refused { problem, path: Vec::new() })
    }

    fn object(&mut self, object: &Object<'js>, bare: bool) -> Result<(), EncodeError> {
        if self.ancestors.contains(object) {
            return self.non_json("[Circular]");
        }
        match self.style {
            Style::Readable if self.ancestors.len() >= READABLE_DEPTH => return self.non_json("[nested too deeply]"),
            Style::Readable => {}
            _ if self.ancestors.len() >= self.run.bounds.value_depth => return Err(EncodeError::TooDeep),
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

    /// Appends an object that is not plain data, in the form that `formOf` in `values.js` gives it.
    fn special(&mut self, object: &Object<'js>, bare: bool) -> Result<(), EncodeError> {
        let readable = self.style == Style::Readable;
        let arguments = (object.clone(), raw::class_name(object), readable, bare);
        let form: Object<'js> = self.run.call(self.ctx, "formOf", arguments)?;
        if let Some(label) = form.get::<_, Option<rquickjs::String<'js>>>("label")? {
            with_text(&label, |label| self.non_json(label))??;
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
            if value.is_undefined() && self.style != Style::Readable {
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
