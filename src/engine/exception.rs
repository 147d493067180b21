//! Turns a thrown value into a failure, with positions in the program's source and a hint.

use rquickjs::{Ctx, Object, Value, function::Constructor};

use super::{state::RunState, utf8::Text};
use crate::{
    failure::{ErrorKind, Failure, Position},
    program::{Location, Program},
    text::clip,
};

/// The file name under which a program is evaluated.
pub(super) const PROGRAM: &str = "program";
/// The most bytes of an error's message that are sent to the host, which shortens it further for the model.
const MESSAGE_BYTES: usize = 1 << 20;

pub(super) fn describe<'js>(ctx: &Ctx<'js>, run: &RunState, thrown: Value<'js>) -> Failure {
    let program = &run.program;
    let read = || {
        let parts: Object<'js> = run.call(ctx, "describeThrown", (thrown,))?;
        let text = |key: &str| parts.get::<_, Text<'js>>(key).map(|text| text.utf8().into_owned());
        rquickjs::Result::Ok((text("name")?, text("message")?, text("stack")?))
    };
    let Ok((name, message, stack)) = read() else {
        return Failure::new(ErrorKind::Exception, "the program threw something that cannot be shown");
    };
    let locations = frames(program, &stack).map(|(_, location)| location).collect();
    let (explanation, trace) = program.explain(&name, &clip(&message, MESSAGE_BYTES), locations);
    let separator = if explanation.message.is_empty() { "" } else { ": " };
    let message = format!("{}{separator}{}", clip(&name, 200), explanation.message);
    let misread = || hint_for_misread_value(ctx, run).filter(|_| name == "TypeError");
    let result = explanation.tool.and_then(|tool| run.results.borrow().describe(&tool));
    let hint =
        explanation.hint.or_else(misread).into_iter().chain(result).reduce(|advice, result| advice + " " + &result);
    Failure { kind: ErrorKind::Exception, message, trace, hint }
}

/// The advice of `js/prelude/hints.js`, if the program read a field from a promise or from unparsed JSON text.
pub(super) fn hint_for_misread_value(ctx: &Ctx<'_>, run: &RunState) -> Option<String> {
    run.call(ctx, "hint", ()).ok()?
}

/// Throws an error of the global class `class`. QuickJS's own functions for this cut a message at 255 bytes.
pub(super) fn throw(ctx: &Ctx<'_>, class: &str, message: &str) -> rquickjs::Error {
    let class = super::raw::check_stack(ctx).and_then(|()| ctx.globals().get::<_, Constructor<'_>>(class));
    match class.and_then(|class| class.construct((message,))) {
        Ok(error) => ctx.throw(error),
        Err(error) => error,
    }
}

/// The lines of QuickJS's `stack` that lie in the program or a module, at their places in its source.
pub(super) fn own_frames(program: &Program, stack: &str) -> String {
    let line = |(function, location): (&str, Location)| {
        let Position { line, column } = location.position;
        format!("\n    at {function} ({}:{line}:{column})", program.file(location).unwrap_or(PROGRAM))
    };
    frames(program, stack).map(line).collect()
}

/// Reads lines such as `    at f (program:3:7)`, and `    at program:3:7` for a syntax error.
fn frames<'a>(program: &'a Program, stack: &'a str) -> impl Iterator<Item = (&'a str, Location)> {
    stack.lines().filter_map(|frame| {
        let frame = frame.trim_start().strip_prefix("at ")?.trim_end_matches(')');
        let (function, place) = frame.rsplit_once(" (").unwrap_or(("<anonymous>", frame));
        let (line, column) = place.strip_prefix(PROGRAM)?.strip_prefix(':')?.split_once(':')?;
        Some((function, program.locate(line.parse().ok()?, column.parse().ok()?)?))
    })
}
