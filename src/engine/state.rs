//! The Rust side of the run in progress, which QuickJS's callbacks find through a thread-local.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use rquickjs::{Ctx, Exception, FromJs, Function, Object, Persistent, function::IntoArgs};

use super::{
    entropy::{Clock, Random},
    heap::Growth,
    host::Host,
    integers::LongIntegers,
    results::RecentResults,
};
use crate::{
    failure::Failure,
    ipc::protocol::{Bounds, Report, Start},
    program::Program,
};

thread_local! {
    static CURRENT: RefCell<Option<Rc<RunState>>> = const { RefCell::new(None) };
}

/// The object that holds the prelude's entry points. It is in an `Rc` so that cloning it changes no reference count in
/// QuickJS's heap, which restoring the snapshot would undo.
pub(super) type Bridge = Rc<Persistent<Object<'static>>>;

/// The state of one run. It must hold no JavaScript value but the bridge, because restoring the heap's snapshot frees
/// every newer value.
pub(super) struct RunState {
    pub(super) program: Program,
    pub(super) bounds: Bounds,
    pub(super) heap_bytes: usize,
    pub(super) host: Rc<dyn Host>,
    pub(super) clock: RefCell<Clock>,
    pub(super) random: RefCell<Random>,
    pub(super) integers: RefCell<LongIntegers>,
    pub(super) results: RefCell<RecentResults>,
    pub(super) has_printed: Cell<bool>,
    pub(super) has_stringified_promise: Cell<bool>,
    /// A lower bound on the size of the heap.
    pub(super) heap_used: Cell<usize>,
    bridge: Bridge,
    /// Set once a failure has been reported. The program may still be unwinding, but no further report is sent.
    has_failed: Cell<bool>,
}

impl RunState {
    pub(super) fn new(
        program: Program,
        start: Start<'_>,
        host: Rc<dyn Host>,
        bridge: Bridge,
        heap_bytes: usize,
    ) -> Self {
        let mut integers = LongIntegers::default();
        program.long_integers().iter().for_each(|literal| integers.note_number(literal));
        Self {
            program,
            bounds: start.bounds,
            heap_bytes,
            host,
            clock: RefCell::new(Clock::new(start.clock)),
            random: RefCell::new(Random::new(start.seed)),
            integers: RefCell::new(integers),
            results: RefCell::default(),
            has_printed: Cell::new(false),
            has_stringified_promise: Cell::new(false),
            heap_used: Cell::new(0),
            bridge,
            has_failed: Cell::new(false),
        }
    }

    pub(super) fn set_current(run: Option<Rc<Self>>) {
        CURRENT.set(run);
    }

    /// The run in progress on this thread.
    pub(super) fn current() -> Option<Rc<Self>> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub(super) fn current_or_throw(ctx: &Ctx<'_>) -> rquickjs::Result<Rc<Self>> {
        Self::current().ok_or_else(|| Exception::throw_internal(ctx, "no program is running"))
    }

    pub(super) fn bridge<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
        Persistent::clone(&self.bridge).restore(ctx)
    }

    /// Calls one of the prelude's entry points.
    pub(super) fn call<'js, A: IntoArgs<'js>, R: FromJs<'js>>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
        arguments: A,
    ) -> rquickjs::Result<R> {
        super::raw::check_stack(ctx)?;
        self.bridge(ctx)?.get::<_, Function<'js>>(name)?.call(arguments)
    }

    /// Updates the table of long integers. It lies outside the heap, so the memory limit is applied to it here.
    pub(super) fn note_integers(&self, update: impl FnOnce(&mut LongIntegers)) {
        update(&mut self.integers.borrow_mut());
        if self.integers.borrow().bytes() > self.heap_bytes {
            self.fail(Failure::out_of_memory(self.heap_bytes));
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_failed.get() || self.host.is_gone()
    }

    pub(super) fn send(&self, report: &Report<'_>) {
        if self.has_failed.get() {
            return;
        }
        // A call's arguments may depend on the clock, so the journal must get the readings before the call.
        if matches!(report, Report::Call { .. } | Report::Finished(_) | Report::Failed(_)) {
            self.report_clock();
        }
        self.host.send(report);
    }

    pub(super) fn report_clock(&self) {
        let readings = self.clock.borrow_mut().take_unreported();
        if !readings.is_empty() {
            self.send(&Report::Clock(readings));
        }
    }

    /// Ends the run in a way that the program cannot catch.
    pub(super) fn fail(&self, failure: Failure) {
        self.send(&Report::Failed(failure));
        self.has_failed.set(true);
    }
}

/// Tells the host that the heap has grown, or fails the run if the heap is full.
pub(super) fn on_heap_growth(growth: Growth) {
    let Some(run) = RunState::current() else { return };
    match growth {
        Growth::Reached(bytes) => {
            run.heap_used.set(bytes);
            run.send(&Report::Heap { bytes });
        }
        Growth::Refused => run.fail(Failure::out_of_memory(run.heap_bytes)),
    }
}
