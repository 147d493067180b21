//! From something thrown to a failure in the program's own terms.

use rquickjs::{Ctx, Object, String as JsString, Value};

use super::{state::State, utf8::with_text};
use crate::{
    failure::{ErrorKind, Failure, Position},
    program::Program,
    text::clip,
};

/// The file name under which a program is evaluated.
pub(super) const PROGRAM: &str = "program";
/// Keeps the report small; the host shortens it further for the model.
const MESSAGE_BYTES: usize = 1 << 20;

pub(super) fn describe<'js>(ctx: &Ctx<'js>, state: &State, program: &Program, thrown: Value<'js>) -> Failure {
    let read = || {
        let parts: Object<'js> = state.call(ctx, "describeThrown", (thrown,))?;
        let text = |key: &str| with_text(&parts.get::<_, JsString<'js>>(key)?, str::to_owned);
        rquickjs::Result::Ok((text("name")?, text("message")?, text("stack")?))
    };
    let Ok((name, message, stack)) = read() else {
        return Failure::new(ErrorKind::Exception, "the program threw something that cannot be shown");
    };
    let mut trace: Vec<Position> = frames(program, &stack).map(|(_, position)| position).collect();
    let explanation = program.explain(&name, &clip(&message, MESSAGE_BYTES), trace.first().copied());
    if let Some(corrected) = explanation.position {
        trace.splice(..trace.len().min(1), [corrected]);
    }
    let separator = if explanation.message.is_empty() { "" } else { ": " };
    let message = format!("{}{separator}{}", clip(&name, 200), explanation.message);
    Failure { kind: ErrorKind::Exception, message, trace, hint: explanation.hint }
}

/// The lines of QuickJS's `stack` that lie in the program, at their places in its source.
pub(super) fn own_frames(program: &Program, stack: &str) -> String {
    let line = |(function, Position { line, column })| format!("\n    at {function} ({PROGRAM}:{line}:{column})");
    frames(program, stack).map(line).collect()
}

/// Reads lines such as `    at f (program:3:7)`, and `    at program:3:7` for a syntax error.
fn frames<'a>(program: &'a Program, stack: &'a str) -> impl Iterator<Item = (&'a str, Position)> {
    stack.lines().filter_map(|frame| {
        let frame = frame.trim_start().strip_prefix("at ")?.trim_end_matches(')');
        let (function, place) = frame.rsplit_once(" (").unwrap_or(("<anonymous>", frame));
        let (line, column) = place.strip_prefix(PROGRAM)?.strip_prefix(':')?.split_once(':')?;
        Some((function, program.locate(line.parse().ok()?, column.parse().ok()?)?))
    })
}
