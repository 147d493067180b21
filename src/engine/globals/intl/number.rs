//! `Intl.NumberFormat`. It reads ICU4X's data directly, because ICU4X's formatters cannot combine all the options.

use fixed_decimal::{Decimal, Sign, SignDisplay};
use icu_decimal::provider::{Baked, DecimalCompactLongV1, DecimalCompactShortV1, DecimalDigitsV1, DecimalSymbolsV1};
use icu_locale_core::Locale;
use icu_pattern::PatternItem;
use icu_plurals::PluralRules;
use icu_provider::prelude::*;
use rquickjs::{Ctx, Function, Object, Result};
use serde::Deserialize;

use super::rounding::{Rounding, parse_decimal};
use super::{
    cache::Cache,
    error::{Fallible, throwing},
    parts::{LITERAL, Parts},
};
use crate::engine::utf8::Text;

thread_local! {
    static FORMATTERS: Cache<Formatter> = const { Cache::new() };
}

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    native.set("formatNumber", Function::new(native.ctx().clone(), format)?)
}

fn format<'js>(ctx: Ctx<'js>, options: Text<'js>, number: Text<'js>, to_parts: bool) -> Result<Parts> {
    let write = |formatter: &Formatter| formatter.format(&number.utf8(), Parts::new(to_parts));
    throwing(&ctx, || FORMATTERS.with(|cache| cache.with(&options.utf8(), Formatter::new, write)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    locale: String,
    numbering_system: String,
    style: String,
    /// The option's value `false` arrives as `"never"`.
    use_grouping: String,
    notation: String,
    #[serde(default)]
    compact_display: String,
    sign_display: String,
    affixes: Affixes,
    /// Replaces `affixes` when the number is scaled, as in 1.2K or 1.2E3.
    scaled_affixes: Affixes,
    decimal_symbol: String,
    group_symbol: String,
    exponent_symbol: String,
    nan_symbol: String,
    #[serde(flatten)]
    rounding: Rounding,
}

/// The parts to write for each sign, as a type and a text. The type `number` marks the place of the digits, and `gap` a
/// space that is written only next to digits.
#[derive(Deserialize)]
struct Affixes {
    unsigned: Vec<(String, String)>,
    negative: Vec<(String, String)>,
    positive: Vec<(String, String)>,
}

struct Formatter {
    options: Options,
    symbols: DataPayload<DecimalSymbolsV1>,
    digits: [char; 10],
    compact: Option<(DataPayload<DecimalCompactShortV1>, PluralRules)>,
}

impl Formatter {
    fn new(options: Options) -> Fallible<Self> {
        let locale: Locale = options.locale.parse()?;
        let numbering_system = &options.numbering_system;
        // ICU4X stores the symbols of a locale's default numbering system under the empty name.
        let symbols = load(&locale, numbering_system).or_else(|_| load(&locale, ""))?;
        let patterns = match options.compact_display.as_str() {
            "" => None,
            // Currencies have only the short compact form.
            "long" if options.style != "currency" => Some(load::<DecimalCompactLongV1>(&locale, "")?.cast()),
            _ => Some(load::<DecimalCompactShortV1>(&locale, "")?),
        };
        let compact = patterns.zip(PluralRules::try_new_cardinal((&locale).into()).ok());
        let digits = *load::<DecimalDigitsV1>(&Locale::UNKNOWN, numbering_system)?.get();
        Ok(Self { options, symbols, digits, compact })
    }

    fn format(&self, number: &str, mut parts: Parts) -> Fallible<Parts> {
        // NaN and the infinities are formatted as a finite number of the same sign, whose digits `word` then replaces.
        let (number, word) = match number {
            "NaN" => ("0", Some(("nan", self.options.nan_symbol.as_str()))),
            "Infinity" => ("1e300", Some(("infinity", "∞"))),
            "-Infinity" => ("-1e300", Some(("infinity", "∞"))),
            finite => (finite, None),
        };
        let (mut value, exponent) = self.scale_and_round(parse_decimal(number)?);
        value.apply_sign_display(match self.options.sign_display.as_str() {
            "always" => SignDisplay::Always,
            "never" => SignDisplay::Never,
            "exceptZero" => SignDisplay::ExceptZero,
            "negative" => SignDisplay::Negative,
            _ => SignDisplay::Auto,
        });
        let affixes =
            if exponent == 0 || word.is_some() { &self.options.affixes } else { &self.options.scaled_affixes };
        let pieces = match value.sign {
            Sign::Negative => &affixes.negative,
            Sign::Positive => &affixes.positive,
            _ => &affixes.unsigned,
        };
        for (kind, text) in pieces {
            match (kind.as_str(), word) {
                ("number", None) => self.write_in_notation(&value, exponent, &mut parts),
                ("number", Some((kind, word))) => parts.push(kind, word),
                ("gap", None) => parts.push(LITERAL, text),
                ("gap", Some(_)) => {}
                _ => parts.push(kind, text),
            }
        }
        Ok(parts)
    }

    /// Returns the digits to show and their exponent. In compact notation, 1234 gives 1.2 and 3.
    fn scale_and_round(&self, mut value: Decimal) -> (Decimal, i16) {
        if self.options.style == "percent" {
            value.multiply_pow10(2);
        }
        let scaled = |magnitude| {
            let exponent = self.exponent_for(magnitude);
            let mut scaled = value.clone();
            scaled.multiply_pow10(-exponent);
            self.options.rounding.apply(&mut scaled);
            (scaled, exponent)
        };
        let magnitude = value.nonzero_magnitude_start();
        let (rounded, exponent) = scaled(magnitude);
        // Rounding may carry: 999,999 is 1M and not 1000K.
        let carried = !rounded.is_zero() && rounded.nonzero_magnitude_start() + exponent > magnitude;
        if carried { scaled(magnitude + 1) } else { (rounded, exponent) }
    }

    fn exponent_for(&self, magnitude: i16) -> i16 {
        match (&self.compact, self.options.notation.as_str()) {
            (Some((patterns, _)), _) => (patterns.get().0.iter())
                .take_while(|entry| i16::from(entry.sized) <= magnitude)
                .last()
                .map_or(0, |entry| (entry.sized - entry.variable.get_default().0.get()).into()),
            (_, "scientific") => magnitude,
            (_, "engineering") => magnitude - magnitude.rem_euclid(3),
            _ => 0,
        }
    }

    fn write_in_notation(&self, value: &Decimal, exponent: i16, parts: &mut Parts) {
        let magnitude = value.nonzero_magnitude_start() + exponent;
        if let Some((patterns, plurals)) = &self.compact
            && let Some(entry) = patterns.get().0.iter().take_while(|entry| i16::from(entry.sized) <= magnitude).last()
        {
            for item in entry.variable.get(value.into(), plurals).1.iter() {
                match item {
                    PatternItem::Literal(text) => parts.push_symbol("compact", text),
                    PatternItem::Placeholder(_) => self.write_digits(value, parts),
                }
            }
            return;
        }
        self.write_digits(value, parts);
        if matches!(self.options.notation.as_str(), "scientific" | "engineering") {
            parts.push("exponentSeparator", &self.options.exponent_symbol);
            if exponent < 0 {
                parts.push_symbol("exponentMinusSign", self.symbols.get().minus_sign_prefix());
            }
            for digit in exponent.unsigned_abs().to_string().bytes() {
                self.write_digit("exponentInteger", digit - b'0', parts);
            }
        }
    }

    fn write_digits(&self, value: &Decimal, parts: &mut Parts) {
        let sizes = self.symbols.get().grouping_sizes;
        let primary = i16::from(sizes.primary);
        let secondary = if sizes.secondary == 0 { primary } else { sizes.secondary.into() };
        let least_before_group = match self.options.use_grouping.as_str() {
            "always" => 1,
            "min2" => sizes.min_grouping.max(2).into(),
            "auto" => sizes.min_grouping.into(),
            _ => i16::MAX,
        };
        let grouped = primary > 0 && value.magnitude_range().end() + 1 - primary >= least_before_group;
        for magnitude in value.magnitude_range().rev() {
            if magnitude == -1 {
                parts.push("decimal", &self.options.decimal_symbol);
            }
            self.write_digit(if magnitude < 0 { "fraction" } else { "integer" }, value.digit_at(magnitude), parts);
            if grouped && magnitude >= primary && (magnitude - primary) % secondary == 0 {
                parts.push("group", &self.options.group_symbol);
            }
        }
    }

    fn write_digit(&self, kind: &str, digit: u8, parts: &mut Parts) {
        parts.push(kind, self.digits[usize::from(digit)].encode_utf8(&mut [0; 4]));
    }
}

fn load<M: DataMarker>(locale: &Locale, attributes: &str) -> Fallible<DataPayload<M>>
where
    Baked: DataProvider<M>,
{
    let locale = M::make_locale(locale.into());
    let attributes =
        DataMarkerAttributes::try_from_str(attributes).map_err(|_| format!("invalid name {attributes}"))?;
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale);
    let mut metadata = DataRequestMetadata::default();
    metadata.silent = true;
    Ok(Baked.load(DataRequest { id, metadata })?.payload)
}
