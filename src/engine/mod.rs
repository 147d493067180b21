//! QuickJS, and the globals that a program finds in it.
//!
//! The runtime is built once, with the prelude of `js/prelude/`, and its whole heap is copied. Restoring that snapshot
//! gives the next run a fresh runtime in microseconds. This is sound under two rules: Rust holds no JavaScript value
//! past the end of a run, and no Rust-backed function is created or freed after the snapshot.

mod console;
mod decode;
mod encode;
mod entropy;
mod event_loop;
mod exception;
mod globals;
mod heap;
mod host;
mod integers;
mod natives;
mod raw;
mod results;
mod script;
mod shapes;
mod state;
mod utf8;

use std::rc::Rc;

use rquickjs::{CaughtError, Context, Ctx, Object, Persistent, Runtime};

pub(crate) use self::host::Host;
use self::{
    heap::Heap,
    state::{Bridge, RunState},
};
use crate::{ipc::protocol::Start, program::Program};

/// The stack that a thread needs to run an [`Engine`].
pub(crate) const STACK_BYTES: usize = 256 << 20;

macro_rules! prelude {
    ($($name:literal)*) => {
        &[$((concat!("prelude/", $name), include_str!(concat!("../../js/prelude/", $name, ".js")))),*]
    };
}

/// The prelude's files, in the order of evaluation. A file may use what an earlier one has put on the `bridge` object.
const PRELUDE: &[(&str, &str)] =
    prelude!("run" "hints" "tools" "timers" "date" "json" "console" "values" "language" "script" "modules" "globals");

pub(crate) struct Engine {
    // Fields drop in this order, and must: the bridge lives in the context, and the context lives in the heap.
    bridge: Bridge,
    context: Context,
    heap: Heap,
    heap_bytes: usize,
}

impl Engine {
    pub(crate) fn new(heap_bytes: usize) -> Result<Self, Box<dyn std::error::Error>> {
        let (mut heap, allocator) = Heap::new(heap_bytes, state::on_heap_growth)?;
        let runtime = Runtime::new_with_alloc(allocator)?;
        runtime.set_interrupt_handler(Some(Box::new(|| RunState::current().is_some_and(|run| run.is_over()))));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
            let Some(run) = RunState::current() else { return };
            // This call fails only if the heap is full, which ends the run anyway.
            let _ =
                raw::with_spare_stack(&ctx, || run.call::<_, ()>(&ctx, "trackRejection", (promise, reason, handled)));
        })));
        let context = Context::full(&runtime)?;
        let bridge = context.with(|ctx| {
            raw::configure(&ctx, heap_bytes);
            run_prelude(&ctx).map_err(|error| CaughtError::from_error(&ctx, error).to_string())
        })?;
        heap.take_snapshot();
        Ok(Self { bridge, context, heap, heap_bytes })
    }

    /// Runs `program` and reports its end to `host`. Returns whether the engine may be used for another run.
    pub(crate) fn run(&mut self, program: Program, start: Start<'_>, host: Rc<dyn Host>) -> bool {
        let run = Rc::new(RunState::new(program, start, host, self.bridge.clone(), self.heap_bytes));
        RunState::set_current(Some(run.clone()));
        let completed = self.context.with(|ctx| event_loop::run(&ctx, &run));
        self.reset();
        completed
    }

    /// The bytes of heap that earlier runs used and that are still allocated. Reusing them avoids page faults.
    pub(crate) fn spare_bytes(&self) -> usize {
        self.heap.spare_bytes()
    }

    pub(crate) fn release_spare(&mut self) {
        self.heap.release_spare();
    }

    #[expect(unsafe_code, reason = "restores the heap")]
    fn reset(&mut self) {
        RunState::set_current(None);
        // SAFETY: `&mut self` shows that no `Context::with` is active, and a value's lifetime cannot leave one. Only a
        // `Persistent` could, and the only one is the bridge, which is in the snapshot.
        unsafe { self.heap.restore() };
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A panic may have cut a run short and left its objects in the heap.
        self.reset();
    }
}

/// Defines the globals. Each file of the prelude gets the native functions, and adds its entry points to the bridge.
fn run_prelude(ctx: &Ctx<'_>) -> rquickjs::Result<Bridge> {
    let (native, bridge) = (Object::new_proto(ctx.clone(), None)?, Object::new_proto(ctx.clone(), None)?);
    natives::define(&native)?;
    globals::define(&native)?;
    // Programs cannot reach the bridge, so this reference keeps every Rust-backed function from being freed.
    bridge.set("native", native.clone())?;
    for (name, source) in PRELUDE {
        script::evaluate(ctx, name, source)?.call::<_, ()>((native.clone(), bridge.clone()))?;
    }
    Ok(Rc::new(Persistent::save(ctx, bridge)))
}
