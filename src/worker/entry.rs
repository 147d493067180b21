//! Turns a copy of the host's executable into the nursery before its `main` can run.
#![expect(unsafe_code, reason = "runs before main, and asks the loader where it is")]

use std::{
    env,
    ffi::CStr,
    io,
    os::fd::{AsFd, BorrowedFd},
};

use rustix::fs::{FileType, fstat};

/// Its value names the socket on standard input, so that a stray copy of the variable turns no host into a worker.
pub(crate) const MARKER: &str = "PTC_HOST_NURSERY";

/// The earliest priority that is not reserved, so that the host's own constructors do not run first.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array.00101"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
static CONSTRUCTOR: extern "C" fn() = enter;

extern "C" fn enter() {
    let Some(marker) = env::var_os(MARKER) else { return };
    if socket_name(rustix::stdio::stdin()).is_none_or(|name| *name != marker) {
        return;
    }
    if !is_privileged() {
        // Unwinding must not carry on into the host's `main`.
        let _ = std::panic::catch_unwind(super::nursery::run);
    }
    exit()
}

/// Ends the process without running the host's exit handlers.
pub(crate) fn exit() -> ! {
    // SAFETY: always sound.
    unsafe { libc::_exit(0) }
}

pub(crate) fn socket_name(socket: BorrowedFd<'_>) -> Option<String> {
    let status =
        fstat(socket.as_fd()).ok().filter(|status| FileType::from_raw_mode(status.st_mode) == FileType::Socket)?;
    Some(format!("socket:{}", status.st_ino))
}

/// Fails unless starting this process's executable again would reach [`enter`].
pub(crate) fn check_own_executable() -> io::Result<()> {
    let image_of = |address: *const libc::c_void| {
        // SAFETY: the structure is plain data, which `dladdr` fills in or leaves.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &mut info);
            info.dli_fbase
        }
    };
    // Naming the constructor also keeps the linker from dropping it.
    if image_of((&raw const CONSTRUCTOR).cast()) != image_of(address_in_executable()) {
        return Err(io::Error::other(
            "ptc-host is loaded as a shared library: name a worker with Placement::Executable",
        ));
    }
    if is_privileged() {
        return Err(io::Error::other(
            "a setuid or setgid executable cannot be its own worker: use Placement::Executable",
        ));
    }
    Ok(())
}

/// Blanks the environment, also as other processes see it. There must be no other thread.
pub(crate) fn wipe_environment() {
    unsafe extern "C" {
        static mut environ: *mut *mut libc::c_char;
    }
    // SAFETY: the list ends with a null pointer, its strings are the writable ones that the kernel laid out, and no
    // other thread reads them.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            // The C library may consult the time zone again.
            if !CStr::from_ptr(*entry).to_bytes().starts_with(b"TZ=") {
                (*entry).write_bytes(0, libc::strlen(*entry));
            }
            entry = entry.add(1);
        }
    }
}

#[cfg(target_os = "linux")]
fn address_in_executable() -> *const libc::c_void {
    // SAFETY: always sound.
    unsafe { libc::getauxval(libc::AT_PHDR) as _ }
}

#[cfg(target_vendor = "apple")]
fn address_in_executable() -> *const libc::c_void {
    unsafe extern "C" {
        safe fn _NSGetMachExecuteHeader() -> *const libc::c_void;
    }
    _NSGetMachExecuteHeader()
}

fn is_privileged() -> bool {
    // SAFETY: always sound.
    #[cfg(target_os = "linux")]
    return unsafe { libc::getauxval(libc::AT_SECURE) != 0 };
    // SAFETY: always sound.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::issetugid() != 0 };
}
