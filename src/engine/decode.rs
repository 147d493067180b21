//! From JSON text to JavaScript values.
//!
//! Unlike QuickJS's parser this keeps 64-bit integers exact, and looks each key up once rather than once a record.
//! The host has checked the text; were it malformed all the same, the result would be an error or a wrong value,
//! never a bad access.
#![expect(unsafe_code, reason = "builds values through the C API, which is the bulk of a large result's cost")]

use std::{borrow::Cow, fmt};

use rquickjs::{Ctx, Value, qjs};
use serde::{Deserializer, de::Visitor};

use super::{raw, state::Run};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
const CACHE_SLOTS: usize = 256;
/// Values up to this length are often repeated, as the members of an enum are.
const SHORT_STRING: usize = 16;

pub(super) enum DecodeError {
    TooDeep,
    /// Malformed text, or a full heap.
    Failed,
}

pub(super) fn decode<'js>(ctx: &Ctx<'js>, text: &str, run: &Run, heap_bytes: usize) -> Result<Value<'js>, DecodeError> {
    // Nothing made here is garbage, so looking for cycles meanwhile would be wasted.
    let (threshold, used_before) = (raw::gc_threshold(ctx), run.heap_used.get());
    raw::set_gc_threshold(ctx, usize::MAX);
    let slots = if text.len() < 1024 { 0 } else { CACHE_SLOTS };
    let mut decoder = Decoder {
        ctx: ctx.as_raw().as_ptr(),
        text: text.as_bytes(),
        at: 0,
        keys: vec![None; slots],
        strings: vec![None; slots],
        items: Vec::new(),
    };
    let value = decoder.value(run.bounds.value_depth);
    drop(decoder);
    let raised = threshold.saturating_add((run.heap_used.get() - used_before) * 2);
    raw::set_gc_threshold(ctx, raised.min(heap_bytes / 4 * 3).max(threshold));
    // SAFETY: the decoder hands over its reference.
    value.map(|value| unsafe { Value::from_raw(ctx.clone(), value) })
}

/// Each method that returns a `JSValue` gives the caller one reference to it.
struct Decoder<'a> {
    ctx: *mut qjs::JSContext,
    text: &'a [u8],
    at: usize,
    keys: Vec<Option<(&'a [u8], qjs::JSAtom)>>,
    strings: Vec<Option<(&'a [u8], qjs::JSValue)>>,
    /// The elements of the arrays that are still open.
    items: Vec<qjs::JSValue>,
}

impl<'a> Decoder<'a> {
    fn value(&mut self, depth: usize) -> Result<qjs::JSValue, DecodeError> {
        let value = match self.peek()? {
            b'{' | b'[' if depth == 0 => return Err(DecodeError::TooDeep),
            b'{' => self.object(depth - 1)?,
            b'[' => self.array(depth - 1)?,
            b'"' => self.string()?,
            b't' => self.word("true", qjs::JS_TRUE),
            b'f' => self.word("false", qjs::JS_FALSE),
            b'n' => self.word("null", qjs::JS_NULL),
            _ => self.number()?,
        };
        checked(value)
    }

    fn object(&mut self, depth: usize) -> Result<qjs::JSValue, DecodeError> {
        // SAFETY: the context is alive.
        let object = checked(unsafe { qjs::JS_NewObject(self.ctx) })?;
        let filled = self.members(b'}', |decoder| {
            let key = decoder.key()?;
            decoder.peek()?;
            decoder.at += 1;
            let value = decoder.value(depth);
            // SAFETY: defining takes over `value`, and ignores setters such as `__proto__`. The atom is ours.
            unsafe {
                let flags = qjs::JS_PROP_C_W_E as _;
                let defined = value.map(|value| qjs::JS_DefinePropertyValue(decoder.ctx, object, key, value, flags));
                qjs::JS_FreeAtom(decoder.ctx, key);
                if defined? < 0 { Err(DecodeError::Failed) } else { Ok(()) }
            }
        });
        // SAFETY: nothing else refers to the unfinished object.
        filled.map(|()| object).inspect_err(|_| unsafe { qjs::JS_FreeValue(self.ctx, object) })
    }

    fn array(&mut self, depth: usize) -> Result<qjs::JSValue, DecodeError> {
        let first = self.items.len();
        self.members(b']', |decoder| decoder.value(depth).map(|item| decoder.items.push(item)))?;
        let items = &self.items[first..];
        let count = items.len().try_into().map_err(|_| DecodeError::Failed)?;
        // SAFETY: the array takes over the items, even if it fails.
        let array = unsafe { qjs::JS_NewArrayFrom(self.ctx, count, items.as_ptr()) };
        self.items.truncate(first);
        Ok(array)
    }

    /// Reads from an opening bracket through `close`.
    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        self.at += 1;
        loop {
            match self.peek()? {
                b',' => self.at += 1,
                byte if byte == close => break,
                _ => member(self)?,
            }
        }
        self.at += 1;
        Ok(())
    }

    fn key(&mut self) -> Result<qjs::JSAtom, DecodeError> {
        let (ctx, key) = (self.ctx, self.quoted()?);
        // SAFETY: the pointer and length describe `key`. Going through a string decodes it as any other text.
        let create = || unsafe {
            let string = checked(qjs::JS_NewStringLen(ctx, key.as_ptr().cast(), key.len() as _))?;
            let atom = qjs::JS_ValueToAtom(ctx, string);
            qjs::JS_FreeValue(ctx, string);
            if atom == qjs::JS_ATOM_NULL { Err(DecodeError::Failed) } else { Ok(atom) }
        };
        let (&Cow::Borrowed(text), Some(slot)) = (&key, self.keys.get_mut(slot_of(&key))) else { return create() };
        let atom = match *slot {
            Some((cached, atom)) if cached == text => atom,
            _ => {
                let atom = create()?;
                if let Some((_, evicted)) = slot.replace((text, atom)) {
                    // SAFETY: the cache owned this reference.
                    unsafe { qjs::JS_FreeAtom(ctx, evicted) };
                }
                atom
            }
        };
        // SAFETY: the cache keeps the atom alive.
        Ok(unsafe { qjs::JS_DupAtom(ctx, atom) })
    }

    fn string(&mut self) -> Result<qjs::JSValue, DecodeError> {
        let (ctx, string) = (self.ctx, self.quoted()?);
        // SAFETY: the pointer and length describe `string`.
        let create = || checked(unsafe { qjs::JS_NewStringLen(ctx, string.as_ptr().cast(), string.len() as _) });
        let slot = (string.len() <= SHORT_STRING).then(|| self.strings.get_mut(slot_of(&string))).flatten();
        let (&Cow::Borrowed(text), Some(slot)) = (&string, slot) else { return create() };
        let value = match *slot {
            Some((cached, value)) if cached == text => value,
            _ => {
                let value = create()?;
                if let Some((_, evicted)) = slot.replace((text, value)) {
                    // SAFETY: the cache owned this reference.
                    unsafe { qjs::JS_FreeValue(ctx, evicted) };
                }
                value
            }
        };
        // SAFETY: the cache keeps the value alive.
        Ok(unsafe { qjs::JS_DupValue(ctx, value) })
    }

    /// The contents of the string that starts here, in UTF-8 that may hold lone surrogates.
    fn quoted(&mut self) -> Result<Cow<'a, [u8]>, DecodeError> {
        let (text, start) = (self.text, self.at);
        let (mut end, mut escaped) = (start + 1, false);
        loop {
            end += text.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)).ok_or(DecodeError::Failed)?;
            if text[end] == b'"' {
                break;
            }
            (end, escaped) = (end + 2, true);
        }
        self.at = end + 1;
        if !escaped {
            return Ok(Cow::Borrowed(&text[start + 1..end]));
        }
        let unescaped = serde_json::Deserializer::from_slice(&text[start..=end]).deserialize_bytes(Bytes);
        unescaped.map(Cow::Owned).map_err(|_| DecodeError::Failed)
    }

    fn number(&mut self) -> Result<qjs::JSValue, DecodeError> {
        let rest = &self.text[self.at..];
        let token = &rest
            [..rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')).count()];
        self.at += token.len();
        if (1..10).contains(&token.len()) && token.iter().all(u8::is_ascii_digit) {
            return Ok(qjs::JS_MKVAL(
                qjs::JS_TAG_INT,
                token.iter().fold(0, |n, digit| n * 10 + i32::from(digit - b'0')),
            ));
        }
        let token = str::from_utf8(token).map_err(|_| DecodeError::Failed)?;
        // SAFETY: the context is alive.
        Ok(unsafe {
            match (token.parse::<u64>(), token.parse::<i64>()) {
                (Ok(large), _) if large > MAX_SAFE_INTEGER => qjs::JS_NewBigUint64(self.ctx, large),
                (_, Ok(large)) if large.unsigned_abs() > MAX_SAFE_INTEGER => qjs::JS_NewBigInt64(self.ctx, large),
                _ => qjs::JS_NewNumber(self.ctx, token.parse().map_err(|_| DecodeError::Failed)?),
            }
        })
    }

    fn word(&mut self, word: &str, value: qjs::JSValue) -> qjs::JSValue {
        self.at += word.len();
        value
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<u8, DecodeError> {
        loop {
            match *self.text.get(self.at).ok_or(DecodeError::Failed)? {
                byte if byte <= b' ' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        let values = self.strings.iter().flatten().map(|&(_, value)| value).chain(self.items.iter().copied());
        // SAFETY: the decoder owns one reference to each.
        unsafe {
            self.keys.iter().flatten().for_each(|&(_, atom)| qjs::JS_FreeAtom(self.ctx, atom));
            values.for_each(|value| qjs::JS_FreeValue(self.ctx, value));
        }
    }
}

fn checked(value: qjs::JSValue) -> Result<qjs::JSValue, DecodeError> {
    // SAFETY: this only reads the tag.
    if unsafe { qjs::JS_IsException(value) } { Err(DecodeError::Failed) } else { Ok(value) }
}

fn slot_of(text: &[u8]) -> usize {
    use std::hash::BuildHasher;
    rustc_hash::FxBuildHasher.hash_one(text) as usize % CACHE_SLOTS
}

/// Asking serde_json for bytes rather than a string lets lone surrogates through.
struct Bytes;

impl Visitor<'_> for Bytes {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}
