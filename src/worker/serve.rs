//! A worker's main loop, the same in a process and on a thread.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    engine::{Engine, Host},
    failure::{ErrorKind, Failure},
    ipc::{
        link::Link,
        protocol::{Command, Question, Report, Start, StartMode, VERSION},
        ring::{DATA, Ring, SPACE},
        spinner::Spinner,
    },
    program::{self, Refusal, RefusalKind},
};

/// Heap that an idle worker keeps for good, and that it keeps for a second in case another large run follows.
const SPARE_KEPT: usize = 1 << 20;
const SPARE_KEPT_BRIEFLY: usize = 96 << 20;

/// Runs programs until the host goes, or one of them leaves the engine unfit.
pub(crate) fn serve(mut engine: Engine, ring: Ring, heap_bytes: usize) {
    let port = Rc::new(Port::new(ring, heap_bytes));
    port.send(&Report::Ready { version: VERSION });
    loop {
        let spare = engine.spare_bytes();
        if spare > SPARE_KEPT_BRIEFLY || (spare > SPARE_KEPT && port.wait(DATA, Some(1)) != Some(true)) {
            engine.release_spare();
        }
        let mut frame = Vec::new();
        // Anything but a new run is a late reply to the last one.
        match port.next_frame(&mut frame, || ()).map(|()| postcard::from_bytes(&frame)) {
            Some(Ok(Command::Run(start))) => {
                if !run(&mut engine, start, &port) {
                    return;
                }
            }
            Some(Ok(_)) => {}
            None | Some(Err(_)) => return,
        }
    }
}

fn run(engine: &mut Engine, start: Start<'_>, port: &Rc<Port>) -> bool {
    port.begin(start.spin);
    let program = match program::prepare(start.source, start.bounds.source_depth) {
        Ok(program) => program,
        Err(Refusal { kind, message, position, hint }) => {
            let kind = if kind == RefusalKind::Limit { ErrorKind::Limit } else { ErrorKind::Syntax };
            port.send(&Report::Failed(Failure { kind, message, trace: position.into_iter().collect(), hint }));
            return true;
        }
    };
    if start.mode == StartMode::Check || (start.mode == StartMode::Preflight && !program.call_sites().is_empty()) {
        port.send(&Report::CallSites(&serde_json::to_string(program.call_sites()).unwrap_or_default()));
        let mut frame = Vec::new();
        match port.next_frame(&mut frame, || ()).map(|()| postcard::from_bytes(&frame)) {
            Some(Ok(Command::Proceed(true))) => {}
            other => return matches!(other, Some(Ok(Command::Proceed(false)))),
        }
    }
    engine.run(program, start, port.clone())
}

/// The worker's side of the link. It blocks.
struct Port {
    link: RefCell<Link>,
    spinner: RefCell<Option<Spinner>>,
    /// Commands that came while the program was waiting for an answer.
    deferred: RefCell<VecDeque<Vec<u8>>>,
    deferred_bytes: Cell<usize>,
    heap_bytes: usize,
    handled: Cell<u64>,
    gone: Cell<bool>,
}

impl Port {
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

    /// Returns `Some(false)` on a timeout, and `None` if the host has gone.
    fn wait(&self, wanted: u8, seconds: Option<i64>) -> Option<bool> {
        let ring = &self.link.borrow().ring;
        if let Some(spinner) = &mut *self.spinner.borrow_mut()
            && let Some(until) = spinner.begin()
        {
            while spinner.spin(until, || ring.has(wanted)).is_none() {}
        }
        let timeout = seconds.map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 });
        while !self.gone.get() && !ring.has(wanted) && ring.doze(wanted) {
            if poll(&mut [PollFd::new(ring.socket(), PollFlags::IN)], timeout.as_ref()) == Ok(0) {
                return Some(false);
            }
            self.gone.set(!ring.silence());
        }
        (!self.gone.get()).then_some(true)
    }
}

impl Host for Port {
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
