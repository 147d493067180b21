//! Lends workers to runs, replaces those that fail, and retires those that idle.

use std::{
    io,
    ops::{Deref, DerefMut},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use tokio::sync::Semaphore;

use super::{
    budget::Budget,
    connection::Connection,
    host_fork::LeakOnFork,
    process::{Process, WorkerHandle},
    slots::{Slot, Slots},
};
use crate::{
    failure::{ErrorKind, Failure},
    ipc::{
        launch::{self, Settings},
        protocol::Report,
        ring::{End, Ring},
    },
    limits::Limits,
    sync::lock,
    text::byte_size,
    worker::{entry::own_executable, serve::serve_on_thread},
};

/// How long a new worker may take to send [`Report::Ready`].
const START_TIMEOUT: Duration = Duration::from_secs(20);
const START_ATTEMPTS: usize = 5;

/// Where programs are parsed and run. `docs/security.md` says what each placement stops.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In confined processes, forked from one copy of the host's own executable. On macOS they are spawned from
    /// it instead, so its `main` must first call [`run_if_worker`](crate::run_if_worker).
    #[default]
    Process,
    /// Like `Process`, but with this executable, for a host that is loaded as a shared library. It must be built from
    /// the same source of this crate, as the matching `ptc` is.
    Executable(PathBuf),
    /// In confined processes, each started afresh from this executable, whose `main` must first call
    /// [`run_if_worker`](crate::run_if_worker), as `ptc` does. Workers start more slowly and take more memory.
    Spawned(PathBuf),
    /// On threads of the host, which cannot be killed or confined.
    Thread,
}

pub(crate) struct Pool {
    placement: Placement,
    limits: Limits,
    slots: Slots,
    budget: Budget,
    /// The most recently used worker is last.
    idle: Mutex<Vec<Idle>>,
    fork_server: LeakOnFork<Mutex<Option<Arc<Process>>>>,
    /// Dropping this sender ends the thread that stops idle workers.
    _retirement: LeakOnFork<mpsc::Sender<()>>,
}

type Worker = LeakOnFork<Connection>;

struct Idle {
    worker: Worker,
    since: Instant,
    is_ready: bool,
}

impl Pool {
    pub(crate) fn new(placement: Placement, limits: Limits) -> io::Result<Arc<Self>> {
        // A worker whose `main` does not call `run_if_worker` would build its own pool, and so spawn workers for ever.
        if Settings::of_this_process().is_some() {
            const PROBLEM: &str = "the `main` of a spawned worker must first call `ptc_host::run_if_worker()`";
            launch::send_error(PROBLEM);
            return Err(io::Error::other(PROBLEM));
        }
        let (sender, dropped) = mpsc::channel();
        let pool = Arc::new(Self {
            placement,
            slots: Slots::new(limits.runs),
            budget: Budget::new(limits.total_memory),
            limits,
            idle: Mutex::default(),
            fork_server: LeakOnFork::new(Mutex::default()),
            _retirement: LeakOnFork::new(sender),
        });
        let (weak, period) = (Arc::downgrade(&pool), (pool.limits.worker_idle / 4).max(Duration::from_millis(10)));
        thread::Builder::new().name("ptc-retire".into()).spawn(move || {
            while dropped.recv_timeout(period) == Err(mpsc::RecvTimeoutError::Timeout) {
                weak.upgrade().inspect(|pool| pool.retire_idle());
            }
        })?;
        Ok(pool)
    }

    /// Starts a worker ahead of the first run, without waiting for it.
    pub(crate) fn warm_up(&self) -> io::Result<()> {
        self.start_worker().map(|first| lock(&self.idle).push(first))
    }

    /// Waits until `Limits::runs` allows another run, and then for a worker that is ready. `depth` is how many
    /// tool calls the run is nested in, and `session` its session's own limit on runs.
    pub(crate) async fn lease(
        self: &Arc<Self>,
        depth: usize,
        session: Option<Arc<Semaphore>>,
    ) -> Result<Lease, Failure> {
        if self.fork_server.is_in_child() {
            let problem = "the host has forked since this runtime was built; build a new one in the child process";
            return Err(Failure::new(ErrorKind::Crashed, problem));
        }
        let slot = self.slots.take(depth, session).await?;
        let worker = self.ready_worker().await?;
        Ok(Lease { worker, heap: HeapShare { pool: self.clone(), bytes: 0 }, slot })
    }

    /// Waits for the runs that are under way or queued, then ends every worker.
    pub(crate) async fn shut_down(&self) {
        if self.fork_server.is_in_child() {
            return;
        }
        self.slots.close().await;
        let mut processes = Vec::from_iter(lock(&self.fork_server).take());
        processes
            .extend(lock(&self.idle).drain(..).filter_map(|idle| Some(idle.worker.handle.as_ref()?.process.clone())));
        let _ = tokio::task::spawn_blocking(move || processes.iter().for_each(|process| process.stop())).await;
    }

    async fn ready_worker(self: &Arc<Self>) -> Result<Worker, Failure> {
        let (mut problem, mut attempts, began) = (String::new(), 0, Instant::now());
        while attempts < START_ATTEMPTS {
            attempts += 1;
            let idle = lock(&self.idle).pop();
            let idle = match idle {
                Some(idle) => Ok(idle),
                None => {
                    let pool = self.clone();
                    tokio::task::spawn_blocking(move || pool.start_worker()).await.map_err(io::Error::other).flatten()
                }
            };
            match idle {
                Ok(Idle { worker, is_ready: true, .. }) => return Ok(worker),
                Ok(Idle { mut worker, .. }) => {
                    match tokio::time::timeout(START_TIMEOUT, until_ready(&mut worker)).await {
                        Ok(Ok(())) => return Ok(worker),
                        Ok(Err(error)) => problem = error,
                        Err(_) => {
                            return Err(Failure::new(ErrorKind::Crashed, "cannot start a worker: it does not answer"));
                        }
                    }
                }
                // Another run will free its descriptors or its worker, so this run queues.
                Err(error)
                    if lacks_descriptors(&error)
                        && began.elapsed() < self.limits.timeout
                        && self.slots.active() > 1 =>
                {
                    attempts -= 1;
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Err(error) => problem = error.to_string(),
            }
        }
        Err(Failure::new(ErrorKind::Crashed, format!("cannot start a worker: {problem}")))
    }

    fn start_worker(&self) -> io::Result<Idle> {
        let (ring, end) = Ring::pair()?;
        let handle = match &self.placement {
            Placement::Process => Some(self.fork_worker(&own_executable()?, &end)?),
            Placement::Executable(path) => Some(self.fork_worker(path, &end)?),
            Placement::Spawned(path) => Some(Process::spawn_worker(path, self.settings(false), &end)?),
            Placement::Thread => serve_on_thread(end, self.limits.memory).map(|()| None)?,
        };
        // Size the largest message: a returned value may come as text and as JSON, and call sites outgrow the source.
        let Limits { value_bytes, printed_bytes, attachment_bytes, source_bytes, .. } = self.limits;
        let largest =
            value_bytes.saturating_mul(2).max(printed_bytes).max(attachment_bytes).max(source_bytes.saturating_mul(32));
        let worker = Worker::new(Connection::new(ring, handle, largest.saturating_add(4 << 20)));
        Ok(Idle { worker, since: Instant::now(), is_ready: false })
    }

    /// Asks the fork server for a worker. Starts the server first if there is none or it has died.
    fn fork_worker(&self, executable: &Path, end: &End) -> io::Result<WorkerHandle> {
        // The system libraries of macOS are not safe to use after a fork.
        if cfg!(not(target_os = "linux")) {
            return Process::spawn_worker(executable, self.settings(false), end);
        }
        let mut server = lock(&self.fork_server);
        match server.as_ref().map(|server| server.start_worker(end)) {
            Some(Ok(worker)) => Ok(worker),
            _ => server.insert(Process::start(executable, self.settings(true))?).start_worker(end),
        }
    }

    fn settings(&self, is_fork_server: bool) -> Settings {
        Settings { heap_bytes: self.limits.memory, seccomp: self.limits.seccomp, is_fork_server }
    }

    /// Gives the next run a worker that has sent `messages`, and then a malformed one that ends the run.
    #[cfg(fuzzing)]
    pub(crate) fn add_impostor<'a>(&self, messages: impl Iterator<Item = &'a [u8]>) {
        let (ring, end) = Ring::pair().unwrap();
        let mut impostor = Ring::open(end).unwrap();
        for message in messages.chain([&[u8::MAX][..]]) {
            impostor.write(&[&(message.len() as u32).to_le_bytes(), message].concat());
        }
        let worker = Worker::new(Connection::new(ring, None, 1 << 20));
        *lock(&self.idle) = vec![Idle { worker, since: Instant::now(), is_ready: true }];
    }

    fn retire_idle(&self) {
        let is_stale = |idle: &mut Idle| idle.since.elapsed() >= self.limits.worker_idle;
        let retired: Vec<Idle> = lock(&self.idle).extract_if(.., is_stale).collect();
        drop(retired);
        // Each worker holds a reference to the fork server, so a count of one means that no worker is left.
        lock(&self.fork_server).take_if(|server| Arc::strong_count(server) == 1);
    }
}

fn lacks_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Waits for a new worker's first message. The error says why there was none.
async fn until_ready(worker: &mut Connection) -> Result<(), String> {
    let mut frame = Vec::new();
    loop {
        match worker.receive(&mut frame) {
            Ok(Some(Report::Ready)) => return Ok(()),
            Ok(None) if worker.ready(false).await.is_ok() => {}
            _ => break,
        }
    }
    let error = worker.handle.as_ref().and_then(|handle| handle.process.error());
    Err(error.unwrap_or_else(|| "it exited at once".into()))
}

/// A worker lent to one run. Dropping the lease kills the worker; [`release`](Self::release) keeps it.
pub(crate) struct Lease {
    worker: Worker,
    heap: HeapShare,
    pub(crate) slot: Slot,
}

impl Lease {
    /// Whether every run can have two cores, so that its host task and its worker may both busy-wait.
    pub(crate) fn may_spin(&self) -> bool {
        static CORES: OnceLock<usize> = OnceLock::new();
        self.heap.pool.slots.active() * 2
            <= *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
    }

    /// Notes that the run's heap has grown to `bytes`. Fails if all runs together now pass the total memory limit.
    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Failure> {
        let growth = bytes.min(self.heap.pool.limits.memory).saturating_sub(self.heap.bytes);
        self.heap.bytes += growth;
        self.heap.pool.budget.take(growth).map_err(|total| {
            Failure::new(
                ErrorKind::Memory,
                format!("the programs running now need more than {} of memory in all", byte_size(total)),
            )
        })
    }

    /// Swaps a worker that died while idle for another.
    pub(crate) async fn replace_worker(&mut self) -> Result<(), Failure> {
        self.worker = self.heap.pool.ready_worker().await?;
        Ok(())
    }

    /// Gives the worker back to the pool for another run. A worker with unsent commands is killed instead.
    pub(crate) fn release(mut self) {
        if self.worker.unsent() == 0 {
            self.worker.unregister();
            lock(&self.heap.pool.idle).push(Idle { worker: self.worker, since: Instant::now(), is_ready: true });
        }
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.worker
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.worker
    }
}

/// The bytes that one run counts against the pool's memory budget. They are given back on drop.
struct HeapShare {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Drop for HeapShare {
    fn drop(&mut self) {
        self.pool.budget.give_back(self.bytes);
    }
}
