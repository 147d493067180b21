//! A statement that SQLite and PostgreSQL both understand, and a transaction made of them.

use std::time::Duration;

/// SQL with parameters `$1`, `$2` and so on. `{now}` stands for the database's clock in Unix milliseconds, so that the
/// machines' clocks need not agree, and `{key}` for a text type that sorts by bytes.
pub(super) struct Statement {
    pub(super) sql: &'static str,
    pub(super) parameters: Vec<Parameter>,
}

impl Statement {
    pub(super) fn new<const N: usize>(sql: &'static str, parameters: [Parameter; N]) -> Self {
        Self { sql, parameters: parameters.into() }
    }
}

pub(super) enum Parameter {
    Text(String),
    Integer(Option<i64>),
}

pub(super) fn text(text: impl Into<String>) -> Parameter {
    Parameter::Text(text.into())
}

/// An integer, capped so that the database can add a time to it.
pub(super) fn integer(number: impl Into<Option<u64>>) -> Parameter {
    Parameter::Integer(number.into().map(|number| number.min(1 << 60) as i64))
}

pub(super) fn millis(duration: impl Into<Option<Duration>>) -> Parameter {
    integer(duration.into().map(|duration| u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
}

/// Statements that take effect together. Its result is the rows of `first`.
pub(super) struct Transaction {
    pub(super) first: Statement,
    /// These run only if `first` gives a row.
    pub(super) rest: Vec<Statement>,
    pub(super) is_durable: bool,
}

impl From<Statement> for Transaction {
    fn from(first: Statement) -> Self {
        Self { first, rest: Vec::new(), is_durable: false }
    }
}

/// Rows whose columns are all text.
pub(super) type Rows = Vec<Vec<String>>;
