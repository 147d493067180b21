//! Returns to the system the stack pages that a deep recursion touched.
#![expect(unsafe_code, reason = "discards memory")]

/// The advice that frees pages. On macOS, `MADV_DONTNEED` keeps their contents.
const DISCARD: libc::c_int = if cfg!(target_os = "linux") { libc::MADV_DONTNEED } else { libc::MADV_FREE };

/// The stack of the thread that made this value. The pointer keeps the value on that thread.
pub(super) struct Stack {
    lowest: *mut libc::c_void,
}

impl Stack {
    /// Must be called before seccomp is on, since the C library makes system calls to answer.
    #[cfg(target_os = "linux")]
    pub(super) fn of_this_thread() -> Self {
        let mut lowest = std::ptr::null_mut();
        // SAFETY: the attributes are read and destroyed only if they were initialised.
        unsafe {
            let mut attributes = std::mem::zeroed();
            if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
                libc::pthread_attr_getstack(&attributes, &mut lowest, &mut 0);
                libc::pthread_attr_destroy(&mut attributes);
            }
        }
        Self { lowest }
    }

    #[cfg(target_os = "macos")]
    pub(super) fn of_this_thread() -> Self {
        // SAFETY: both functions accept any live thread.
        let (top, size) = unsafe {
            let thread = libc::pthread_self();
            (libc::pthread_get_stackaddr_np(thread), libc::pthread_get_stacksize_np(thread))
        };
        Self { lowest: top.wrapping_byte_sub(size) }
    }

    /// Frees the stack's pages, except those in use and enough more for an ordinary run.
    pub(super) fn release_unused(&self) {
        const KEPT: usize = 512 << 10;
        let marker = 0u8;
        let unused = (&raw const marker).addr().saturating_sub(self.lowest.addr() + KEPT);
        if !self.lowest.is_null() {
            // SAFETY: the range is part of this thread's stack, and lies far below its newest frame.
            unsafe { libc::madvise(self.lowest, unused, DISCARD) };
        }
    }
}
