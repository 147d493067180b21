//! The limit on the heaps of all runs together.

use std::{
    fs,
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

pub(super) struct Budget {
    total: OnceLock<usize>,
    used: AtomicUsize,
}

impl Budget {
    /// A budget of `total` bytes. The default is half of the available memory, which is looked up at first use.
    pub(super) fn new(total: Option<usize>) -> Self {
        Self { total: total.map_or_else(OnceLock::new, OnceLock::from), used: AtomicUsize::new(0) }
    }

    /// Counts `bytes` as used, even if they exceed the budget. In that case the error holds the budget's size.
    pub(super) fn take(&self, bytes: usize) -> Result<(), usize> {
        let total = *self.total.get_or_init(|| (available_memory(Path::new("/")) / 2) >> 20 << 20);
        if self.used.fetch_add(bytes, Relaxed) + bytes <= total { Ok(()) } else { Err(total) }
    }

    pub(super) fn give_back(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// The machine's memory, or the lowest limit of this process's cgroup (v1 or v2) and its ancestors.
pub(super) fn available_memory(root: &Path) -> usize {
    #[expect(unsafe_code, reason = "no safe wrapper covers both Linux and macOS")]
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let mut lowest = usize::try_from(pages).unwrap_or(usize::MAX).saturating_mul(rustix::param::page_size());
    for line in fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
        let (mount, group, file) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("", group, "memory.max"),
            [_, controllers, group] if controllers.contains("memory") => ("/memory", group, "memory.limit_in_bytes"),
            _ => continue,
        };
        let files = Path::new(group).ancestors().map(|group| format!("sys/fs/cgroup{mount}{}/{file}", group.display()));
        let limits = files.filter_map(|file| fs::read_to_string(root.join(file)).ok()?.trim().parse().ok());
        lowest = limits.fold(lowest, usize::min);
    }
    lowest
}
