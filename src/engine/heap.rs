//! The memory that QuickJS lives in: one mapping of the size of the limit, which can be copied and put back.
#![expect(unsafe_code, reason = "this is an allocator")]

use std::{
    cell::Cell,
    io,
    ptr::{self, NonNull},
    rc::Rc,
    slice,
};

use dlmalloc::Dlmalloc;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

/// Holds a block's size, which QuickJS asks for.
const HEADER: usize = size_of::<usize>();
/// The allocator's own state opens the mapping, so that a snapshot includes it.
const STATE_BYTES: usize = size_of::<Dlmalloc<Whole>>().next_multiple_of(64);
/// More than the allocator writes past the end of a block.
const TRAILER: usize = 64;
/// A multiple of every page size, and the allocator's granularity.
const GRAIN: usize = 64 << 10;
/// Growth is reported in steps of this size, and huge pages begin after the first.
const STEP: usize = 4 << 20;

pub(super) trait Observer {
    /// The highest address in use has reached `bytes`.
    fn grown(&self, bytes: usize);
    /// An allocation failed. QuickJS turns that into an exception that a program could catch.
    fn exhausted(&self);
}

pub(super) struct Heap {
    mapping: Rc<Mapping>,
    snapshot: Vec<u8>,
    touched: usize,
}

struct Mapping {
    base: NonNull<u8>,
    len: usize,
    /// Everything in use lies below this offset.
    high_water: Cell<usize>,
    observer: Rc<dyn Observer>,
}

impl Heap {
    pub(super) fn new(bytes: usize, observer: Rc<dyn Observer>) -> io::Result<Self> {
        let len = bytes.next_multiple_of(GRAIN);
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a new anonymous mapping aliases nothing.
        let base = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, access, flags) }?.cast::<u8>();
        let base = NonNull::new(base).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the mapping is aligned to a page and larger than the state; advice changes no contents.
        unsafe {
            let whole = Whole(Cell::new(Some((base.as_ptr().add(STATE_BYTES), len - STATE_BYTES))));
            base.cast().write(Dlmalloc::new_with_allocator(whole));
            #[cfg(target_os = "linux")]
            if len > STEP {
                // Huge pages halve the cost of loading a large result, but would bloat a small run.
                let _ = mm::madvise(base.as_ptr().cast(), len, Advice::LinuxNoHugepage);
                let _ = mm::madvise(base.as_ptr().add(STEP).cast(), len - STEP - GRAIN, Advice::LinuxHugepage);
            }
        }
        let mapping = Rc::new(Mapping { base, len, high_water: Cell::new(STATE_BYTES), observer });
        Ok(Self { mapping, snapshot: Vec::new(), touched: 0 })
    }

    pub(super) fn allocator(&self) -> impl rquickjs::allocator::Allocator + use<> {
        Allocator(self.mapping.clone())
    }

    pub(super) fn take_snapshot(&mut self) {
        // SAFETY: the range is mapped, and QuickJS is not running.
        self.snapshot =
            unsafe { slice::from_raw_parts(self.mapping.base.as_ptr(), self.mapping.high_water.get()) }.to_vec();
    }

    /// Puts the snapshot back. The engine holds no handle to a value that was made since.
    pub(super) fn restore(&mut self) {
        const PAGE: usize = 4096;
        // SAFETY: the range is mapped, and QuickJS is not running.
        let memory = unsafe { slice::from_raw_parts_mut(self.mapping.base.as_ptr(), self.snapshot.len()) };
        for (page, saved) in memory.chunks_mut(PAGE).zip(self.snapshot.chunks(PAGE)) {
            // A page that is never written stays shared with the other workers.
            if page != saved {
                page.copy_from_slice(saved);
            }
        }
        self.touched = self.touched.max(self.mapping.high_water.replace(self.snapshot.len()));
    }

    pub(super) fn spare_bytes(&self) -> usize {
        self.touched.saturating_sub(self.snapshot.len())
    }

    pub(super) fn release_spare(&mut self) {
        // The allocator keeps a marker at the very end.
        let (start, end) = (self.snapshot.len().next_multiple_of(GRAIN), self.mapping.len - GRAIN);
        let end = std::mem::take(&mut self.touched).next_multiple_of(STEP).min(end);
        #[cfg(target_os = "linux")]
        let advice = Advice::LinuxDontNeed;
        #[cfg(not(target_os = "linux"))]
        let advice = Advice::DontNeed;
        if start < end {
            // SAFETY: after `restore`, nothing past the snapshot is in use.
            let _ = unsafe { mm::madvise(self.mapping.base.as_ptr().add(start).cast(), end - start, advice) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the runtime owned the last other reference, and is gone.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), self.len) };
    }
}

/// Hands dlmalloc the whole mapping on its first request, and nothing more.
struct Whole(Cell<Option<(*mut u8, usize)>>);

// SAFETY: it never leaves the engine's thread; the trait merely demands the bound.
unsafe impl Send for Whole {}

// SAFETY: the one region is given out once, and is never moved or released.
unsafe impl dlmalloc::Allocator for Whole {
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

struct Allocator(Rc<Mapping>);

impl Allocator {
    fn dlmalloc(&mut self) -> &mut Dlmalloc<Whole> {
        // SAFETY: `Heap::new` wrote it there, and only this allocator refers to it.
        unsafe { self.0.base.cast().as_mut() }
    }

    /// Records a block that dlmalloc has just returned, and gives the part after its header.
    fn claim(&self, block: *mut u8, size: usize) -> *mut u8 {
        let mapping = &*self.0;
        if block.is_null() {
            mapping.observer.exhausted();
            return block;
        }
        let (before, end) =
            (mapping.high_water.get(), block.addr() - mapping.base.addr().get() + HEADER + size + TRAILER);
        if end > before {
            mapping.high_water.set(end.min(mapping.len));
            if end / STEP > before / STEP {
                mapping.observer.grown(end);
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
