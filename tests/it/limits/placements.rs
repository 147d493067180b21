//! The ways to start a worker, and the systems on which that can fail.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use ptc_host::{ErrorKind, Limits, Placement, Runtime};
use seccompiler::{SeccompAction, SeccompFilter};

use super::processes::{alone, assert_confined, children, is_running};
use crate::support::{World, assert_fails, eventually, output};

const PTC: &str = env!("CARGO_BIN_EXE_ptc");
const OF_EXECUTABLE: [fn(PathBuf) -> Placement; 2] = [Placement::Executable, Placement::Spawned];

fn runtime(placement: Placement) -> Runtime {
    World::new().builder().placement(placement).build().unwrap()
}

/// A worker may fail before or after `build` has written to it, so either step can report the failure.
async fn start_error(placement: Placement) -> String {
    match World::new().builder().placement(placement).build() {
        Ok(runtime) => runtime.session().run("1").await.error.unwrap().message,
        Err(error) => error.to_string(),
    }
}

/// Another process writes the file. If this one had it open while another test forks, it could not be executed.
fn script(folder: &Path, command: &str) -> PathBuf {
    let (path, write) = (folder.join("worker"), r#"printf '#!/bin/sh\n%s' "$0" >"$1" && chmod +x "$1""#);
    assert!(Command::new("sh").args(["-c", write, command]).arg(&path).status().unwrap().success());
    path
}

#[tokio::test]
async fn another_executable_runs_programs_and_their_calls() {
    for placement in OF_EXECUTABLE {
        let session = runtime(placement(PTC.into())).session();
        assert_eq!(output(&session.run("const n: number = 21; return (await tools.echo({ n })).n * 2").await), "42");
    }
}

#[tokio::test]
async fn a_worker_with_another_protocol_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let script = script(folder.path(), &format!("PTC_HOST_PROTOCOL=other exec '{PTC}'"));
    for placement in OF_EXECUTABLE {
        let error = start_error(placement(script.clone())).await;
        assert!(error.contains("(protocol ") && error.ends_with("but the host is built from other"), "{error}");
    }
}

#[test]
fn a_spawned_worker_is_confined_and_is_killed_on_time() {
    alone(async {
        let _inheritable = rustix::io::dup(fs::File::open("/proc/self/status").unwrap()).unwrap();
        let mut limits = Limits::default();
        limits.compute = std::time::Duration::from_secs(1);
        let builder = World::new().builder().limits(limits).placement(Placement::Spawned(PTC.into()));
        let runtime = builder.build().unwrap();
        output(&runtime.session().run("1").await);
        let [worker] = children(std::process::id())[..] else { panic!("not one worker") };
        assert_eq!(children(worker), [0; 0]);
        assert_confined(worker, 2);
        assert_fails(&runtime.session().run("Array(4e9).reverse()").await, ErrorKind::Timeout, &[]);
        eventually("its death", || !is_running(worker) && children(std::process::id()).is_empty()).await;
        output(&runtime.session().run("1").await);
        runtime.shutdown().await;
        assert_eq!(children(std::process::id()), [0; 0]);
    });
}

#[tokio::test]
async fn a_spawned_executable_that_lacks_the_entry_does_not_start_itself_again() {
    if std::env::var_os("PTC_HOST_SOCKET").is_some() {
        return assert!(World::new().builder().build().is_err());
    }
    let (folder, binary, thread) =
        (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap(), std::thread::current());
    let this_test = script(folder.path(), &format!("exec '{}' {} --exact", binary.display(), thread.name().unwrap()));
    let error = start_error(Placement::Spawned(this_test)).await;
    assert!(error.ends_with("must first call `ptc_host::run_if_worker()`"), "{error}");
}

#[tokio::test]
async fn a_busy_spawned_worker_dies_with_its_host() {
    let mut host =
        Command::new(PTC).args(["run", "-e", "Array(4e9).reverse()"]).env("PTC_WORKERS", "spawned").spawn().unwrap();
    let user_ticks =
        |pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.split(' ').nth(13)?.parse::<u32>().ok();
    eventually("a busy worker", || children(host.id()).into_iter().any(|worker| user_ticks(worker) > Some(20))).await;
    let workers = children(host.id());
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("its death", || !workers.iter().copied().any(is_running)).await;
}

#[test]
fn without_seccomp_runs_fail_unless_a_setting_allows_them() {
    alone(async {
        let (rules, missing) = ([(libc::SYS_seccomp, vec![])].into(), SeccompAction::Errno(libc::ENOSYS as u32));
        let architecture = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, missing, architecture).unwrap();
        seccompiler::apply_filter_all_threads(&Vec::try_from(filter).unwrap()).unwrap();
        let mut limits = Limits::default();
        limits.seccomp = false;
        for placement in [Placement::Process, Placement::Spawned(PTC.into())] {
            let error = start_error(placement.clone()).await;
            assert!(error.ends_with("set `limits.seccomp` to false"), "{error}");
            let runtime = World::new().builder().limits(limits.clone()).placement(placement).build().unwrap();
            assert_eq!(output(&runtime.session().run("1").await), "1");
        }
    });
}

#[test]
fn a_low_limit_on_address_space_is_named_with_the_setting_that_fits_it() {
    for workers in ["forked", "spawned"] {
        let run = |flags: &str| {
            let script = format!("ulimit -v 700000; exec \"$0\" run -e 6*7 {flags} 2>&1");
            let done = Command::new("sh").args(["-fc", &script, PTC]).env("PTC_WORKERS", workers).output().unwrap();
            String::from_utf8(done.stdout).unwrap()
        };
        let error = run("");
        assert!(error.contains("lower `limits.memory`, or raise `ulimit -v`"), "{error}");
        assert_eq!(run("--memory 64MiB"), "42\n");
    }
}

#[path = "../../../src/pool/budget.rs"]
#[expect(dead_code, reason = "the rest of the file is tested through runs")]
mod budget;

#[test]
fn the_lowest_limit_of_the_own_cgroup_and_its_ancestors_is_read() {
    let limit = |groups: &str, files: &[(&str, &str)]| {
        let root = tempfile::tempdir().unwrap();
        let files = files.iter().map(|(file, text)| (Path::new("sys/fs/cgroup").join(file), *text));
        for (file, text) in files.chain([("proc/self/cgroup".into(), groups)]) {
            fs::create_dir_all(root.path().join(&file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
        }
        budget::available_memory(root.path())
    };
    let v2 = [("a/b/memory.max", "max\n"), ("a/memory.max", "2000\n"), ("other/memory.max", "1\n")];
    assert_eq!(limit("0::/a/b\n", &v2), 2000);
    let v1 = [("memory/a/memory.limit_in_bytes", "3000\n"), ("memory/memory.limit_in_bytes", "4000\n")];
    assert_eq!(limit("5:cpu:/x\n4:memory:/a\n0::/\n", &v1), 3000);
    assert_eq!(limit("4:memory:/outside/the/container\n", &v1), 4000);
    assert!(limit("", &[]) > 1 << 20);
}
