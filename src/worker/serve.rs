//! A worker's main loop, the same in a process and on a thread.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    error::Error,
    io,
    rc::Rc,
    thread,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::stack::Stack;
use crate::{
    engine::{Engine, Host, STACK_BYTES},
    failure::{ErrorKind, Failure},
    ipc::{
        link::Link,
        protocol::{Command, Question, Report, Start, StartMode},
        ring::{DATA, End, Ring, SPACE},
        spinner::Spinner,
    },
    program::{self, Refusal, RefusalKind},
};

/// Between runs, a worker keeps this many bytes of the heap pages that earlier runs touched.
const SPARE_KEPT: usize = 1 << 20;
/// A worker keeps up to this many heap bytes for one second, so that a series of large runs reuses the same pages.
const SPARE_KEPT_BRIEFLY: usize = 96 << 20;

/// A thread with the stack that a [`Worker`] needs.
pub(super) fn thread() -> thread::Builder {
    thread::Builder::new().name("ptc-worker".into()).stack_size(STACK_BYTES)
}

/// Starts a worker inside the host's process.
pub(crate) fn serve_on_thread(end: End, heap_bytes: usize) -> io::Result<()> {
    let serve = move || Worker::new(heap_bytes).and_then(|worker| Ok(worker.serve(end)?));
    thread().spawn(|| serve().unwrap_or_else(|error| tracing::error!(%error, "cannot start a worker"))).map(drop)
}

pub(super) struct Worker {
    engine: Engine,
    stack: Stack,
    heap_bytes: usize,
}

impl Worker {
    pub(super) fn new(heap_bytes: usize) -> Result<Self, Box<dyn Error>> {
        Ok(Self { engine: Engine::new(heap_bytes)?, stack: Stack::of_this_thread(), heap_bytes })
    }

    /// Runs programs until the host goes, or one of them leaves the engine unusable.
    pub(super) fn serve(self, end: End) -> io::Result<()> {
        let Self { mut engine, stack, heap_bytes } = self;
        let host = Rc::new(HostLink::new(Ring::open(end)?, heap_bytes));
        host.send(&Report::Ready);
        loop {
            let spare = engine.spare_bytes();
            if spare > SPARE_KEPT_BRIEFLY || (spare > SPARE_KEPT && host.wait(DATA, Some(1)) != Some(true)) {
                engine.release_spare();
            }
            let mut frame = Vec::new();
            let is_usable = match host.next_frame(&mut frame, || ()).map(|()| postcard::from_bytes(&frame)) {
                Some(Ok(Command::Run(start))) => run(&mut engine, start, &host),
                // Any other command is a late reply to the previous run.
                Some(Ok(_)) => continue,
                None | Some(Err(_)) => false,
            };
            if !is_usable {
                return Ok(());
            }
            stack.release_unused();
        }
    }
}

/// Prepares and runs one program. Returns whether the worker can take another run.
fn run(engine: &mut Engine, start: Start<'_>, host: &Rc<HostLink>) -> bool {
    host.begin(start.spin);
    let modules: Vec<_> = start.modules.iter().map(|&(file, source)| program::ModuleSource { file, source }).collect();
    let program = match program::prepare(start.source, &modules, start.bounds.source_depth) {
        Ok(program) => program,
        Err(Refusal { kind, message, position, hint }) => {
            let kind = if kind == RefusalKind::Limit { ErrorKind::Limit } else { ErrorKind::Syntax };
            host.send(&Report::Failed(Failure { kind, message, trace: position.into_iter().collect(), hint }));
            return true;
        }
    };
    if start.mode == StartMode::Check || (start.mode == StartMode::Preflight && !program.call_sites().is_empty()) {
        host.send(&Report::CallSites(&serde_json::to_string(program.call_sites()).unwrap_or_default()));
        let mut frame = Vec::new();
        match host.next_frame(&mut frame, || ()).map(|()| postcard::from_bytes(&frame)) {
            Some(Ok(Command::Proceed(true))) => {}
            other => return matches!(other, Some(Ok(Command::Proceed(false)))),
        }
    }
    engine.run(program, start, host.clone())
}

/// The worker's side of the link. Unlike the host's side, it blocks the thread while it waits.
struct HostLink {
    link: RefCell<Link>,
    spinner: RefCell<Option<Spinner>>,
    /// Commands that came while the program was waiting for an answer.
    deferred: RefCell<VecDeque<Vec<u8>>>,
    deferred_bytes: Cell<usize>,
    heap_bytes: usize,
    /// The commands that the current run has received.
    handled: Cell<u64>,
    gone: Cell<bool>,
}

impl HostLink {
    fn new(ring: Ring, heap_bytes: usize) -> Self {
        Self {
            link: RefCell::new(Link::new(ring, usize::MAX)),
            spinner: RefCell::default(),
            deferred: RefCell::default(),
            deferred_bytes: Cell::new(0),
            heap_bytes,
            handled: Cell::new(0),
            gone: Cell::new(false),
        }
    }

    fn begin(&self, spin: bool) {
        self.spinner.replace_with(|spinner| spin.then(|| spinner.take().unwrap_or_default()));
        self.deferred.take();
        self.deferred_bytes.set(0);
        self.handled.set(0);
    }

    /// Waits for a frame, calling `on_idle` first if none has come yet.
    fn next_frame(&self, frame: &mut Vec<u8>, on_idle: impl FnOnce()) -> Option<()> {
        let mut on_idle = Some(on_idle);
        while !self.link.borrow_mut().receive(frame).ok()? {
            if let Some(on_idle) = on_idle.take() {
                on_idle();
            }
            self.wait(DATA, None)?;
        }
        Some(())
    }

    /// Waits for a `wanted` event. Returns `Some(false)` on a timeout, and `None` if the host has gone.
    fn wait(&self, wanted: u8, seconds: Option<i64>) -> Option<bool> {
        let ring = &self.link.borrow().ring;
        if let Some(spinner) = &mut *self.spinner.borrow_mut()
            && let Some(deadline) = spinner.begin()
        {
            while spinner.spin(deadline, || ring.has(wanted)) {}
        }
        let timeout = seconds.map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 });
        while !self.gone.get() && ring.request_wakeup(wanted) {
            if poll(&mut [PollFd::new(ring.socket(), PollFlags::IN)], timeout.as_ref()) == Ok(0) {
                return Some(false);
            }
            self.gone.set(!ring.drain_wakeups());
        }
        (!self.gone.get()).then_some(true)
    }
}

impl Host for HostLink {
    fn send(&self, report: &Report<'_>) {
        if self.gone.get() {
            return;
        }
        self.link.borrow_mut().send(report);
        while self.link.borrow().unsent() > 0 && self.wait(SPACE, None).is_some() {
            self.link.borrow_mut().flush();
        }
    }

    fn ask(&self, question: Question<'_>) -> Option<String> {
        self.send(&Report::Ask(question));
        loop {
            let mut frame = Vec::new();
            self.next_frame(&mut frame, || ())?;
            if let Ok(Command::Answer(answer)) = postcard::from_bytes(&frame) {
                return answer.map(str::to_owned);
            }
            self.deferred_bytes.set(self.deferred_bytes.get() + frame.len());
            self.deferred.borrow_mut().push_back(frame);
            if self.deferred_bytes.get() > self.heap_bytes {
                self.send(&Report::Failed(Failure::out_of_memory(self.heap_bytes)));
                self.gone.set(true);
            }
        }
    }

    fn receive<'a>(&self, buffer: &'a mut Vec<u8>) -> Option<Command<'a>> {
        let deferred = self.deferred.borrow_mut().pop_front();
        match deferred {
            Some(frame) => {
                self.deferred_bytes.set(self.deferred_bytes.get() - frame.len());
                *buffer = frame;
            }
            None => self.next_frame(buffer, || self.send(&Report::Idle { handled: self.handled.get() }))?,
        }
        self.handled.set(self.handled.get() + 1);
        postcard::from_bytes(buffer).ok()
    }

    fn is_gone(&self) -> bool {
        self.gone.get() || self.link.borrow().ring.is_closed()
    }
}
