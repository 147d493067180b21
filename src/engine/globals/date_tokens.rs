//! The words, numbers and symbols of a written date.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Word(&'a str),
    Symbol(char),
    Space,
    /// Text in parentheses.
    Remark,
    End,
}

pub(super) struct Tokens<'a> {
    pub(super) next: Token<'a>,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut tokens = Self { next: Token::End, rest: text };
        tokens.take();
        tokens
    }

    pub(super) fn take(&mut self) -> Token<'a> {
        let is_space = |c: char| c.is_whitespace() || c == '\u{FEFF}';
        let is_letter = |c: char| c >= 'A' && !is_space(c);
        let rest = self.rest;
        let run = |within: &dyn Fn(char) -> bool| &rest[..rest.find(|c| !within(c)).unwrap_or(rest.len())];
        let (token, length) = match rest.chars().next() {
            None | Some('\0') => (Token::End, 0),
            Some('0'..='9') => {
                let digits = run(&|c| c.is_ascii_digit());
                (Token::Number(digits), digits.len())
            }
            Some(c) if is_letter(c) => {
                let word = run(&is_letter);
                (Token::Word(word), word.len())
            }
            Some(c) if is_space(c) => (Token::Space, c.len_utf8()),
            Some('(') => {
                let mut depth = 0;
                let closing = rest.bytes().position(|byte| {
                    depth += i64::from(byte == b'(') - i64::from(byte == b')');
                    depth == 0
                });
                (Token::Remark, closing.map_or(rest.len(), |index| index + 1))
            }
            Some(c) => (Token::Symbol(c), 1),
        };
        self.rest = &rest[length..];
        std::mem::replace(&mut self.next, token)
    }

    pub(super) fn skip(&mut self, symbol: char) -> bool {
        self.take_if(|token| (token == Token::Symbol(symbol)).then_some(())).is_some()
    }

    pub(super) fn skip_word(&mut self, word: &str) -> bool {
        self.take_if(|token| token.is_word(word).then_some(())).is_some()
    }

    pub(super) fn take_if<T>(&mut self, read: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        read(self.next).inspect(|_| _ = self.take())
    }

    /// A number of exactly `width` digits, within `range`.
    pub(super) fn fixed(&mut self, width: usize, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
        self.take_if(|token| token.digits().filter(|d| d.len() == width).map(value).filter(|n| range.contains(n)))
    }

    /// The digits after a decimal point, in thousandths.
    pub(super) fn fraction(&mut self) -> Option<i64> {
        let digits = self.take_if(Token::digits)?;
        let kept = digits.len().min(3);
        Some(value(&digits[..kept]) * 10_i64.pow(3 - kept as u32))
    }
}

impl<'a> Token<'a> {
    pub(super) fn digits(self) -> Option<&'a str> {
        if let Self::Number(digits) = self { Some(digits) } else { None }
    }

    pub(super) fn sign(self) -> Option<i64> {
        match self {
            Self::Symbol('+') => Some(1),
            Self::Symbol('-') => Some(-1),
            _ => None,
        }
    }

    pub(super) fn is_word(self, wanted: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(wanted))
    }
}

pub(super) fn value(digits: &str) -> i64 {
    digits.parse().unwrap_or(i32::MAX).into()
}
