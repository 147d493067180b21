//! Lends workers to runs, replaces those that fail, and retires those that idle.

use std::{
    io,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, OnceLock, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Placement, budget::Budget, remote::Worker, spawner::Spawner};
use crate::{
    engine::{Engine, STACK_BYTES},
    failure::{ErrorKind, Failure},
    ipc::{
        protocol::{Report, VERSION},
        ring::Ring,
    },
    limits::Limits,
    sync::lock,
    text::{byte_size, clip},
    worker::serve::serve,
};

/// How long a new worker may take to speak.
const GREETING_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Pool {
    placement: Placement,
    limits: Limits,
    slots: Arc<Semaphore>,
    budget: Budget,
    /// The most recently used last.
    idle: Mutex<Vec<Idle>>,
    spawner: Mutex<Option<Arc<Spawner>>>,
    /// Dropping it ends the thread that retires workers.
    _janitor: mpsc::Sender<()>,
}

struct Idle {
    worker: Worker,
    since: Instant,
    has_greeted: bool,
}

impl Pool {
    pub(crate) fn new(placement: Placement, limits: Limits) -> io::Result<Arc<Self>> {
        let (janitor, dropped) = mpsc::channel();
        let pool = Arc::new(Self {
            placement,
            slots: Arc::new(Semaphore::new(limits.runs)),
            budget: Budget::new(limits.total_memory),
            limits,
            idle: Mutex::default(),
            spawner: Mutex::default(),
            _janitor: janitor,
        });
        let (weak, period) = (Arc::downgrade(&pool), (pool.limits.worker_idle / 4).max(Duration::from_millis(10)));
        thread::Builder::new().name("ptc-janitor".into()).spawn(move || {
            while dropped.recv_timeout(period) == Err(mpsc::RecvTimeoutError::Timeout) {
                Weak::upgrade(&weak).inspect(|pool| pool.retire_idle());
            }
        })?;
        Ok(pool)
    }

    /// Starts a worker ahead of the first run, without waiting for it.
    pub(crate) fn warm_up(&self) -> io::Result<()> {
        let first = self.start_worker()?;
        lock(&self.idle).push(first);
        Ok(())
    }

    /// Waits for a free slot and a live worker.
    pub(crate) async fn lease(self: &Arc<Self>) -> Result<Lease, Failure> {
        let slot = self.slots.clone().acquire_owned().await;
        let slot = slot.map_err(|_| Failure::new(ErrorKind::Aborted, "the runtime has been shut down"))?;
        let worker = self.live_worker().await?;
        Ok(Lease { pool: self.clone(), worker, heap: HeapShare { pool: self.clone(), bytes: 0 }, _slot: slot })
    }

    /// Waits for the runs that hold or await a slot, then ends every worker.
    pub(crate) async fn shut_down(self: &Arc<Self>) {
        let _all = self.slots.acquire_many(self.limits.runs as u32).await;
        self.slots.close();
        lock(&self.idle).clear();
        let spawner = lock(&self.spawner).take();
        if let Some(spawner) = spawner {
            let _ = tokio::task::spawn_blocking(move || spawner.stop()).await;
        }
    }

    async fn live_worker(self: &Arc<Self>) -> Result<Worker, Failure> {
        const ATTEMPTS: usize = 5;
        let mut problem = String::new();
        for _ in 0..ATTEMPTS {
            let idle = lock(&self.idle).pop();
            let idle = match idle {
                Some(idle) => Ok(idle),
                None => {
                    let pool = self.clone();
                    tokio::task::spawn_blocking(move || pool.start_worker()).await.map_err(io::Error::other).flatten()
                }
            };
            problem = match idle {
                Ok(Idle { worker, has_greeted: true, .. }) => return Ok(worker),
                Ok(Idle { mut worker, .. }) => {
                    match tokio::time::timeout(GREETING_TIMEOUT, greeting(&mut worker)).await {
                        Ok(Ok(())) => return Ok(worker),
                        Ok(Err(problem)) => {
                            lock(&self.spawner).as_ref().and_then(|spawner| spawner.complaint()).unwrap_or(problem)
                        }
                        Err(_) => {
                            return Err(Failure::new(ErrorKind::Crashed, "cannot start a worker: it does not answer"));
                        }
                    }
                }
                Err(error) => error.to_string(),
            };
        }
        Err(Failure::new(ErrorKind::Crashed, format!("cannot start a worker: {problem}")))
    }

    fn start_worker(&self) -> io::Result<Idle> {
        let ((ring, end), heap_bytes) = (Ring::pair()?, self.limits.memory);
        let executable = match &self.placement {
            Placement::Thread => None,
            Placement::Process => Some(None),
            Placement::Executable(path) => Some(Some(path.as_path())),
        };
        let process = if let Some(executable) = executable {
            let mut spawner = lock(&self.spawner);
            match spawner.as_ref().map(|spawner| spawner.spawn(&end)) {
                Some(Ok(child)) => Some(child),
                _ => Some(spawner.insert(Spawner::start(executable, heap_bytes)?).spawn(&end)?),
            }
        } else {
            thread::Builder::new().name("ptc-worker".into()).stack_size(STACK_BYTES).spawn(move || {
                match (Engine::new(heap_bytes), Ring::open(end)) {
                    (Ok(engine), Ok(ring)) => serve(engine, ring, heap_bytes),
                    (Err(error), _) => tracing::error!(%error, "cannot start a worker"),
                    (_, Err(error)) => tracing::error!(%error, "cannot start a worker"),
                }
            })?;
            None
        };
        // A returned value may come in two forms, and a list of call sites is wordier than its source.
        let Limits { value_bytes, printed_bytes, attachment_bytes, source_bytes, .. } = self.limits;
        let largest =
            value_bytes.saturating_mul(2).max(printed_bytes).max(attachment_bytes).max(source_bytes.saturating_mul(32));
        Ok(Idle {
            worker: Worker::new(ring, process, largest.saturating_add(4 << 20)),
            since: Instant::now(),
            has_greeted: false,
        })
    }

    /// Makes the next run's worker one that has sent these messages, and a last one that ends the run.
    #[cfg(fuzzing)]
    pub(crate) fn add_impostor<'a>(&self, messages: impl Iterator<Item = &'a [u8]>) {
        let (ring, end) = Ring::pair().unwrap();
        let mut impostor = Ring::open(end).unwrap();
        for message in messages.chain([&[u8::MAX][..]]) {
            impostor.write(&[&(message.len() as u32).to_le_bytes(), message].concat());
        }
        *lock(&self.idle) =
            vec![Idle { worker: Worker::new(ring, None, 1 << 20), since: Instant::now(), has_greeted: true }];
    }

    fn retire_idle(&self) {
        let mut idle = lock(&self.idle);
        let retired: Vec<Idle> = idle.extract_if(.., |idle| idle.since.elapsed() >= self.limits.worker_idle).collect();
        drop(idle);
        drop(retired);
        // Each worker holds the spawner too.
        lock(&self.spawner).take_if(|spawner| Arc::strong_count(spawner) == 1);
    }
}

/// The worker speaks first, which shows that the executable is one.
async fn greeting(worker: &mut Worker) -> Result<(), String> {
    let mut frame = Vec::new();
    loop {
        match worker.receive(&mut frame).map_err(|error| error.to_string())? {
            Some(Report::Ready { version: VERSION }) => return Ok(()),
            Some(Report::Ready { version }) => {
                return Err(format!("it is version {}, not {VERSION}", clip(version, 40)));
            }
            Some(_) => return Err("it did not greet the host".into()),
            None => worker.ready(false).await.map_err(|_| "it exited at once")?,
        }
    }
}

/// A worker lent to one run. Dropping the lease kills the worker; [`release`](Self::release) keeps it.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    worker: Worker,
    heap: HeapShare,
    _slot: OwnedSemaphorePermit,
}

impl Lease {
    /// Whether there are cores enough for both ends of every run to spin.
    pub(crate) fn may_spin(&self) -> bool {
        static CORES: OnceLock<usize> = OnceLock::new();
        let running = self.pool.limits.runs - self.pool.slots.available_permits();
        running * 2 <= *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
    }

    /// Counts the run's heap, now of `bytes`, against the total.
    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Failure> {
        let growth = bytes.min(self.pool.limits.memory).saturating_sub(self.heap.bytes);
        self.heap.bytes += growth;
        self.pool.budget.take(growth).map_err(|total| {
            Failure::new(
                ErrorKind::Memory,
                format!("the programs running now need more than {} of memory in all", byte_size(total)),
            )
        })
    }

    /// Swaps a worker that died while idle for another.
    pub(crate) async fn replace_worker(&mut self) -> Result<(), Failure> {
        self.worker = self.pool.live_worker().await?;
        Ok(())
    }

    /// Returns a worker that is waiting for its next run.
    pub(crate) fn release(mut self) {
        if self.worker.unsent() == 0 {
            self.worker.unregister();
            lock(&self.pool.idle).push(Idle { worker: self.worker, since: Instant::now(), has_greeted: true });
        }
    }
}

impl Deref for Lease {
    type Target = Worker;

    fn deref(&self) -> &Worker {
        &self.worker
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Worker {
        &mut self.worker
    }
}

struct HeapShare {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Drop for HeapShare {
    fn drop(&mut self) {
        self.pool.budget.give_back(self.bytes);
    }
}
