//! QuickJS, and all that a program finds in it.
//!
//! A runtime is built once, prelude included, and its whole heap is copied. Putting those bytes back gives the next
//! run a fresh runtime in microseconds, with nothing to tear down. That is sound as long as Rust holds no handle to a
//! JavaScript value made after the copy, and no Rust-backed function is made or freed after it.

mod console;
mod decode;
mod encode;
mod entropy;
mod event_loop;
mod exception;
mod globals;
mod heap;
mod natives;
mod raw;
mod shapes;
mod state;
mod utf8;

use std::rc::Rc;

use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, context::EvalOptions};

use self::{
    heap::Heap,
    state::{Run, State},
};
use crate::{
    ipc::protocol::{Command, Question, Report, Start},
    program::Program,
};

/// The stack that a thread needs to run an [`Engine`].
pub(crate) const STACK_BYTES: usize = 256 << 20;

const PRELUDE: [(&str, &str); 7] = [
    ("prelude/run", include_str!("../../js/prelude/run.js")),
    ("prelude/tools", include_str!("../../js/prelude/tools.js")),
    ("prelude/timers", include_str!("../../js/prelude/timers.js")),
    ("prelude/console", include_str!("../../js/prelude/console.js")),
    ("prelude/values", include_str!("../../js/prelude/values.js")),
    ("prelude/language", include_str!("../../js/prelude/language.js")),
    ("prelude/script", include_str!("../../js/prelude/script.js")),
];

/// The other end of a run. No method runs JavaScript, so each may be called from inside the allocator.
pub(crate) trait Host {
    fn send(&self, report: &Report<'_>);
    fn ask(&self, question: Question<'_>) -> Option<String>;
    /// Waits for the next command, which borrows from `buffer`. `None` once the host has gone.
    fn receive<'a>(&self, buffer: &'a mut Vec<u8>) -> Option<Command<'a>>;
    fn is_gone(&self) -> bool;
}

pub(crate) struct Engine {
    state: Rc<State>,
    // Fields drop in order: the runtime lives in the heap.
    context: Context,
    heap: Heap,
}

impl Engine {
    pub(crate) fn new(heap_bytes: usize) -> Result<Self, Box<dyn std::error::Error>> {
        let state = Rc::new(State::new(heap_bytes));
        let mut heap = Heap::new(heap_bytes, state.clone())?;
        let runtime = Runtime::new_with_alloc(heap.allocator())?;
        let (interrupts, rejections) = (state.clone(), state.clone());
        runtime.set_interrupt_handler(Some(Box::new(move || interrupts.is_over())));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, handled| {
            // Only a full heap can fail this, and the run is then ending for that reason.
            let _ = raw::with_spare_stack(&ctx, || {
                rejections.call::<_, ()>(&ctx, "trackRejection", (promise, reason, handled))
            });
        })));
        let context = Context::full(&runtime)?;
        context.with(|ctx| {
            furnish(&ctx, &state).map_err(|error| rquickjs::CaughtError::from_error(&ctx, error).to_string())
        })?;
        heap.take_snapshot();
        Ok(Self { state, context, heap })
    }

    /// Runs `program` and reports its end to `host`. Returns whether the engine is fit for another run.
    pub(crate) fn run(&mut self, program: Program, start: Start<'_>, host: Rc<dyn Host>) -> bool {
        let run = Rc::new(Run::new(program, start, host));
        self.state.begin(run.clone());
        let completed = self.context.with(|ctx| event_loop::run(&ctx, &self.state, &run));
        self.state.end();
        self.heap.restore();
        completed
    }

    /// The memory that earlier runs touched, kept so that the next one need not fault it in again.
    pub(crate) fn spare_bytes(&self) -> usize {
        self.heap.spare_bytes()
    }

    pub(crate) fn release_spare(&mut self) {
        self.heap.release_spare();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A panic may have cut a run short.
        self.state.end();
        self.heap.restore();
        self.state.bridge.take();
    }
}

/// Gives the context its globals. Each part of the prelude adds its entry points to the bridge.
fn furnish(ctx: &Ctx<'_>, state: &Rc<State>) -> rquickjs::Result<()> {
    let (native, bridge) = (natives::create(ctx, state)?, Object::new_proto(ctx.clone(), None)?);
    bridge.set("pinned", vec![native.clone(), globals::install(ctx, native.get("randomBytes")?)?])?;
    for (name, source) in PRELUDE {
        evaluate(ctx, name, source)?.call::<_, ()>((native.clone(), bridge.clone()))?;
    }
    state.bridge.replace(Some(Persistent::save(ctx, bridge)));
    raw::configure(ctx, state.heap_bytes);
    Ok(())
}

/// Evaluates a script whose value is a function.
fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}
