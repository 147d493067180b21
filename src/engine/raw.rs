//! The few QuickJS calls that rquickjs does not wrap.
#![expect(unsafe_code, reason = "calls into C")]

use std::cell::Cell;

use rquickjs::{Ctx, Exception, Object, TypedArray, Value, qjs};

/// Enough for 10,000 nested calls, even if QuickJS is built without optimisation.
const JS_STACK_BYTES: usize = 40 << 20;

thread_local! {
    /// An address near the start of the engine's stack.
    static STACK_START: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn configure(ctx: &Ctx<'_>, heap_bytes: usize) {
    STACK_START.set((&raw const heap_bytes).addr());
    // SAFETY: the context is alive, and the thread's stack is larger than the limit.
    unsafe { qjs::JS_SetMaxStackSize(runtime(ctx), JS_STACK_BYTES as _) };
    // Reference counting frees most garbage, so a small run can do without the cycle collector.
    set_gc_threshold(ctx, (heap_bytes / 8).min(16 << 20));
}

/// Throws if the stack is nearly full. Call this before a native function calls code that a program controls. QuickJS's
/// own check misses a recursion through Rust if another crate turns on rquickjs's `parallel` feature, because each call
/// from Rust then resets QuickJS's measure of the stack.
pub(super) fn check_stack(ctx: &Ctx<'_>) -> rquickjs::Result<()> {
    let is_full = STACK_START.get().saturating_sub((&raw const ctx).addr()) > JS_STACK_BYTES + (2 << 20);
    if is_full { Err(Exception::throw_range(ctx, "Maximum call stack size exceeded")) } else { Ok(()) }
}

/// Runs `work` even if the program has used up its stack.
pub(super) fn with_spare_stack<T>(ctx: &Ctx<'_>, work: impl FnOnce() -> T) -> T {
    // SAFETY: the context is alive, and the thread's stack is larger than either limit.
    let set_limit = |bytes: usize| unsafe { qjs::JS_SetMaxStackSize(runtime(ctx), bytes as _) };
    set_limit(JS_STACK_BYTES + (1 << 20));
    let result = work();
    set_limit(JS_STACK_BYTES);
    result
}

/// The heap size at which QuickJS next looks for cycles.
pub(super) fn gc_threshold(ctx: &Ctx<'_>) -> usize {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_GetGCThreshold(runtime(ctx)) as usize }
}

pub(super) fn set_gc_threshold(ctx: &Ctx<'_>, bytes: usize) {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_SetGCThreshold(runtime(ctx), bytes as _) }
}

/// Runs promise jobs until none is left. rquickjs's own loop would keep a job's exception past the end of the run.
pub(super) fn drain_jobs(ctx: &Ctx<'_>) -> rquickjs::Result<()> {
    loop {
        // SAFETY: the context is alive, and is the only one that a job can belong to.
        match unsafe { qjs::JS_ExecutePendingJob(runtime(ctx), &mut std::ptr::null_mut()) } {
            0 => return Ok(()),
            ..0 => return Err(rquickjs::Error::Exception),
            _ => {}
        }
    }
}

/// Whether `object` is a plain object, as `{}` and `Object.create(null)` are, and not a `Map` or a class's instance.
pub(super) fn is_plain(object: &Object<'_>) -> bool {
    const CLASS_OBJECT: qjs::JSClassID = 1;
    let ctx = object.ctx();
    // SAFETY: the context and the value are alive, and `JS_GetClassProto` returns a reference that the caller owns.
    unsafe {
        let original = || Value::from_raw(ctx.clone(), qjs::JS_GetClassProto(ctx.as_raw().as_ptr(), CLASS_OBJECT));
        qjs::JS_GetClassID(object.as_raw()) == CLASS_OBJECT
            && object.get_prototype().is_none_or(|prototype| *prototype.as_value() == original())
    }
}

/// The name of the built-in class behind `object`, which a program cannot fake.
pub(super) fn class_name<'js>(object: &Object<'js>) -> Value<'js> {
    let ctx = object.ctx();
    // SAFETY: the value is alive; the atom is ours to free, and the string ours to own.
    unsafe {
        let name = qjs::JS_GetClassName(runtime(ctx), qjs::JS_GetClassID(object.as_raw()));
        let string = qjs::JS_AtomToString(ctx.as_raw().as_ptr(), name);
        qjs::JS_FreeAtom(ctx.as_raw().as_ptr(), name);
        Value::from_raw(ctx.clone(), string)
    }
}

/// A copy of the bytes in `array`, which is empty if its buffer is detached.
pub(super) fn bytes(array: &TypedArray<'_, u8>) -> Vec<u8> {
    // SAFETY: no JavaScript runs while the bytes are borrowed.
    unsafe { array.as_bytes() }.unwrap_or_default().to_vec()
}

fn runtime(ctx: &Ctx<'_>) -> *mut qjs::JSRuntime {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) }
}
