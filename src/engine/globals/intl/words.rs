//! Plurals, letter case and graphemes.

use icu_casemap::CaseMapper;
use icu_locale_core::Locale;
use icu_plurals::{PluralCategory, PluralRules};
use icu_segmenter::GraphemeClusterSegmenter;
use rquickjs::{Array, Ctx, Function, Object, Result};

use super::error::{Fallible, throwing};
use super::rounding::{Rounding, parse_decimal};
use crate::engine::utf8::Text;

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("pluralCategory", Function::new(ctx.clone(), plural_category)?)?;
    native.set("pluralCategories", Function::new(ctx.clone(), plural_categories)?)?;
    native.set("changeCase", Function::new(ctx.clone(), change_case)?)?;
    native.set("graphemeEnds", Function::new(ctx.clone(), grapheme_ends)?)
}

fn plural_rules(locale: &str, ordinal: bool) -> Fallible<PluralRules> {
    let new = if ordinal { PluralRules::try_new_ordinal } else { PluralRules::try_new_cardinal };
    Ok(new(locale.parse::<Locale>()?.into())?)
}

fn category_name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}

fn plural_category(
    ctx: Ctx<'_>,
    locale: String,
    ordinal: bool,
    rounding: String,
    number: String,
) -> Result<&'static str> {
    throwing(&ctx, || {
        let mut value = parse_decimal(&number)?;
        serde_json::from_str::<Rounding>(&rounding)?.apply(&mut value);
        Ok(category_name(plural_rules(&locale, ordinal)?.category_for(&value)))
    })
}

fn plural_categories(ctx: Ctx<'_>, locale: String, ordinal: bool) -> Result<Vec<&'static str>> {
    throwing(&ctx, || Ok(plural_rules(&locale, ordinal)?.categories().map(category_name).collect()))
}

fn change_case<'js>(ctx: Ctx<'js>, language: String, upper: bool, text: Text<'js>) -> Result<String> {
    throwing(&ctx, || {
        let (mapper, language, text) = (CaseMapper::new(), language.parse()?, text.utf8());
        Ok(if upper {
            mapper.uppercase_to_string(&text, &language)
        } else {
            mapper.lowercase_to_string(&text, &language)
        }
        .into_owned())
    })
}

/// The offset at which each grapheme ends, in UTF-16 code units.
fn grapheme_ends<'js>(ctx: Ctx<'js>, text: Text<'js>) -> Result<Array<'js>> {
    let units: Vec<u16> = text.utf8().encode_utf16().collect();
    let ends = Array::new(ctx)?;
    for (index, end) in GraphemeClusterSegmenter::new().segment_utf16(&units).skip(1).enumerate() {
        ends.set(index, end)?;
    }
    Ok(ends)
}
