//! What the native functions share: the engine's own state, and that of the current run.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use rquickjs::{Ctx, Exception, FromJs, Function, Object, Persistent, function::IntoArgs};

use super::{
    Host,
    entropy::{Clock, Random},
    heap::Observer,
};
use crate::{
    failure::Failure,
    ipc::protocol::{Bounds, Report, Start},
    program::Program,
};

pub(super) struct State {
    pub(super) heap_bytes: usize,
    /// The prelude's entry points. It was made before the snapshot, so it stays valid.
    pub(super) bridge: RefCell<Option<Persistent<Object<'static>>>>,
    run: RefCell<Option<Rc<Run>>>,
}

/// Holds no JavaScript value.
pub(super) struct Run {
    pub(super) program: Program,
    pub(super) bounds: Bounds,
    pub(super) host: Rc<dyn Host>,
    pub(super) clock: RefCell<Clock>,
    pub(super) random: RefCell<Random>,
    pub(super) calls: Cell<u32>,
    pub(super) has_printed: Cell<bool>,
    /// A lower bound on the size of the heap.
    pub(super) heap_used: Cell<usize>,
    /// The end has been reported; the program only unwinds.
    over: Cell<bool>,
}

impl State {
    pub(super) fn new(heap_bytes: usize) -> Self {
        Self { heap_bytes, bridge: RefCell::default(), run: RefCell::default() }
    }

    pub(super) fn begin(&self, run: Rc<Run>) {
        self.run.replace(Some(run));
    }

    pub(super) fn end(&self) {
        self.run.take();
    }

    pub(super) fn run(&self, ctx: &Ctx<'_>) -> rquickjs::Result<Rc<Run>> {
        self.run.borrow().clone().ok_or_else(|| Exception::throw_internal(ctx, "no program is running"))
    }

    pub(super) fn is_over(&self) -> bool {
        self.run.borrow().as_ref().is_some_and(|run| run.is_over())
    }

    pub(super) fn bridge<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
        self.bridge.borrow().clone().ok_or(rquickjs::Error::Unknown)?.restore(ctx)
    }

    /// Calls one of the prelude's entry points.
    pub(super) fn call<'js, A: IntoArgs<'js>, R: FromJs<'js>>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
        arguments: A,
    ) -> rquickjs::Result<R> {
        self.bridge(ctx)?.get::<_, Function<'js>>(name)?.call(arguments)
    }
}

impl Observer for State {
    fn grown(&self, bytes: usize) {
        if let Some(run) = &*self.run.borrow() {
            run.heap_used.set(bytes);
            run.send(&Report::Heap { bytes });
        }
    }

    fn exhausted(&self) {
        if let Some(run) = &*self.run.borrow() {
            run.fail(Failure::out_of_memory(self.heap_bytes));
        }
    }
}

impl Run {
    pub(super) fn new(program: Program, start: Start<'_>, host: Rc<dyn Host>) -> Self {
        Self {
            program,
            bounds: start.bounds,
            host,
            clock: RefCell::new(Clock::new(start.clock)),
            random: RefCell::new(Random::new(start.seed)),
            calls: Cell::new(0),
            has_printed: Cell::new(false),
            heap_used: Cell::new(0),
            over: Cell::new(false),
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.over.get() || self.host.is_gone()
    }

    pub(super) fn send(&self, report: &Report<'_>) {
        if self.over.get() {
            return;
        }
        // The journal needs the readings that went into a call before it has the call.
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
        self.over.set(true);
    }
}
