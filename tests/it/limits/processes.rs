//! Worker processes as the system sees them.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use ptc_host::{CancellationToken, ErrorKind, Limits, Placement, Session};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{World, assert_fails, eventually, output};

const ALONE: &str = "PTC_TEST_ALONE";

/// This test binary, to run only the current test.
fn this_test() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(ALONE, "1");
    command
}

/// Runs `test` in a process of its own, where every descendant belongs to it.
pub(super) fn alone(test: impl Future<Output = ()>) {
    if env::var_os(ALONE).is_some() {
        return tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap().block_on(test);
    }
    let done = this_test().output().unwrap();
    let printed = String::from_utf8_lossy(&done.stdout);
    print!("{printed}");
    assert!(printed.contains("1 passed"), "{}", String::from_utf8_lossy(&done.stderr));
}

pub(super) fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

fn workers(host: u32) -> Vec<u32> {
    children(host).into_iter().flat_map(children).collect()
}

fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.split_whitespace().next()?.to_owned()))
}

pub(super) fn is_running(pid: u32) -> bool {
    status(pid, "State:").is_some_and(|state| state != "Z")
}

fn descriptors(pid: u32) -> Vec<String> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    entries.filter_map(|entry| Some(fs::read_link(entry.ok()?.path()).ok()?.display().to_string())).collect()
}

fn kill(pid: u32) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
}

#[test]
fn a_worker_has_nothing_of_the_host_and_is_confined() {
    alone(async {
        let _inheritable = rustix::io::dup(fs::File::open("/proc/self/status").unwrap()).unwrap();
        let session = World::new().session();
        output(&session.run("1").await);
        let [worker] = workers(std::process::id())[..] else { panic!("not one worker") };
        assert_confined(worker, 1);
    });
}

pub(super) fn assert_confined(worker: u32, sockets: usize) {
    let environment = fs::read_to_string(format!("/proc/{worker}/environ")).unwrap();
    assert!(
        environment.split('\0').all(|variable| variable.is_empty() || variable.starts_with("TZ=")),
        "{environment}"
    );
    let open: Vec<_> = descriptors(worker).into_iter().filter(|target| target != "/dev/null").collect();
    assert!(open.len() == sockets && open.iter().all(|target| target.starts_with("socket:")), "{open:?}");
    assert_eq!([status(worker, "Seccomp:"), status(worker, "NoNewPrivs:")], [Some("2".into()), Some("1".into())]);
    let limits = fs::read_to_string(format!("/proc/{worker}/limits")).unwrap();
    assert!(limits.split_whitespace().collect::<String>().contains("Maxcorefilesize00"));
}

#[test]
fn a_worker_gives_back_its_stack_after_a_deep_recursion() {
    alone(async {
        let session = World::new().session();
        output(&session.run("1").await);
        let [worker] = workers(std::process::id())[..] else { panic!("not one worker") };
        let kib = |field| status(worker, field).unwrap().parse::<usize>().unwrap();
        let before = kib("RssAnon:");
        output(&session.run("const f = () => f() + 1; try { f() } catch {}").await);
        output(&session.run("1").await);
        assert!(kib("VmHWM:") > before + (20 << 10), "the recursion was not deep");
        assert!(kib("RssAnon:") < before + (4 << 10), "{before} KiB became {}", kib("RssAnon:"));
    });
}

/// Runs `child` in a fork of this process. The parent gets `state` back, and the child is given its own copy.
#[expect(unsafe_code, reason = "forks")]
fn in_fork<T: Send>(state: T, child: impl AsyncFnOnce(T) + Send) -> T {
    // SAFETY: the other threads are idle, and the child exits without returning.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(child(state));
        let failed = std::thread::scope(|scope| scope.spawn(run).join().is_err());
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(failed.into()) }
    }
    let (_, status) =
        rustix::process::waitpid(Pid::from_raw(pid), rustix::process::WaitOptions::empty()).unwrap().unwrap();
    assert_eq!(status.exit_status(), Some(0));
    state
}

#[test]
fn a_forked_child_is_told_to_build_a_runtime_and_leaves_the_parents_alone() {
    alone(async {
        for placement in [Placement::Process, Placement::Thread] {
            let world = World::new();
            let runtime = world.builder().placement(placement).build().unwrap();
            let session = runtime.session();
            let mut under_way = Box::pin(async move { session.run("await tools.read({ tag: 'r', ms: 500 })").await });
            tokio::select! {
                step = &mut under_way => panic!("{}", step.output),
                () = world.log.until("+r") => {}
            }
            output(&runtime.session().run("'a second worker, now idle'").await);
            let before = workers(std::process::id());

            let state = in_fork((runtime, under_way), async |state| drop(state));
            let (runtime, under_way) = in_fork(state, async |(runtime, _)| {
                assert_fails(&runtime.session().run("1").await, ErrorKind::Crashed, &["forked", "build a new one"]);
                runtime.shutdown().await;
                assert_eq!(output(&World::new().session().run("1").await), "1");
            });

            assert_eq!(output(&under_way.await), "r");
            let long_enough_to_be_interrupted = "for (let i = 0; i < 1e5; i++); return 2";
            let sessions = [runtime.session(), runtime.session()];
            for step in
                futures_util::future::join_all(sessions.iter().map(|it| it.run(long_enough_to_be_interrupted))).await
            {
                assert_eq!(output(&step), "2");
            }
            assert!(before.iter().copied().all(is_running) && before == workers(std::process::id()));
            runtime.shutdown().await;
        }
    });
}

#[test]
fn a_dead_worker_costs_only_the_run_that_it_had() {
    alone(async {
        let (world, host) = (World::new(), std::process::id());
        let session = world.session();
        let kill_soon = async {
            world.log.until("+r").await;
            workers(host).into_iter().for_each(kill);
        };
        let (step, ()) =
            tokio::join!(session.run("console.log('before'); await tools.read({ tag: 'r', ms: 60000 })"), kill_soon);
        assert_fails(&step, ErrorKind::Crashed, &["before", "Interrupted: read"]);
        for victims in [workers, children] {
            output(&session.run("1").await);
            let idle = workers(host);
            victims(host).into_iter().for_each(kill);
            eventually("their death", || !idle.iter().copied().any(is_running)).await;
            assert_eq!(output(&session.run("2").await), "2");
        }
    });
}

#[test]
fn idle_workers_retire_and_come_back() {
    alone(async {
        let mut limits = Limits::default();
        limits.worker_idle = Duration::from_millis(50);
        let session = World::new().builder().limits(limits).build().unwrap().session();
        for _ in 0..2 {
            assert_eq!(output(&session.run("1").await), "1");
            eventually("retirement", || children(std::process::id()).is_empty()).await;
        }
    });
}

#[tokio::test]
async fn a_busy_worker_dies_with_its_host() {
    if env::var_os(ALONE).is_some() {
        let world = World::new();
        let announce = async {
            world.log.until("+r").await;
            println!("\nbusy");
        };
        let session = world.session();
        tokio::join!(session.run("await tools.read({ tag: 'r' }); Array(4e9).reverse()"), announce);
        unreachable!("the host is killed first");
    }
    let mut host = this_test().stdout(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(host.stdout.take().unwrap()).lines().any(|line| line.unwrap() == "busy"));
    let family = [children(host.id()), workers(host.id())].concat();
    assert_eq!(family.len(), 2);
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("their death", || !family.iter().copied().any(is_running)).await;
}

#[test]
fn a_stray_marker_does_not_make_a_worker_of_a_host() {
    let (_ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut listing = Command::new(env::current_exe().unwrap());
    listing
        .arg("--list")
        .env("PTC_HOST_SOCKET", "1")
        .env("PTC_HOST_PROTOCOL", "1")
        .stdin(std::os::fd::OwnedFd::from(theirs));
    assert!(String::from_utf8_lossy(&listing.output().unwrap().stdout).contains("a_stray_marker"));
}

/// Runs one program chosen by `n`, checks its result, and says whether its worker was killed under it.
async fn soak_one(session: Session, n: usize) -> bool {
    let (cancel, mut rng) = (CancellationToken::new(), fastrand::Rng::with_seed(n as u64));
    let (code, expected) = match rng.u32(..100) {
        0 => ("for (;;);".into(), Err(ErrorKind::Aborted)),
        1 => ("await tools.wait()".into(), Err(ErrorKind::Aborted)),
        2 => ("for (const all = []; ; ) all.push(new Uint8Array(1 << 20))".into(), Err(ErrorKind::Memory)),
        3 => ("for (;;) console.log('x'.repeat(10000))".into(), Err(ErrorKind::Limit)),
        4 => ("for (;;) tools.echo()".into(), Err(ErrorKind::Limit)),
        5..15 => (format!("globalThis.left = {n}; await tools.fail()"), Err(ErrorKind::Exception)),
        15..30 => (format!("await new Promise(r => setTimeout(r, 1)); return {n}"), Ok(n)),
        30..60 => {
            (format!("return (await Promise.all([1, 2, 3].map(i => tools.echo({{ n: {n} * i }}))))[2].n"), Ok(n * 3))
        }
        _ => (format!("store('k', {n}); return (globalThis.left ?? 0) + load('k')"), Ok(n)),
    };
    if expected == Err(ErrorKind::Aborted) {
        let (cancel, delay) = (cancel.clone(), Duration::from_millis(rng.u64(..40)));
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            cancel.cancel();
        });
    }
    let step = session.run_with(&code, cancel.into()).await;
    let got = step.error.as_ref().map_or_else(|| Ok(step.output.parse().unwrap()), |error| Err(error.kind));
    assert!(got == expected || got == Err(ErrorKind::Crashed), "{code}: {:.300}", step.output);
    got == Err(ErrorKind::Crashed)
}

/// `SOAK_RUNS=100000 cargo test --test it soak -- --nocapture` is the long form.
#[test]
fn soak() {
    alone(async {
        let runs: usize = env::var("SOAK_RUNS").map_or(1500, |runs| runs.parse().unwrap());
        let (world, host) = (World::new(), std::process::id());
        let wait = |_, call: ptc_host::Call| async move {
            call.cancellation().cancelled().await;
            Ok(())
        };
        world.tools.add(ptc_host::Tool::json(crate::support::spec("wait"), wait)).unwrap();
        let mut limits = Limits::default();
        (limits.memory, limits.printed_bytes, limits.calls) = (16 << 20, 1 << 20, 200);
        let open_before = descriptors(host).len();
        let (runtime, kills) =
            (world.builder().limits(limits).build().unwrap(), Arc::new(std::sync::atomic::AtomicUsize::new(0)));
        let (mut crashed, mut resident_kib) = (0, Vec::new());
        for quarter in 0..4 {
            let start = |n: usize| {
                if let Some(victim) =
                    n.is_multiple_of(200).then(|| fastrand::Rng::with_seed(n as u64).choice(workers(host))).flatten()
                {
                    kills.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
                    kill(victim);
                }
                tokio::spawn(soak_one(runtime.session(), n))
            };
            let done = stream::iter(quarter * runs / 4..(quarter + 1) * runs / 4).map(start).buffer_unordered(64);
            crashed += done.fold(0, async |sum, crashed| sum + usize::from(crashed.unwrap())).await;
            resident_kib.push(status(host, "VmRSS:").unwrap().parse::<usize>().unwrap());
        }
        runtime.shutdown().await;
        println!(
            "{runs} runs, {kills:?} workers killed, {crashed} runs crashed, host KiB after each quarter: {resident_kib:?}"
        );
        assert!(crashed <= kills.load(std::sync::atomic::Ordering::Relaxed));
        assert!(resident_kib[3] < resident_kib[0] + (32 << 10));
        assert_eq!((children(host), descriptors(host).len()), (vec![], open_before));
    });
}
