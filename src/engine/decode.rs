//! Turns JSON text into JavaScript values.
//!
//! Unlike QuickJS's parser, this one can keep 64-bit integers exact. It is also about three times as fast on lists of
//! records, because they share their keys, shapes and short strings. The caller must have checked the syntax:
//! malformed text gives an error or a wrong value, though never a bad memory access.
#![expect(unsafe_code, reason = "builds values through the C API, which is the bulk of a large result's cost")]

use std::{borrow::Cow, fmt};

use rquickjs::{Ctx, Value, qjs};
use serde::{Deserializer, de::Visitor};

use super::{
    integers::MAX_SAFE_INTEGER,
    raw,
    shapes::{Shape, Shapes},
    state::RunState,
};

/// JSON text below this many bytes repeats too few keys and strings for the caches to save time.
const WORTH_CACHING: usize = 1024;

/// What an integer beyond 2^53 becomes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LongAs {
    /// The nearest number, as `JSON.parse` must give.
    Number,
    /// A bigint if the integer fits in 64 bits, and otherwise the nearest number.
    BigInt,
}

pub(super) enum DecodeError {
    TooDeep,
    /// Malformed text, or a full heap.
    Failed,
}

pub(super) fn decode<'js>(
    ctx: &Ctx<'js>,
    text: &[u8],
    run: &RunState,
    long_as: LongAs,
) -> Result<Value<'js>, DecodeError> {
    // Decoding makes no garbage, so the cycle collector is paused. Its threshold then rises by twice the heap's growth,
    // so that it does not run straight afterwards.
    let (threshold, used_before) = (raw::gc_threshold(ctx), run.heap_used.get());
    raw::set_gc_threshold(ctx, usize::MAX);
    let (raw_ctx, caches) = (ctx.as_raw().as_ptr(), text.len() >= WORTH_CACHING);
    let strings = vec![(0, qjs::JS_UNDEFINED); if caches { 256 } else { 0 }];
    let mut decoder =
        Decoder { ctx: raw_ctx, run, long_as, text, at: 0, shapes: Shapes::new(raw_ctx), strings, items: Vec::new() };
    let root = caches.then(|| decoder.shapes.root());
    let value = decoder.value(run.bounds.value_depth, root);
    drop(decoder);
    let raised = threshold.saturating_add((run.heap_used.get() - used_before) * 2);
    raw::set_gc_threshold(ctx, raised.min(run.heap_bytes / 4 * 3).max(threshold));
    // SAFETY: the decoder hands over its reference.
    value.map(|value| unsafe { Value::from_raw(ctx.clone(), value) })
}

/// Each method that returns a `JSValue` gives the caller one reference to it.
struct Decoder<'a> {
    ctx: *mut qjs::JSContext,
    run: &'a RunState,
    long_as: LongAs,
    text: &'a [u8],
    at: usize,
    shapes: Shapes<'a>,
    /// A cache of strings of up to seven bytes, such as an enum's members. The key is those bytes and the closing quote.
    strings: Vec<(u64, qjs::JSValue)>,
    /// The elements of the arrays that are still open.
    items: Vec<qjs::JSValue>,
}

impl<'a> Decoder<'a> {
    /// Reads any JSON value. `empty` is the shape with no keys yet that is shared by the objects at this place in the
    /// document, or `None` if their shapes are not cached.
    fn value(&mut self, depth: usize, empty: Option<Shape>) -> Result<qjs::JSValue, DecodeError> {
        let value = match self.peek()? {
            b'{' | b'[' if depth == 0 => return Err(DecodeError::TooDeep),
            b'{' => self.object(depth - 1, empty)?,
            b'[' => self.array(depth - 1, empty)?,
            b'"' => self.string()?,
            b't' => self.word("true", qjs::JS_TRUE),
            b'f' => self.word("false", qjs::JS_FALSE),
            b'n' => self.word("null", qjs::JS_NULL),
            _ => self.number()?,
        };
        checked(value)
    }

    fn object(&mut self, depth: usize, mut shape: Option<Shape>) -> Result<qjs::JSValue, DecodeError> {
        // SAFETY: the context is alive.
        let object = checked(unsafe { qjs::JS_NewObject(self.ctx) })?;
        let filled = self.members(b'}', |decoder| {
            let key = decoder.key(&mut shape)?;
            decoder.peek()?;
            decoder.at += 1;
            let inner =
                shape.filter(|_| matches!(decoder.peek(), Ok(b'{' | b'['))).map(|shape| decoder.shapes.inner(shape));
            let value = decoder.value(depth, inner);
            // SAFETY: `JS_DefinePropertyValue` takes ownership of `value`, and ignores setters such as `__proto__`. The
            // key's atom must be freed here unless a shape owns it.
            unsafe {
                let defined = value
                    .map(|value| qjs::JS_DefinePropertyValue(decoder.ctx, object, key, value, qjs::JS_PROP_C_W_E as _));
                if shape.is_none() {
                    qjs::JS_FreeAtom(decoder.ctx, key);
                }
                if defined? < 0 { Err(DecodeError::Failed) } else { Ok(()) }
            }
        });
        // SAFETY: nothing else refers to the unfinished object.
        filled.map(|()| object).inspect_err(|_| unsafe { qjs::JS_FreeValue(self.ctx, object) })
    }

    fn array(&mut self, depth: usize, empty: Option<Shape>) -> Result<qjs::JSValue, DecodeError> {
        let first = self.items.len();
        self.members(b']', |decoder| decoder.value(depth, empty).map(|item| decoder.items.push(item)))?;
        let items = &self.items[first..];
        let count = items.len().try_into().map_err(|_| DecodeError::Failed)?;
        // SAFETY: the array takes over the items, even if it fails.
        let array = unsafe { qjs::JS_NewArrayFrom(self.ctx, count, items.as_ptr()) };
        self.items.truncate(first);
        Ok(array)
    }

    /// Reads an array or an object up to the bracket `close`, and calls `member` to read each element or field.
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

    /// Reads a key, and extends `shape` with that key. If `shape` is `None` afterwards, the caller must free the atom.
    fn key(&mut self, shape: &mut Option<Shape>) -> Result<qjs::JSAtom, DecodeError> {
        let (text, start) = (self.text, self.at);
        if let Some((next, atom, length)) = shape.and_then(|shape| self.shapes.follow(shape, &text[start..])) {
            (*shape, self.at) = (Some(next), start + length);
            return Ok(atom);
        }
        let string = self.new_string()?;
        // SAFETY: the string is ours to free, and the atom is a new reference.
        let atom = unsafe {
            let atom = qjs::JS_ValueToAtom(self.ctx, string);
            qjs::JS_FreeValue(self.ctx, string);
            atom
        };
        if atom == qjs::JS_ATOM_NULL {
            return Err(DecodeError::Failed);
        }
        *shape = shape.and_then(|shape| self.shapes.extend(shape, &text[start..self.at], atom));
        Ok(atom)
    }

    fn string(&mut self) -> Result<qjs::JSValue, DecodeError> {
        let Some((word, length)) = self.short_string().filter(|_| !self.strings.is_empty()) else {
            return self.new_string();
        };
        let slot = (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        if self.strings[slot].0 == word {
            self.at += length + 2;
        } else {
            let string = self.new_string()?;
            // SAFETY: the cache owned this reference.
            unsafe { qjs::JS_FreeValue(self.ctx, std::mem::replace(&mut self.strings[slot], (word, string)).1) };
        }
        // SAFETY: the cache keeps the value alive.
        Ok(unsafe { qjs::JS_DupValue(self.ctx, self.strings[slot].1) })
    }

    /// The bytes and the length of the string that starts here, if it is short and has no escape.
    fn short_string(&self) -> Option<(u64, usize)> {
        let word = u64::from_le_bytes(*self.text.get(self.at + 1..)?.first_chunk()?);
        // Searches all eight bytes of `word` at once. The lowest set bit lies in the first byte that equals `byte`.
        let find = |byte: u8| {
            let differences = word ^ u64::from_ne_bytes([byte; 8]);
            (differences.wrapping_sub(u64::from_ne_bytes([1; 8])) & !differences & u64::from_ne_bytes([0x80; 8]))
                .trailing_zeros()
        };
        let quote = find(b'"');
        (quote < find(b'\\')).then(|| (word & (u64::MAX >> (63 - quote)), quote as usize / 8))
    }

    fn new_string(&mut self) -> Result<qjs::JSValue, DecodeError> {
        let string = self.quoted()?;
        // SAFETY: the pointer and length describe `string`.
        checked(unsafe { qjs::JS_NewStringLen(self.ctx, string.as_ptr().cast(), string.len() as _) })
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
        let number: f64 = token.parse().map_err(|_| DecodeError::Failed)?;
        if number.abs() > MAX_SAFE_INTEGER && self.long_as == LongAs::BigInt {
            // SAFETY: the context is alive.
            let bigint = unsafe {
                let signed = || token.parse().map(|integer| qjs::JS_NewBigInt64(self.ctx, integer));
                token.parse().map(|integer| qjs::JS_NewBigUint64(self.ctx, integer)).or_else(|_| signed())
            };
            if let Ok(bigint) = bigint {
                self.run.note_integers(|integers| integers.note_exact(token));
                return Ok(bigint);
            }
            self.run.note_integers(|integers| integers.note_number(token));
        }
        // SAFETY: the context is alive.
        Ok(unsafe { qjs::JS_NewNumber(self.ctx, number) })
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
        for value in self.strings.iter().map(|&(_, value)| value).chain(self.items.iter().copied()) {
            // SAFETY: the decoder owns one reference to each cached string and each pending array element.
            unsafe { qjs::JS_FreeValue(self.ctx, value) };
        }
    }
}

fn checked(value: qjs::JSValue) -> Result<qjs::JSValue, DecodeError> {
    // SAFETY: this only reads the tag.
    if unsafe { qjs::JS_IsException(value) } { Err(DecodeError::Failed) } else { Ok(value) }
}

/// Reads a JSON string as bytes, because serde_json refuses lone surrogates when it is asked for a `String`.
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
