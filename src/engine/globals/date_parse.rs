//! Node's `Date.parse`. It reads as much of the text as is ISO 8601, and the rest as numbers, month names and zones.

use jiff::{civil, tz::Offset};
use rquickjs::function::Opt;

use super::{
    calendar::{CYCLE_MS, CYCLE_YEARS, DAY_MS, from_local_clock},
    date_tokens::{Token, Tokens, value},
};
use crate::engine::utf8::Text;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const LAST_MS: i64 = 100_000_000 * DAY_MS;

pub(super) fn parse(text: Opt<Text<'_>>) -> f64 {
    let read = |text: Text| {
        let text = text.utf8();
        let mut tokens = Tokens::new(&text);
        let mut fields = Fields::default();
        if !fields.read_iso(&mut tokens)? {
            fields.read_loosely(&mut tokens)?;
        }
        fields.milliseconds()
    };
    text.0.and_then(read).map_or(f64::NAN, |milliseconds| milliseconds as f64)
}

fn zone_hours(word: &str) -> Option<i64> {
    Some(match word {
        "z" | "ut" | "utc" | "gmt" => 0,
        "edt" => -4,
        "est" | "cdt" => -5,
        "cst" | "mdt" => -6,
        "mst" | "pdt" => -7,
        "pst" => -8,
        _ => return None,
    })
}

#[derive(Default)]
struct Fields {
    /// Year, month and day, in the order written.
    date: Vec<i64>,
    year_first: bool,
    named_month: Option<i64>,
    /// Hour, minute, second and millisecond.
    time: Vec<i64>,
    /// 0 for AM, 12 for PM.
    half_day: Option<i64>,
    offset_sign: Option<i64>,
    offset_hours: Option<i64>,
    offset_minutes: Option<i64>,
}

impl Fields {
    /// Reads the ISO 8601 start of the text, and tells whether that was all of it. Gives `None`, for an invalid date,
    /// if a `T` is followed by anything but an ISO time.
    fn read_iso(&mut self, tokens: &mut Tokens) -> Option<bool> {
        let year = match tokens.take_if(Token::sign) {
            Some(sign) => tokens.fixed(6, i64::from(sign < 0)..=999_999).map(|year| sign * year),
            None => tokens.fixed(4, 0..=9999),
        };
        let Some(year) = year else { return Some(false) };
        self.date.push(year);
        for last in [12, 31] {
            if tokens.skip('-') {
                let Some(number) = tokens.fixed(2, 1..=last) else { return Some(false) };
                self.date.push(number);
            }
        }
        if tokens.skip_word("t") {
            self.read_iso_time(tokens)?;
        } else if tokens.next == Token::End {
            self.set_offset(0);
        } else {
            return Some(false);
        }
        self.year_first = true;
        Some(true)
    }

    fn read_iso_time(&mut self, tokens: &mut Tokens) -> Option<()> {
        self.time.push(tokens.fixed(2, 0..=24)?);
        tokens.skip(':').then_some(())?;
        self.time.push(tokens.fixed(2, 0..=59)?);
        if tokens.skip(':') {
            self.time.push(tokens.fixed(2, 0..=59)?);
            if tokens.skip('.') {
                self.time.push(tokens.fraction()?);
            }
        }
        if tokens.skip_word("z") {
            self.set_offset(0);
        } else if let Some(sign) = tokens.take_if(Token::sign) {
            let (hours, minutes) = match tokens.fixed(4, 0..=2359) {
                Some(both) => (both / 100, both % 100),
                None => (tokens.fixed(2, 0..=23)?, tokens.skip(':').then(|| tokens.fixed(2, 0..=59))??),
            };
            (minutes < 60).then_some(())?;
            (self.offset_sign, self.offset_hours, self.offset_minutes) = (Some(sign), Some(hours), Some(minutes));
        }
        (tokens.next == Token::End).then_some(())
    }

    fn read_loosely(&mut self, tokens: &mut Tokens) -> Option<()> {
        let mut seen_number = !self.date.is_empty();
        loop {
            let token = tokens.take();
            let in_utc = (self.offset_hours, self.offset_minutes) == (Some(0), Some(0));
            match (token, token.sign()) {
                (Token::End, _) => return Some(()),
                (Token::Number(digits), _) => {
                    seen_number = true;
                    self.read_number(value(digits), tokens)?;
                }
                (Token::Word(word), _) => self.read_word(&word.to_ascii_lowercase(), seen_number, tokens)?,
                (_, Some(sign)) if in_utc || !self.time.is_empty() => {
                    seen_number = true;
                    self.read_offset(sign, tokens)?;
                }
                (Token::Symbol('+' | '-' | ')'), _) if seen_number => return None,
                _ => {}
            }
        }
    }

    fn read_number(&mut self, number: i64, tokens: &mut Tokens) -> Option<()> {
        let continues_time = matches!((self.time.len(), number), (1 | 2, 0..60) | (3, 0..1000));
        if tokens.skip(':') {
            (self.time.len() < 4).then(|| self.time.push(number))?;
            if tokens.skip(':') {
                (self.time.len() == 1).then(|| self.time.push(0))?;
            } else {
                tokens.skip('.');
            }
        } else if tokens.skip('.') && continues_time {
            self.time.extend([number, tokens.fraction()?]);
            self.time.resize(4, 0);
        } else if self.offset_hours.is_some() && self.offset_minutes.is_none() && number < 60 {
            self.offset_minutes = Some(number);
        } else if continues_time {
            self.time.push(number);
            self.time.resize(4, 0);
            let next = tokens.next;
            (matches!(next, Token::End | Token::Space) || next.is_word("z") || next.sign().is_some()).then_some(())?;
        } else {
            (self.date.len() < 3).then(|| self.date.push(number))?;
            tokens.skip('-');
        }
        Some(())
    }

    /// Reads AM, PM, a month or a zone. Any other word, such as a weekday, is allowed only before the first number.
    fn read_word(&mut self, word: &str, seen_number: bool, tokens: &mut Tokens) -> Option<()> {
        if matches!(word, "am" | "pm") && !self.time.is_empty() {
            self.half_day = Some(if word == "am" { 0 } else { 12 });
        } else if let Some((month, _)) = (1..).zip(MONTHS).find(|(_, name)| word.starts_with(name)) {
            self.named_month = Some(month);
            tokens.skip('-');
        } else if let Some(hours) = zone_hours(word).filter(|_| seen_number) {
            self.set_offset(hours);
        } else if seen_number || tokens.next.digits().is_some() {
            return None;
        }
        Some(())
    }

    fn read_offset(&mut self, sign: i64, tokens: &mut Tokens) -> Option<()> {
        let digits = tokens.take_if(Token::digits).unwrap_or_default();
        let number = if digits.is_empty() { 0 } else { value(digits) };
        let (hours, minutes) = match digits.len() {
            _ if tokens.next == Token::Symbol(':') => (number, None),
            1 | 2 => (number, Some(0)),
            3 | 4 => (number / 100, Some(number % 100)),
            _ => return None,
        };
        (self.offset_sign, self.offset_hours, self.offset_minutes) = (Some(sign), Some(hours), minutes);
        Some(())
    }

    fn set_offset(&mut self, hours: i64) {
        (self.offset_sign, self.offset_hours, self.offset_minutes) = (Some(hours.signum()), Some(hours.abs()), Some(0));
    }

    fn year_month_day(&self) -> Option<(i64, i64, i64)> {
        let at = |index: usize| self.date.get(index).copied().unwrap_or(1);
        let starts_with_day = (1..=31).contains(self.date.first()?);
        let (year, month, day) = match self.named_month {
            None if self.year_first || !starts_with_day => (at(0), at(1), at(2)),
            None => (at(2), at(0), at(1)),
            Some(month) if starts_with_day => (at(1), month, at(0)),
            Some(month) => (at(0), month, at(1)),
        };
        let century = match year {
            0..50 if !self.year_first => 2000,
            50..100 if !self.year_first => 1900,
            _ => 0,
        };
        ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some((century + year, month, day))
    }

    fn time_of_day(&self) -> Option<i64> {
        let [mut hour, minute, second, milli] = std::array::from_fn(|at| self.time.get(at).copied().unwrap_or(0));
        if let Some(half_day) = self.half_day {
            hour = (hour <= 12).then_some(hour % 12 + half_day)?;
        }
        let time = ((hour * 60 + minute) * 60 + second) * 1000 + milli;
        (minute < 60 && second < 60 && milli < 1000 && time <= DAY_MS).then_some(time)
    }

    fn milliseconds(&self) -> Option<i64> {
        let (year, month, day) = self.year_month_day().filter(|(year, ..)| year.abs() < 300_000)?;
        let cycles = (year - year.clamp(-9000, 9000)) / CYCLE_YEARS;
        let first = civil::DateTime::new((year - cycles * CYCLE_YEARS) as i16, month as i8, 1, 0, 0, 0, 0).ok()?;
        let first = Offset::UTC.to_timestamp(first).ok()?.as_millisecond() + cycles * CYCLE_MS;
        // A day past the end of its month runs into the next one.
        let clock = first + (day - 1) * DAY_MS + self.time_of_day()?;
        let time = match self.offset_sign {
            Some(sign) => {
                clock - sign * (self.offset_hours.unwrap_or(0) * 60 + self.offset_minutes.unwrap_or(0)) * 60_000
            }
            None => from_local_clock(clock),
        };
        (time.abs() <= LAST_MS).then_some(time)
    }
}
