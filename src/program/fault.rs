//! Why a source cannot run.

use super::source::cite;
use crate::failure::Position;

/// A syntax error or an exceeded limit, as the model is told of it.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
    pub position: Option<Position>,
    pub hint: Option<String>,
}

impl Refusal {
    /// Writes the position into the message with the module's `file`, because `position` can refer only to the program.
    pub(crate) fn in_module(self, file: &str, source: &str) -> Self {
        let place = self.position.map_or(file.to_owned(), |at| cite(file, source, at));
        Self { message: format!("{}\n  at {place}", self.message), position: None, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusalKind {
    Syntax,
    Limit,
}

/// A [`Refusal`] whose position is still a byte offset.
#[derive(Debug)]
pub(super) struct Fault {
    pub kind: RefusalKind,
    pub message: String,
    pub offset: Option<usize>,
    pub hint: Option<&'static str>,
}

impl Fault {
    pub(super) fn syntax(message: impl Into<String>, offset: Option<usize>) -> Self {
        Self { kind: RefusalKind::Syntax, message: format!("SyntaxError: {}", message.into()), offset, hint: None }
    }

    pub(super) fn limit(message: impl Into<String>, offset: usize) -> Self {
        Self { kind: RefusalKind::Limit, message: message.into(), offset: Some(offset), hint: None }
    }

    pub(super) fn with_hint(self, hint: impl Into<Option<&'static str>>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub(super) fn into_refusal(self, source: &str) -> Refusal {
        let position = self.offset.map(|offset| Position::of(source, offset));
        Refusal { kind: self.kind, message: self.message, position, hint: self.hint.map(String::from) }
    }
}
