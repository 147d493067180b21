//! QuickJS's heap: one memory mapping as large as the memory limit, which can be saved as a snapshot and restored.
#![expect(unsafe_code, reason = "this is an allocator")]

use std::{
    cell::Cell,
    io,
    ptr::{self, NonNull},
    rc::Rc,
    slice,
};

use dlmalloc::Dlmalloc;
use rustix::mm::{self, MapFlags, ProtFlags};

/// Each block starts with a header that holds its size, because QuickJS asks the allocator for the sizes of blocks.
const HEADER: usize = size_of::<usize>();
/// The allocator's own state lies at the start of the mapping, so that a snapshot includes it.
const STATE_BYTES: usize = size_of::<Dlmalloc<FixedRegion>>().next_multiple_of(64);
/// A margin after each block that counts as used memory, because dlmalloc writes its own records there.
const TRAILER: usize = 64;
/// A multiple of every page size, and the allocator's granularity.
const GRAIN: usize = 64 << 10;
/// The heap's growth is reported in steps of this many bytes. Memory beyond the first step uses huge pages.
const STEP: usize = 4 << 20;

/// What the allocator reports to the heap's observer.
#[derive(Debug, PartialEq)]
pub(super) enum Growth {
    /// The highest offset in use has reached this many bytes.
    Reached(usize),
    /// An allocation failed. The observer must end the run, or the program could catch QuickJS's exception and go on.
    Refused,
}

pub(super) struct Heap {
    mapping: Rc<Mapping>,
    snapshot: Vec<u8>,
    /// The highest offset that any run has used since spare memory was last released.
    touched: usize,
}

struct Mapping {
    base: NonNull<u8>,
    len: usize,
    /// Everything in use lies below this offset.
    high_water: Cell<usize>,
    observer: fn(Growth),
}

impl Heap {
    /// Returns the heap and its one allocator.
    pub(super) fn new(bytes: usize, observer: fn(Growth)) -> io::Result<(Self, Allocator)> {
        let len = bytes.next_multiple_of(GRAIN);
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a new anonymous mapping aliases nothing.
        let base = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, access, flags) }?.cast::<u8>();
        let base = NonNull::new(base).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the mapping is aligned to a page and larger than the state; advice changes no contents.
        unsafe {
            let region = FixedRegion(Cell::new(Some((base.as_ptr().add(STATE_BYTES), len - STATE_BYTES))));
            base.cast().write(Dlmalloc::new_with_allocator(region));
            #[cfg(target_os = "linux")]
            if len > STEP {
                // Huge pages halve the cost of loading a large result, but would bloat a small run.
                let _ = mm::madvise(base.as_ptr().cast(), len, mm::Advice::LinuxNoHugepage);
                let _ = mm::madvise(base.as_ptr().add(STEP).cast(), len - STEP - GRAIN, mm::Advice::LinuxHugepage);
            }
        }
        let mapping = Rc::new(Mapping { base, len, high_water: Cell::new(STATE_BYTES), observer });
        Ok((Self { mapping: mapping.clone(), snapshot: Vec::new(), touched: 0 }, Allocator(mapping)))
    }

    pub(super) fn take_snapshot(&mut self) {
        // SAFETY: the range is mapped, and no other thread can write to it during the copy.
        self.snapshot =
            unsafe { slice::from_raw_parts(self.mapping.base.as_ptr(), self.mapping.high_water.get()) }.to_vec();
    }

    /// Puts the snapshot back. This frees every block that was allocated since, and revives those that were freed.
    ///
    /// # Safety
    ///
    /// A snapshot must have been taken. No pointer to a later block may be used again, nothing in the heap may be
    /// borrowed, and QuickJS must not be running.
    pub(super) unsafe fn restore(&mut self) {
        const PAGE: usize = 4096;
        // SAFETY: the range is mapped, and the caller promises that nothing borrows it.
        let memory = unsafe { slice::from_raw_parts_mut(self.mapping.base.as_ptr(), self.snapshot.len()) };
        for (page, saved) in memory.chunks_mut(PAGE).zip(self.snapshot.chunks(PAGE)) {
            // Writing an unchanged page would give this worker its own copy of memory that it shares with the others.
            if page != saved {
                page.copy_from_slice(saved);
            }
        }
        self.touched = self.touched.max(self.mapping.high_water.replace(self.snapshot.len()));
    }

    pub(super) fn spare_bytes(&self) -> usize {
        self.touched.saturating_sub(self.snapshot.len())
    }

    /// Gives the touched pages above the memory in use back to the system.
    pub(super) fn release_spare(&mut self) {
        // The end of the mapping is never released, because dlmalloc keeps a marker there.
        let (start, end) = (self.mapping.high_water.get().next_multiple_of(GRAIN), self.mapping.len - GRAIN);
        let end = std::mem::take(&mut self.touched).next_multiple_of(STEP).min(end);
        // On macOS, `MADV_DONTNEED` keeps the pages' contents.
        let advice = if cfg!(target_os = "linux") { libc::MADV_DONTNEED } else { libc::MADV_FREE };
        if start < end {
            // SAFETY: nothing above the high-water mark is in use.
            unsafe { libc::madvise(self.mapping.base.as_ptr().add(start).cast(), end - start, advice) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the heap and its allocator are both gone, so nothing uses the mapping.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), self.len) };
    }
}

/// Hands dlmalloc the whole mapping on its first request, and nothing more.
struct FixedRegion(Cell<Option<(*mut u8, usize)>>);

// SAFETY: a `FixedRegion` never leaves the engine's thread. It is `Send` only because dlmalloc's trait requires that.
unsafe impl Send for FixedRegion {}

// SAFETY: the one region is given out once, and is never moved or released.
unsafe impl dlmalloc::Allocator for FixedRegion {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let (base, len) = self.0.take().filter(|&(_, len)| size <= len).unwrap_or((ptr::null_mut(), 0));
        (base, len, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        GRAIN
    }
}

pub(super) struct Allocator(Rc<Mapping>);

impl Allocator {
    fn dlmalloc(&mut self) -> &mut Dlmalloc<FixedRegion> {
        // SAFETY: `Heap::new` wrote dlmalloc's state at the start of the mapping, and only this allocator refers to it.
        unsafe { self.0.base.cast().as_mut() }
    }

    /// Raises the heap's high-water mark for a block that dlmalloc has just returned, and gives the address after the
    /// block's header. If `block` is null, the refusal is reported and the result is null.
    fn claim(&self, block: *mut u8, size: usize) -> *mut u8 {
        let mapping = &*self.0;
        if block.is_null() {
            (mapping.observer)(Growth::Refused);
            return block;
        }
        let (before, end) =
            (mapping.high_water.get(), block.addr() - mapping.base.addr().get() + HEADER + size + TRAILER);
        if end > before {
            mapping.high_water.set(end.min(mapping.len));
            if end / STEP > before / STEP {
                (mapping.observer)(Growth::Reached(end));
            }
        }
        // SAFETY: the block is aligned, and has room for the header and `size` bytes.
        unsafe {
            block.cast::<usize>().write(size);
            block.add(HEADER)
        }
    }
}

// SAFETY: blocks are aligned to a `usize`, at least as large as asked, and carry their size.
unsafe impl rquickjs::allocator::Allocator for Allocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        // SAFETY: any size may be asked for.
        let block = unsafe { self.dlmalloc().c_malloc(size.saturating_add(HEADER)) };
        self.claim(block, size)
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size);
        let memory = self.alloc(size);
        if !memory.is_null() {
            // SAFETY: `alloc` gave `size` bytes. They may hold what an earlier run left.
            unsafe { memory.write_bytes(0, size) };
        }
        memory
    }

    unsafe fn dealloc(&mut self, memory: *mut u8) {
        // SAFETY: the caller got `memory` from `claim`.
        unsafe { self.dlmalloc().c_free(memory.sub(HEADER)) }
    }

    unsafe fn realloc(&mut self, memory: *mut u8, size: usize) -> *mut u8 {
        if memory.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller got `memory` from `claim`.
        let block = unsafe { self.dlmalloc().c_realloc(memory.sub(HEADER), size.saturating_add(HEADER)) };
        self.claim(block, size)
    }

    unsafe fn usable_size(memory: *mut u8) -> usize {
        // SAFETY: the caller got `memory` from `claim`.
        unsafe { memory.sub(HEADER).cast::<usize>().read() }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use rquickjs::allocator::Allocator as _;

    use super::*;

    thread_local! {
        static REPORTS: RefCell<Vec<Growth>> = const { RefCell::new(Vec::new()) };
    }

    fn heap() -> (Heap, Allocator) {
        Heap::new(4 * STEP, |growth| REPORTS.with_borrow_mut(|reports| reports.push(growth))).unwrap()
    }

    fn filled(allocator: &mut Allocator, size: usize, byte: u8) -> *mut u8 {
        let block = allocator.alloc(size);
        // SAFETY: the block has `size` bytes.
        unsafe { block.write_bytes(byte, size) };
        block
    }

    fn holds(block: *mut u8, byte: u8) -> bool {
        // SAFETY: the tests pass only live blocks.
        unsafe { slice::from_raw_parts(block, Allocator::usable_size(block)) }.iter().all(|&found| found == byte)
    }

    #[test]
    fn restoring_undoes_any_allocations_frees_and_writes() {
        let ((mut heap, mut allocator), mut rng) = (heap(), fastrand::Rng::with_seed(1));
        let saved: Vec<_> = (0..40).map(|byte| filled(&mut allocator, rng.usize(1..5000), byte)).collect();
        heap.take_snapshot();
        let next = allocator.alloc(100_000);
        for round in 0..20 {
            let mut blocks = saved.clone();
            for _ in 0..100 {
                let (block, size) = (blocks.swap_remove(rng.usize(..blocks.len())), rng.usize(1..50_000));
                // SAFETY: the block is live, and is not used again before the restore.
                unsafe {
                    if rng.bool() { allocator.dealloc(block) } else { blocks.push(allocator.realloc(block, size)) }
                };
                blocks.push(filled(&mut allocator, size, 0xff));
            }
            // SAFETY: only the saved blocks are used again.
            unsafe { heap.restore() };
            if round % 2 == 0 {
                assert!(heap.spare_bytes() > 0);
                heap.release_spare();
                assert_eq!(heap.spare_bytes(), 0);
            }
            assert!((0..).zip(&saved).all(|(byte, &block)| holds(block, byte)));
            assert_eq!(allocator.calloc(1000, 100), next);
            assert!(holds(next, 0));
        }
    }

    #[test]
    fn releasing_spare_memory_leaves_live_blocks_alone() {
        let (mut heap, mut allocator) = heap();
        heap.take_snapshot();
        allocator.alloc(2 * STEP);
        // SAFETY: that block is not used again.
        unsafe { heap.restore() };
        let live = filled(&mut allocator, 4 * GRAIN, 7);
        heap.release_spare();
        assert!(holds(live, 7));
    }

    #[test]
    fn growth_and_refusals_are_reported() {
        let (_heap, mut allocator) = heap();
        assert!(!allocator.alloc(100).is_null() && !allocator.alloc(STEP).is_null());
        assert!(allocator.alloc(3 * STEP).is_null() && allocator.calloc(usize::MAX, 2).is_null());
        assert!(matches!(REPORTS.take()[..], [Growth::Reached(STEP..), Growth::Refused, Growth::Refused]));
    }
}
