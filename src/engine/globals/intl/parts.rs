//! Collects a formatted number, as one string or as the parts of `formatToParts`.

use rquickjs::{Array, Ctx, IntoJs, Object, Result, Value};

pub(super) const LITERAL: &str = "literal";

/// A formatted number. JavaScript receives it as a string, or as the array that `formatToParts` returns.
pub(super) struct Parts {
    text: String,
    /// Each part's type and offset. `None` if the caller wants only the string.
    starts: Option<Vec<(String, usize)>>,
}

impl Parts {
    pub(super) fn new(to_parts: bool) -> Self {
        Self { text: String::with_capacity(32), starts: to_parts.then(Vec::new) }
    }

    pub(super) fn push(&mut self, kind: &str, text: &str) {
        if let Some(starts) = &mut self.starts
            && !text.is_empty()
            && starts.last().is_none_or(|(last, _)| last != kind)
        {
            starts.push((kind.into(), self.text.len()));
        }
        self.text.push_str(text);
    }

    /// Adds a symbol, whose surrounding spaces and direction marks count as literal text.
    pub(super) fn push_symbol(&mut self, kind: &str, text: &str) {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{200E}' | '\u{200F}' | '\u{061C}');
        let (before, rest) = text.split_at(text.len() - text.trim_start_matches(is_padding).len());
        let (symbol, after) = rest.split_at(rest.trim_end_matches(is_padding).len());
        self.push(LITERAL, before);
        self.push(kind, symbol);
        self.push(LITERAL, after);
    }
}

impl<'js> IntoJs<'js> for Parts {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let Some(starts) = self.starts else { return self.text.into_js(ctx) };
        let parts = Array::new(ctx.clone())?;
        for (index, (kind, start)) in starts.iter().enumerate() {
            let end = starts.get(index + 1).map_or(self.text.len(), |&(_, next)| next);
            let part = Object::new(ctx.clone())?;
            part.set("type", kind)?;
            part.set("value", &self.text[*start..end])?;
            parts.set(index, part)?;
        }
        Ok(parts.into_value())
    }
}
