//! The Rust functions behind the prelude; `js/prelude/types.d.ts` declares them.

use std::rc::Rc;

use rquickjs::{Ctx, Exception, Function, Object, Result, String as JsString, TypedArray, Value, function::Rest};

use super::{
    console,
    decode::decode,
    encode::{EncodeError, Encoder, Style, path_text},
    exception,
    state::{Run, State},
    utf8::with_text,
};
use crate::{
    failure::Failure,
    ipc::protocol::{Question, Report},
    text::byte_size,
};

pub(super) fn create<'js>(ctx: &Ctx<'js>, state: &Rc<State>) -> Result<Object<'js>> {
    let native = Object::new_proto(ctx.clone(), None)?;
    /// Adds a function whose body sees the context, the engine's state and the current run.
    macro_rules! define {
        ($name:literal, |$ctx:ident, $state:pat_param, $run:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
            let shared = state.clone();
            let function = move |$ctx: Ctx<'js>, $($argument: $type),*| -> Result<_> {
                let ($state, $run) = (&*shared, &*shared.run(&$ctx)?);
                $body
            };
            native.set($name, Function::new(ctx.clone(), function)?)?;
        };
    }

    define!("call", |ctx, state, run, tool: JsString<'js>, arguments: Value<'js>, raw: bool| {
        let arguments = match to_json(&ctx, state, run, &arguments, "the argument")? {
            Ok(json) => json,
            Err(problem) => return JsString::from_str(ctx, &problem).map(Value::from),
        };
        with_text(&tool, |tool| run.send(&Report::Call { tool, arguments: &arguments, raw }))?;
        Ok(Value::new_number(ctx, run.calls.replace(run.calls.get() + 1).into()))
    });
    define!("hasTool", |ctx, _, run, name: JsString<'js>| {
        with_text(&name, |name| run.host.ask(Question::HasTool { name }).is_some())
    });
    define!("toolNames", |ctx, state, run| ask(&ctx, state, run, Question::ToolNames));
    define!("load", |ctx, state, run, key: JsString<'js>| with_text(&key, |key| ask(
        &ctx,
        state,
        run,
        Question::Load { key }
    ))?);
    define!("store", |ctx, state, run, key: JsString<'js>, value: Value<'js>| {
        let json = (!value.is_undefined()).then(|| to_json(&ctx, state, run, &value, "the value")).transpose()?;
        let json =
            json.transpose().map_err(|problem| Exception::throw_type(&ctx, &format!("cannot store: {problem}")))?;
        with_text(&key, |key| run.send(&Report::Store { key, value: json.as_deref() }))
    });
    define!("image", |ctx, _, run, mime_type: String, data: String| {
        run.has_printed.set(true);
        run.send(&Report::Image { mime_type: &mime_type, data: &data });
        Ok(())
    });

    define!("format", |ctx, state, run, values: Rest<Value<'js>>| format(&ctx, state, run, &values));
    define!("print", |ctx, state, run, values: Rest<Value<'js>>| {
        run.send(&Report::Print(&format(&ctx, state, run, &values)?));
        run.has_printed.set(true);
        Ok(())
    });
    define!("ownFrames", |ctx, _, run, stack: JsString<'js>| with_text(&stack, |stack| exception::own_frames(
        &run.program,
        stack
    )));

    define!("setTimer", |ctx, _, run, timer: u32, delay_ms: u32| {
        run.send(&Report::SetTimer { timer, delay_ms });
        Ok(())
    });
    define!("clearTimer", |ctx, _, run, timer: u32| {
        run.send(&Report::ClearTimer { timer });
        Ok(())
    });
    define!("now", |ctx, _, run| Ok(run.clock.borrow_mut().now() as f64));
    define!("random", |ctx, _, run| Ok(run.random.borrow_mut().unit()));
    define!("randomBytes", |ctx, _, run, length: u32| {
        const MOST_AT_ONCE: u32 = 1 << 20;
        let mut bytes = vec![0; length.min(MOST_AT_ONCE) as usize];
        run.random.borrow_mut().fill(&mut bytes);
        TypedArray::<u8>::new_copy(ctx.clone(), bytes)
    });
    Ok(native)
}

/// The JSON text of `value`, or why there is none. `whole` names the value itself.
fn to_json<'js>(
    ctx: &Ctx<'js>,
    state: &State,
    run: &Run,
    value: &Value<'js>,
    whole: &str,
) -> Result<std::result::Result<String, String>> {
    let (depth, bytes) = (run.bounds.value_depth, run.bounds.value_bytes);
    let mut encoder = Encoder::new(ctx, state, Style::Json { depth }, bytes);
    Ok(Err(match encoder.value(value) {
        Ok(()) => return Ok(Ok(encoder.text)),
        Err(EncodeError::Thrown(error)) => return Err(error),
        Err(EncodeError::TooDeep) => format!("{whole} is nested more than {depth} levels deep"),
        Err(EncodeError::TooLarge) => format!("{whole} is larger than {}", byte_size(bytes)),
        Err(EncodeError::Lossy { what, path }) => {
            let place = if path.is_empty() { whole.to_owned() } else { path_text(&path) };
            format!("{place} is {what}, which JSON cannot carry")
        }
    }))
}

fn ask<'js>(ctx: &Ctx<'js>, state: &State, run: &Run, question: Question<'_>) -> Result<Value<'js>> {
    let Some(json) = run.host.ask(question) else { return Ok(Value::new_undefined(ctx.clone())) };
    decode(ctx, &json, run, state.heap_bytes).map_err(|_| Exception::throw_range(ctx, "the value is nested too deeply"))
}

fn format<'js>(ctx: &Ctx<'js>, state: &State, run: &Run, values: &[Value<'js>]) -> Result<String> {
    let mut encoder = Encoder::new(ctx, state, Style::Readable, run.bounds.printed_bytes);
    match console::format(&mut encoder, values) {
        Ok(()) => Ok(encoder.text),
        Err(EncodeError::Thrown(error)) => Err(error),
        Err(_) => {
            run.fail(Failure::printed_too_much(run.bounds.printed_bytes));
            Ok(String::new())
        }
    }
}
