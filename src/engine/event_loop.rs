//! One run: start the program, hand it each command, and report how it ends.

use std::{collections::HashMap, mem::ManuallyDrop};

use rquickjs::{Ctx, Function, Object, Promise, Value, promise::PromiseState};

use super::{
    decode::{DecodeError, LongAs, decode},
    encode::{EncodeError, Encoder, Style},
    exception::{PROGRAM, describe, hint_for_misread_value},
    raw,
    results::RecentResults,
    script::evaluate,
    state::RunState,
};
use crate::{
    failure::{ErrorKind, Failure},
    ipc::protocol::{Command, Report, Returned},
    text::byte_size,
};

enum Stop<'js> {
    Thrown(Value<'js>),
    Failed(Failure),
    /// A failure has been reported already, or the host has gone.
    Over,
}

/// Returns whether the program ended by itself, rather than at a limit or because the host has gone.
pub(super) fn run(ctx: &Ctx<'_>, run: &RunState) -> bool {
    let event_loop = EventLoop { ctx, run };
    let failure = match event_loop.run_to_end() {
        Ok(()) => return !run.is_over(),
        Err(Stop::Over) => return false,
        Err(Stop::Thrown(thrown)) => describe(ctx, run, thrown),
        Err(Stop::Failed(failure)) => failure,
    };
    run.send(&Report::Failed(failure));
    !run.is_over()
}

struct EventLoop<'a, 'js> {
    ctx: &'a Ctx<'js>,
    run: &'a RunState,
}

impl<'js> EventLoop<'_, 'js> {
    fn run_to_end(&self) -> Result<(), Stop<'js>> {
        let program =
            evaluate(self.ctx, PROGRAM, self.run.program.code()).map_err(|error| match self.caught(error) {
                // QuickJS finds some syntax errors that SWC accepts.
                Stop::Thrown(thrown) => {
                    Stop::Failed(Failure { kind: ErrorKind::Syntax, ..describe(self.ctx, self.run, thrown) })
                }
                other => other,
            })?;
        let bridge = self.check(self.run.bridge(self.ctx))?;
        let entry = |name: &str| self.check(bridge.get::<_, Function<'js>>(name));
        let (resolve, is_busy) = (entry("resolve")?, entry("isBusy")?);
        if self.run.program.is_corrected() {
            self.call("hideCorrections", ())?;
        }
        let main: Promise<'js> = self.check(program.call((self.check(bridge.get::<_, Object<'js>>("host"))?,)))?;
        let (mut buffer, mut kept, mut staged) = (Vec::new(), ManuallyDrop::new(None), HashMap::new());
        loop {
            self.check(raw::drain_jobs(self.ctx))?;
            if self.run.is_over() {
                return Err(Stop::Over);
            }
            if main.state() == PromiseState::Rejected {
                return self.check(main.result::<()>().unwrap_or(Ok(())));
            }
            // `isBusy` throws the first unhandled rejection, which fails the run.
            if !self.check(is_busy.call::<_, bool>(()))? {
                break;
            }
            self.run.report_clock();
            match self.run.host.receive(&mut buffer).ok_or(Stop::Over)? {
                Command::Resolve { call, value } => {
                    self.run.results.borrow_mut().record(call, RecentResults::start_of(value));
                    let value = self.decode(value, &mut kept)?;
                    self.check(resolve.call::<_, ()>((call, value)))?;
                }
                Command::Stage { call, value } => {
                    staged.insert(call, RecentResults::start_of(value));
                    self.call("stage", (call, self.decode(value, &mut kept)?))?;
                }
                Command::ResolveStaged { call } => {
                    self.run.results.borrow_mut().record(call, staged.remove(&call).unwrap_or_default());
                    self.check(resolve.call::<_, ()>((call,)))?;
                }
                Command::Reject { call, error } => self.call("reject", (call, self.decode(error, &mut kept)?))?,
                Command::Fire { timer } => self.call("fire", (timer,))?,
                Command::UseRealClock => self.run.clock.borrow_mut().forget_recorded(),
                Command::Run(_) | Command::Proceed(_) | Command::Answer(_) => return Err(Stop::Over),
            }
        }
        let unfinished: u32 = self.check(bridge.get("unfinished"))?;
        let Some(returned) = main.result::<Value<'js>>().filter(|_| unfinished == 0) else {
            return Err(Stop::Failed(Failure::new(
                ErrorKind::Stalled,
                "the program awaits a promise that nothing can settle",
            )));
        };
        self.finish(self.check(returned)?)
    }

    fn finish(&self, mut value: Value<'js>) -> Result<(), Stop<'js>> {
        if value.is_undefined() {
            value = self.check(self.run.call(self.ctx, "lastValue", (self.run.has_printed.get(),)))?;
            // Nothing is pending, so a promise that is not fulfilled by now gives no value.
            if let Some(promise) = value.as_promise() {
                let fulfilled = promise.result().and_then(Result::ok);
                value = fulfilled.unwrap_or_else(|| Value::new_undefined(self.ctx.clone()));
            }
        }
        if let Some(hint) = hint_for_misread_value(self.ctx, self.run) {
            self.run.send(&Report::Print(&format!("Hint: {hint}")));
        }
        if value.is_undefined() {
            self.run.send(&Report::Finished(Returned::Nothing));
            return Ok(());
        }
        let bytes = self.run.bounds.value_bytes;
        let mut readable = Encoder::new(self.ctx, self.run, Style::Readable);
        readable.bare(&value).map_err(|error| match error {
            EncodeError::Thrown(error) => self.caught(error),
            _ => Stop::Failed(Failure::new(
                ErrorKind::Limit,
                format!("the returned value is larger than {}", byte_size(bytes)),
            )),
        })?;
        let mut json = Encoder::new(self.ctx, self.run, Style::Returned);
        self.run.send(&Report::Finished(match &readable.text {
            text if value.is_string() => Returned::String(text),
            text if readable.is_json => Returned::Json(text),
            text => Returned::Other { text, json: json.value(&value).is_ok().then_some(&json.text) },
        }));
        Ok(())
    }

    fn call(&self, name: &str, arguments: impl rquickjs::function::IntoArgs<'js>) -> Result<(), Stop<'js>> {
        self.check(self.run.call(self.ctx, name, arguments))
    }

    fn check<T>(&self, result: rquickjs::Result<T>) -> Result<T, Stop<'js>> {
        result.map_err(|error| self.caught(error))
    }

    fn caught(&self, error: rquickjs::Error) -> Stop<'js> {
        match error {
            _ if self.run.is_over() => Stop::Over,
            rquickjs::Error::Exception => Stop::Thrown(self.ctx.catch()),
            other => Stop::Failed(Failure::new(ErrorKind::Exception, other.to_string())),
        }
    }

    /// Decodes a tool's result or error. Gives `undefined` for a value that is nested too deeply.
    ///
    /// While memory is plentiful, the latest large result is `kept` alive until the heap is restored. Freeing it object
    /// by object would add a fifth to the time of decoding it.
    fn decode(&self, text: &str, kept: &mut Option<Value<'js>>) -> Result<Value<'js>, Stop<'js>> {
        const LARGE: usize = 64 << 10;
        kept.take_if(|_| text.len() > LARGE);
        let value = match decode(self.ctx, text.as_bytes(), self.run, LongAs::BigInt) {
            Ok(value) => value,
            Err(DecodeError::TooDeep) => Value::new_undefined(self.ctx.clone()),
            Err(DecodeError::Failed) => {
                return Err(Stop::Failed(Failure::new(
                    ErrorKind::Limit,
                    "a tool's result is too large for JavaScript",
                )));
            }
        };
        if text.len() > LARGE && self.run.heap_used.get() < self.run.heap_bytes / 16 {
            *kept = Some(value.clone());
        }
        Ok(value)
    }
}
