//! Takes from the nursery and its workers all that they do not need, so that a fault in QuickJS gains little.
#![expect(unsafe_code, reason = "closes descriptors that Rust does not own")]

use std::io;

use rustix::process::{Pid, Resource, Rlimit, chdir, getppid, setrlimit};

/// Lets go of what the host passed on without meaning to. Only the standard descriptors stay.
pub(super) fn detach() {
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = chdir(c"/");
    // SAFETY: nothing in this process has opened a descriptor yet.
    #[cfg(target_os = "linux")]
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) } == 0 {
        return;
    }
    let open_max = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16);
    for descriptor in 3..open_max as i32 {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
}

/// Lists of the system calls that stay allowed; any other fails with `EPERM`.
pub(super) struct Filters {
    #[cfg(target_os = "linux")]
    nursery: seccompiler::BpfProgram,
    #[cfg(target_os = "linux")]
    worker: seccompiler::BpfProgram,
}

impl Filters {
    /// Cuts a freshly forked worker off from the nursery and from the system.
    pub(super) fn confine_worker(&self, nursery: Pid) -> io::Result<()> {
        // The signal comes when the forking thread ends, and that thread lives as long as the nursery.
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        if getppid() != Some(nursery) {
            return Err(io::Error::other("the nursery has gone"));
        }
        // SAFETY: the worker never uses the nursery's socket, through which it could order processes.
        unsafe { libc::close(libc::STDIN_FILENO) };
        #[cfg(target_os = "linux")]
        seccompiler::apply_filter(&self.worker).map_err(seccomp::unavailable)?;
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
impl Filters {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    pub(super) fn confine_nursery(&self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod seccomp {
    use std::{collections::BTreeMap, io};

    use libc::*;
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    use super::Filters;

    /// Its socket, memory, locks, the clock, and exiting.
    const WORKER: &[c_long] = &[
        SYS_recvfrom,
        SYS_sendto,
        SYS_ppoll,
        #[cfg(target_arch = "x86_64")]
        SYS_poll,
        SYS_close,
        SYS_brk,
        SYS_munmap,
        SYS_mremap,
        SYS_madvise,
        SYS_futex,
        SYS_sched_yield,
        SYS_clock_gettime,
        SYS_gettimeofday,
        SYS_getrandom,
        SYS_rt_sigprocmask,
        SYS_rt_sigreturn,
        SYS_restart_syscall,
        SYS_exit,
        SYS_exit_group,
    ];

    /// Taking orders, and forking, confining, killing and reaping workers.
    const NURSERY: &[c_long] = &[
        SYS_recvmsg,
        SYS_write,
        SYS_clone,
        #[cfg(target_arch = "x86_64")]
        SYS_fork,
        SYS_set_robust_list,
        SYS_set_tid_address,
        SYS_getpid,
        SYS_getppid,
        SYS_gettid,
        SYS_prctl,
        SYS_seccomp,
        SYS_kill,
        SYS_wait4,
    ];

    impl Filters {
        pub(in crate::worker) fn new() -> io::Result<Self> {
            Ok(Self { nursery: compile(NURSERY).map_err(unavailable)?, worker: compile(&[]).map_err(unavailable)? })
        }

        pub(in crate::worker) fn confine_nursery(&self) -> io::Result<()> {
            // `localtime_r` reads the zone's file on first use, which will soon be too late.
            // SAFETY: both pointers are valid, and the structure is plain data.
            unsafe { localtime_r(&0, &mut std::mem::zeroed()) };
            seccompiler::apply_filter_all_threads(&self.nursery).map_err(unavailable)
        }
    }

    fn compile(extra: &[c_long]) -> Result<BpfProgram, seccompiler::BackendError> {
        let mut rules: BTreeMap<_, _> = WORKER.iter().chain(extra).map(|&call| (call, Vec::new())).collect();
        for call in [SYS_mmap, SYS_mprotect] {
            let not_executable =
                SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(PROT_EXEC as u64), 0)?;
            rules.insert(call, vec![SeccompRule::new(vec![not_executable])?]);
        }
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(rules, SeccompAction::Errno(EPERM as u32), SeccompAction::Allow, architecture)?.try_into()
    }

    pub(super) fn unavailable(error: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("cannot confine workers with seccomp: {error}"))
    }
}
