//! The order of strings.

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
    static COLLATORS: Cache<CollatorBorrowed<'static>> = const { Cache::new() };
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    /// Carries the other options as its `co`, `kf` and `kn` keywords.
    locale: String,
    sensitivity: String,
    ignore_punctuation: bool,
}

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    native.set("compare", Function::new(native.ctx().clone(), compare)?)
}

fn compare<'js>(ctx: Ctx<'js>, options: Text<'js>, left: Text<'js>, right: Text<'js>) -> Result<i32> {
    let order = |collator: &CollatorBorrowed| Ok(collator.compare(&left.utf8(), &right.utf8()) as i32);
    throwing(&ctx, || COLLATORS.with(|cache| cache.with(&options.utf8(), build, order)))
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
