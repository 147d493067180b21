//! The Rust functions that the prelude calls during a run. `js/prelude/types.d.ts` declares them.

use rquickjs::{
    Ctx, Exception, Function, Object, Promise, Result, TypedArray, Value, function::Rest, promise::PromiseState,
};
use serde::de::IgnoredAny;

use super::{
    console,
    decode::{LongAs, decode},
    encode::{EncodeError, Encoder, Style},
    exception,
    state::RunState,
    utf8::Text,
};
use crate::{
    failure::Failure,
    ipc::protocol::{Question, Report},
};

pub(super) fn define<'js>(native: &Object<'js>) -> Result<()> {
    /// Defines a native function. Its body is given the QuickJS context and the state of the current run.
    macro_rules! define {
        ($name:literal, |$ctx:ident, $run:pat_param $(, $argument:ident: $type:ty)*| $body:expr) => {
            let function = |$ctx: Ctx<'js>, $($argument: $type),*| -> Result<_> {
                let $run = &*RunState::current_or_throw(&$ctx)?;
                $body
            };
            native.set($name, Function::new(native.ctx().clone(), function)?)?;
        };
    }

    define!("call", |ctx, run, tool: Text<'js>, arguments: Value<'js>, raw: bool| {
        let arguments = match Encoder::new(&ctx, run, Style::Argument).into_json(&arguments, "the argument")? {
            Ok(json) => json,
            Err(problem) => return rquickjs::String::from_str(ctx, &problem).map(Value::from),
        };
        let tool = &tool.utf8();
        run.send(&Report::Call { tool, arguments: &arguments, raw });
        Ok(Value::new_number(ctx, run.results.borrow_mut().add_call(tool) as f64))
    });
    define!("hasTool", |ctx, run, name: Text<'js>| Ok(run
        .host
        .ask(Question::HasTool { name: &name.utf8() })
        .is_some()));
    define!("toolNames", |ctx, run| ask(&ctx, run, Question::ToolNames));
    define!("load", |ctx, run, key: Text<'js>| ask(&ctx, run, Question::Load { key: &key.utf8() }));
    define!("store", |ctx, run, key: Text<'js>, value: Value<'js>| {
        let encode = || Encoder::new(&ctx, run, Style::Stored).into_json(&value, "the value");
        let json = (!value.is_undefined()).then(encode).transpose()?.transpose();
        let json = json.map_err(|problem| exception::throw(&ctx, "TypeError", &format!("cannot store: {problem}")))?;
        run.send(&Report::Store { key: &key.utf8(), value: json.as_deref() });
        Ok(())
    });
    define!("image", |ctx, run, mime_type: String, data: String| {
        run.has_printed.set(true);
        run.send(&Report::Image { mime_type: &mime_type, data: &data });
        Ok(())
    });

    define!("parseJson", |ctx, run, text: Text<'js>| {
        let json = text.as_bytes();
        // The decoder trusts its input, so serde checks the syntax first.
        if serde_json::from_slice::<IgnoredAny>(json).is_err() {
            return Ok(None);
        }
        run.note_integers(|integers| integers.note_json(json));
        Ok(decode(&ctx, json, run, LongAs::Number).ok())
    });
    define!("noteNumber", |ctx, run, token: Text<'js>| {
        run.note_integers(|integers| integers.note_number(&token.utf8()));
        Ok(())
    });
    define!("notePromiseText", |ctx, run| {
        run.has_stringified_promise.set(true);
        Ok(())
    });

    define!("format", |ctx, run, values: Rest<Value<'js>>| format(&ctx, run, &values));
    define!("print", |ctx, run, values: Rest<Value<'js>>| {
        run.send(&Report::Print(&format(&ctx, run, &values)?));
        run.has_printed.set(true);
        Ok(())
    });
    define!("ownFrames", |ctx, run, stack: Text<'js>| Ok(exception::own_frames(&run.program, &stack.utf8())));
    define!("uncorrected", |ctx, run, code: Text<'js>| Ok(run.program.uncorrected(&code.utf8())));
    define!("programMentions", |ctx, run, word: String| Ok(run.program.code().contains(&word)));
    define!("fulfilledValue", |ctx, _, promise: Value<'js>| {
        let fulfilled = promise.as_promise().filter(|promise| promise.state() == PromiseState::Resolved);
        fulfilled.and_then(Promise::result::<Value<'js>>).transpose()
    });

    define!("setTimer", |ctx, run, timer: u32, delay_ms: u32| {
        run.send(&Report::SetTimer { timer, delay_ms });
        Ok(())
    });
    define!("clearTimer", |ctx, run, timer: u32| {
        run.send(&Report::ClearTimer { timer });
        Ok(())
    });
    define!("now", |ctx, run| Ok(run.clock.borrow_mut().now() as f64));
    define!("random", |ctx, run| Ok(run.random.borrow_mut().unit()));
    define!("randomBytes", |ctx, run, length: u32| {
        const MOST_AT_ONCE: u32 = 1 << 20;
        let mut bytes = vec![0; length.min(MOST_AT_ONCE) as usize];
        run.random.borrow_mut().fill(&mut bytes);
        TypedArray::<u8>::new_copy(ctx.clone(), bytes)
    });
    Ok(())
}

fn ask<'js>(ctx: &Ctx<'js>, run: &RunState, question: Question<'_>) -> Result<Value<'js>> {
    let Some(json) = run.host.ask(question) else { return Ok(Value::new_undefined(ctx.clone())) };
    decode(ctx, json.as_bytes(), run, LongAs::BigInt)
        .map_err(|_| Exception::throw_range(ctx, "the value is nested too deeply"))
}

fn format<'js>(ctx: &Ctx<'js>, run: &RunState, values: &[Value<'js>]) -> Result<String> {
    let mut encoder = Encoder::new(ctx, run, Style::Readable).max_bytes(run.bounds.printed_bytes);
    match console::format(&mut encoder, values) {
        Ok(()) => Ok(encoder.text),
        Err(EncodeError::Thrown(error)) => Err(error),
        Err(_) => {
            run.fail(Failure::printed_too_much(run.bounds.printed_bytes));
            Ok(String::new())
        }
    }
}
