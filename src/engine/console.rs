//! How `console` turns its arguments into a line.

use rquickjs::{Coerced, Value};

use super::{
    encode::{EncodeError, Encoder},
    utf8::with_text,
};

/// Appends `values` as Node's `util.format` would, but with objects as compact JSON.
pub(super) fn format<'js>(encoder: &mut Encoder<'_, 'js>, values: &[Value<'js>]) -> Result<(), EncodeError> {
    let Some((first, rest)) = values.split_first() else { return Ok(()) };
    let mut rest = rest.iter();
    match first.as_string().filter(|_| rest.len() > 0) {
        Some(template) => with_text(template, |template| substitute(encoder, template, &mut rest))??,
        None => encoder.bare(first)?,
    }
    rest.try_for_each(|value| {
        encoder.push(" ")?;
        encoder.bare(value)
    })
}

fn substitute<'js>(
    encoder: &mut Encoder<'_, 'js>,
    mut template: &str,
    values: &mut std::slice::Iter<'_, Value<'js>>,
) -> Result<(), EncodeError> {
    while let Some((before, after)) = template.split_once('%') {
        encoder.push(before)?;
        let specifier = after.chars().next().filter(|&c| "sdifjoOc".contains(c));
        template = match specifier.and_then(|specifier| Some((specifier, values.next()?))) {
            Some((specifier, value)) => {
                convert(encoder, specifier, value)?;
                &after[1..]
            }
            None => {
                encoder.push("%")?;
                after.strip_prefix('%').unwrap_or(after)
            }
        };
    }
    encoder.push(template)
}

fn convert<'js>(encoder: &mut Encoder<'_, 'js>, specifier: char, value: &Value<'js>) -> Result<(), EncodeError> {
    let ctx = value.ctx();
    match specifier {
        'c' => Ok(()),
        's' => encoder.bare(value),
        'd' | 'i' | 'f' if value.is_symbol() => encoder.push("NaN"),
        'd' if !value.is_big_int() => encoder.value(&Value::new_number(ctx.clone(), value.get::<Coerced<f64>>()?.0)),
        'i' | 'f' if !value.is_big_int() => {
            let parse: rquickjs::Function<'js> =
                ctx.globals().get(if specifier == 'i' { "parseInt" } else { "parseFloat" })?;
            super::raw::check_stack(ctx)?;
            encoder.value(&parse.call((value.clone(),))?)
        }
        _ => encoder.value(value),
    }
}
