//! Rounds a number to the digits that the `Intl` options ask for.

use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};
use serde::Deserialize;

use super::error::Fallible;

/// The digit options of `Intl.NumberFormat` and `Intl.PluralRules`, as `resolvedOptions` has them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rounding {
    minimum_integer_digits: u8,
    #[serde(default)]
    minimum_fraction_digits: u8,
    maximum_fraction_digits: Option<u8>,
    #[serde(default)]
    minimum_significant_digits: u8,
    maximum_significant_digits: Option<u8>,
    rounding_increment: u16,
    rounding_mode: String,
    rounding_priority: String,
    trailing_zero_display: String,
}

/// Parses the text that JavaScript writes for a finite number.
pub(super) fn parse_decimal(text: &str) -> Fallible<Decimal> {
    // Leaves room to scale and round within a `Decimal`'s 16-bit magnitudes.
    const MOST_DIGITS: i16 = 10_000;
    Decimal::try_from_str(&text.replace("e+", "e"))
        .ok()
        .filter(|value| value.nonzero_magnitude_start() < MOST_DIGITS && value.nonzero_magnitude_end() > -MOST_DIGITS)
        .ok_or_else(|| format!("cannot format a number of more than {MOST_DIGITS} digits").into())
}

impl Rounding {
    pub(super) fn apply(&self, value: &mut Decimal) {
        let by_fraction = self.maximum_fraction_digits.map(|digits| -i16::from(digits));
        let significant_end = |value: &Decimal, digits: u8| value.nonzero_magnitude_start() + 1 - i16::from(digits);
        let by_significance =
            self.maximum_significant_digits.map(|digits| significant_end(value, digits)).filter(|&end| {
                by_fraction
                    .is_none_or(|fraction_end| (end <= fraction_end) == (self.rounding_priority == "morePrecision"))
            });
        let shown_end = if let Some(end) = by_significance {
            value.round_with_mode(end, self.mode());
            significant_end(value, self.minimum_significant_digits)
        } else {
            let (increment, zeros) = self.increment();
            value.round_with_mode_and_increment(by_fraction.unwrap_or(0) + zeros, self.mode(), increment);
            -i16::from(self.minimum_fraction_digits)
        };
        value.absolute.trim_end();
        value.absolute.pad_end(shown_end);
        if self.trailing_zero_display == "stripIfInteger" {
            value.absolute.trim_end_if_integer();
        }
        value.absolute.trim_start();
        value.absolute.pad_start(self.minimum_integer_digits.into());
    }

    /// Splits `roundingIncrement` into its leading digits and a power of ten: 250 is 25 and 1.
    fn increment(&self) -> (RoundingIncrement, i16) {
        let zeros = (1..=3).take_while(|&zeros| self.rounding_increment.is_multiple_of(10_u16.pow(zeros))).count();
        let increment = match self.rounding_increment / 10_u16.pow(zeros as u32) {
            2 => RoundingIncrement::MultiplesOf2,
            5 => RoundingIncrement::MultiplesOf5,
            25 => RoundingIncrement::MultiplesOf25,
            _ => RoundingIncrement::MultiplesOf1,
        };
        (increment, zeros as i16)
    }

    fn mode(&self) -> SignedRoundingMode {
        use SignedRoundingMode::{Ceil, Floor, HalfCeil, HalfFloor, Unsigned};
        match self.rounding_mode.as_str() {
            "ceil" => Ceil,
            "floor" => Floor,
            "halfCeil" => HalfCeil,
            "halfFloor" => HalfFloor,
            "expand" => Unsigned(UnsignedRoundingMode::Expand),
            "trunc" => Unsigned(UnsignedRoundingMode::Trunc),
            "halfTrunc" => Unsigned(UnsignedRoundingMode::HalfTrunc),
            "halfEven" => Unsigned(UnsignedRoundingMode::HalfEven),
            _ => Unsigned(UnsignedRoundingMode::HalfExpand),
        }
    }
}
