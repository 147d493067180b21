//! Takes from a worker process what it does not need, so that an exploit of QuickJS gains little.
#![expect(unsafe_code, reason = "closes descriptors and erases variables that Rust does not own")]

use std::ffi::CStr;

use rustix::process::{Resource, Rlimit, chdir, getrlimit, setrlimit};

/// Gives up what the process inherited: its folder, core dumps, all descriptors but the standard three, and all
/// variables but `TZ`.
///
/// # Safety
///
/// No other code may use the descriptors or the variables afterwards, or the environment meanwhile.
pub(super) unsafe fn drop_inherited() {
    #[cfg(not(target_os = "macos"))]
    unsafe extern "C" {
        static mut environ: *mut *mut libc::c_char;
    }
    let _ = (chdir(c"/"), setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }));
    // SAFETY: the caller's promise. The list ends with a null pointer, and its strings are writable.
    unsafe {
        // Overwriting the strings, unlike `unsetenv`, also erases them from `/proc/PID/environ`.
        #[cfg(not(target_os = "macos"))]
        let mut entry = environ;
        #[cfg(target_os = "macos")]
        let mut entry = *libc::_NSGetEnviron();
        while !entry.is_null() && !(*entry).is_null() {
            if !CStr::from_ptr(*entry).to_bytes().starts_with(b"TZ=") {
                (*entry).write_bytes(0, libc::strlen(*entry));
            }
            entry = entry.add(1);
        }
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) == 0 {
            return;
        }
        for descriptor in 3..getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) {
            libc::close(descriptor as i32);
        }
    }
}

/// Only Linux has a filter for system calls.
#[cfg(not(target_os = "linux"))]
pub(super) fn filter_system_calls(_may_fork: bool) -> Result<(), String> {
    Ok(())
}

/// Makes every system call that a worker does not need fail with `EPERM`, in all threads and for good.
#[cfg(target_os = "linux")]
pub(super) fn filter_system_calls(may_fork: bool) -> Result<(), String> {
    use libc::*;
    use seccompiler::{SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule};

    let mut allowed = vec![SYS_recvfrom, SYS_sendto, SYS_ppoll, SYS_close, SYS_exit, SYS_exit_group];
    allowed.extend([SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex, SYS_sched_yield, SYS_getrandom]);
    allowed.extend([SYS_clock_gettime, SYS_gettimeofday, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_restart_syscall]);
    #[cfg(target_arch = "x86_64")]
    allowed.extend([SYS_poll].into_iter().chain(may_fork.then_some(SYS_fork)));
    if may_fork {
        allowed.extend([SYS_recvmsg, SYS_clone, SYS_set_robust_list, SYS_set_tid_address, SYS_kill, SYS_wait4]);
        allowed.extend([SYS_getpid, SYS_getppid, SYS_gettid, SYS_prctl, SYS_seccomp]);
    }
    // The first call of `localtime_r` reads the time zone's file, which the filter will forbid.
    // SAFETY: both pointers are valid, and the structure is plain data.
    unsafe { localtime_r(&0, &mut std::mem::zeroed()) };
    let install = || {
        let is_data = SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(PROT_EXEC as u64), 0)?;
        let only_data = vec![SeccompRule::new(vec![is_data])?];
        let mappings = [(SYS_mmap, only_data.clone()), (SYS_mprotect, only_data)];
        let rules = allowed.into_iter().map(|call| (call, Vec::new())).chain(mappings).collect();
        let (refuse, architecture) = (SeccompAction::Errno(EPERM as u32), std::env::consts::ARCH.try_into()?);
        let filter: Vec<_> = SeccompFilter::new(rules, refuse, SeccompAction::Allow, architecture)?.try_into()?;
        seccompiler::apply_filter_all_threads(&filter)
    };
    install().map_err(|error| {
        format!("seccomp is not available ({error}); to run programs without it, set `limits.seccomp` to false")
    })
}
