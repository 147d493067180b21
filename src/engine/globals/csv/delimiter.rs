//! Finds the delimiter of a CSV text that does not name one.

use super::records::{Malformed, Records};

/// The comma is last, because the last of equally good candidates wins.
const CANDIDATES: [u8; 4] = *b"|\t;,";
const SAMPLE_ROWS: usize = 100;

/// What the first rows look like when they are split at one candidate.
struct Trial {
    delimiter: u8,
    widths: Vec<usize>,
    is_well_quoted: bool,
    /// Whether an unquoted field holds a quote, which suggests that this delimiter split a quoted field in two.
    has_stray_quote: bool,
}

impl Trial {
    fn new(text: &str, start: usize, delimiter: u8, quotes: bool) -> Self {
        let mut trial = Self { delimiter, widths: Vec::new(), is_well_quoted: true, has_stray_quote: false };
        for record in Records::new(text, start, delimiter, quotes).take(SAMPLE_ROWS) {
            let Ok(record) = record else { return Self { is_well_quoted: false, ..trial } };
            trial.widths.push(record.fields.len());
            trial.has_stray_quote |= record.fields.iter().any(|field| !field.is_quoted && field.text.contains('"'));
        }
        trial
    }

    fn splits_first_row(&self) -> bool {
        self.widths.first().is_some_and(|&width| width > 1)
    }

    fn is_table(&self) -> bool {
        self.is_well_quoted && self.splits_first_row() && self.widths.iter().all(|&width| width == self.widths[0])
    }

    fn split_rows(&self) -> usize {
        self.widths.iter().filter(|&&width| width > 1).count()
    }
}

pub(super) fn detect(text: &str, start: usize, quotes: bool) -> Result<u8, Malformed> {
    let present = CANDIDATES.into_iter().filter(|delimiter| text.as_bytes().contains(delimiter));
    let trials: Vec<_> = present.map(|delimiter| Trial::new(text, start, delimiter, quotes)).collect();
    let mut tables: Vec<_> = trials.iter().filter(|trial| trial.is_table()).collect();
    if tables.iter().any(|trial| !trial.has_stray_quote) {
        tables.retain(|trial| !trial.has_stray_quote);
    }
    match tables[..] {
        [only] => Ok(only.delimiter),
        [.., one, other] => {
            let [one, other] = [one, other].map(|trial| char::from(trial.delimiter).to_string());
            Err(Malformed(start, format!("the delimiter could be {one:?} or {other:?}. Pass {{ delimiter }}")))
        }
        // No delimiter gives rows of equal width. Take the likeliest, so that the error names the uneven row.
        [] => {
            let likely =
                trials.iter().filter(|it| it.splits_first_row() || it.split_rows() * 2 >= it.widths.len().max(1));
            Ok(likely.max_by_key(|trial| trial.split_rows()).map_or(b',', |trial| trial.delimiter))
        }
    }
}
