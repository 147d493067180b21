//! Compares strings for `localeCompare` and `Intl.Collator`.

use icu_collator::{
    Collator, CollatorBorrowed,
    options::{AlternateHandling, CaseLevel, CollatorOptions, Strength},
};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Function, Object, Result};
use serde::Deserialize;

use super::{
    cache::Cache,
    error::{Fallible, throwing},
};
use crate::engine::utf8::Text;

thread_local! {
    static DEFAULT: Option<CollatorBorrowed<'static>> = Collator::try_new(Default::default(), Default::default()).ok();
    static COLLATORS: Cache<CollatorBorrowed<'static>> = const { Cache::new() };
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    /// A tag whose keywords `co`, `kf` and `kn` hold the options `collation`, `caseFirst` and `numeric`.
    locale: String,
    sensitivity: String,
    ignore_punctuation: bool,
}

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    native.set("compare", Function::new(native.ctx().clone(), compare)?)
}

/// Without `options`, compares as in `en-US`.
fn compare<'js>(ctx: Ctx<'js>, options: Option<Text<'js>>, left: Text<'js>, right: Text<'js>) -> Result<i32> {
    let order = |collator: &CollatorBorrowed| Ok(collator.compare(&left.utf8(), &right.utf8()) as i32);
    throwing(&ctx, || match &options {
        Some(options) => COLLATORS.with(|cache| cache.with(&options.utf8(), build, order)),
        None => DEFAULT.with(|collator| order(collator.as_ref().ok_or("the default collation is missing")?)),
    })
}

fn build(Options { locale, sensitivity, ignore_punctuation }: Options) -> Fallible<CollatorBorrowed<'static>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling =
        Some(if ignore_punctuation { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
    Ok(Collator::try_new(locale.parse::<Locale>()?.into(), options)?)
}
