//! The heap of hooked threads, in which any address can be told to be live or not.
//!
//! As in AddressSanitizer, each block has a header, and each 16 bytes have one byte of shadow. A
//! freed block waits in quarantine, so that a late access finds it freed and not reused.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

const ARENA: usize = 128 << 20;
/// Addresses are the same in each run, if this one is free.
const PREFERRED_ADDRESS: usize = 0x2000_0000_0000;
const GRANULE: usize = 16;
const HEADER: usize = size_of::<Header>();
/// Blocks are of 16 bytes, 32 bytes and so on up to 4 MiB. Larger ones are the C library's.
const SIZE_CLASSES: usize = 19;
/// Blocks are aligned to a granule, or to this.
const WIDE_ALIGNMENT: usize = 256;
const QUARANTINE: usize = 32 << 20;
/// New blocks start with this, so that what was never written is the same in each execution.
const UNWRITTEN: u8 = 0xa5;
const UNWRITTEN_BYTES: usize = 4096;

const LIVE: u8 = 0;
const FREED: u8 = 1;
const IN_HEADER: u8 = 2;

/// No address is within `ARENA` of this one.
const UNMAPPED: usize = 1 << 63;
static START: AtomicUsize = AtomicUsize::new(UNMAPPED);
static HEAP: SpinLock = SpinLock {
    held: AtomicBool::new(false),
    lists: UnsafeCell::new(Lists {
        used: 0,
        free: [ptr::null_mut(); 2 * SIZE_CLASSES],
        quarantined: ptr::null_mut(),
        quarantined_bytes: 0,
        reuses: false,
        live: 0,
        live_bytes: 0,
    }),
};

/// The engine's note of who made or freed a block. The default stands for a thread that is not hooked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u64);

/// What is known of a block.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Its address.
    pub start: usize,
    /// The size that was asked for.
    pub size: usize,
    /// Who made it.
    pub made: Origin,
    /// Who freed it, unless it is live.
    pub freed: Option<Origin>,
}

#[repr(C, align(16))]
struct Header {
    next: *mut Header,
    size: u32,
    list: u32,
    made: Origin,
    freed: Origin,
}

struct Lists {
    used: usize,
    free: [*mut Header; 2 * SIZE_CLASSES],
    quarantined: *mut Header,
    quarantined_bytes: usize,
    reuses: bool,
    live: usize,
    live_bytes: usize,
}

/// A lock of std's could come back into the hooks.
struct SpinLock {
    held: AtomicBool,
    lists: UnsafeCell<Lists>,
}

// SAFETY: the lists are reached only through `locked`.
unsafe impl Sync for SpinLock {}

#[inline]
fn locked<T>(act: impl FnOnce(&mut Lists) -> T) -> T {
    while HEAP.held.swap(true, Acquire) {
        std::hint::spin_loop();
    }
    // SAFETY: this thread holds the lock.
    let result = act(unsafe { &mut *HEAP.lists.get() });
    HEAP.held.store(false, Release);
    result
}

/// Maps the arena, once. Without it, all blocks are the C library's.
pub fn prepare() {
    locked(|_| {
        if START.load(Relaxed) != UNMAPPED {
            return;
        }
        // SAFETY: a new anonymous mapping disturbs nothing, since the address is only a hint.
        let start = unsafe {
            libc::mmap(
                PREFERRED_ADDRESS as *mut _,
                ARENA + ARENA / GRANULE,
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
                -1,
                0,
            )
        };
        if start != libc::MAP_FAILED {
            START.store(start as usize, Release);
        }
    });
}

/// Ends the quarantine of all blocks so far. With `reuses`, later ones get none, which shows ABA faults.
pub fn recycle(reuses: bool) {
    locked(|lists| {
        lists.reuses = reuses;
        lists.end_quarantine();
    });
}

/// How many blocks are live.
pub fn live_blocks() -> usize {
    locked(|lists| lists.live)
}

/// How much room they take.
pub fn live_bytes() -> usize {
    locked(|lists| lists.live_bytes)
}

/// Whether the address is in this heap.
#[inline(always)]
pub fn contains(address: usize) -> bool {
    address.wrapping_sub(START.load(Relaxed)) < ARENA
}

/// Whether the address is in a freed block, or between blocks.
#[inline(always)]
pub fn is_invalid(address: usize) -> bool {
    shadow(address).is_some_and(|shadow| shadow.load(Relaxed) != LIVE)
}

#[inline(always)]
fn shadow(address: usize) -> Option<&'static AtomicU8> {
    let start = START.load(Relaxed);
    let offset = address.wrapping_sub(start);
    // SAFETY: the shadow follows the arena in the same mapping, which is never unmapped.
    (offset < ARENA).then(|| unsafe { &*((start + ARENA + offset / GRANULE) as *const AtomicU8) })
}

fn paint(address: usize, bytes: usize, state: u8) {
    if let Some(first) = shadow(address) {
        let shadow = first.as_ptr() as usize as *mut u8;
        // SAFETY: callers pass a range within the arena, which they own, so its shadow is mapped.
        unsafe { shadow.write_bytes(state, bytes.div_ceil(GRANULE)) };
    }
}

/// The block that the address is in, or else the one before it.
pub fn block_at(address: usize) -> Option<Block> {
    let state = |address| shadow(address).map(|shadow| shadow.load(Relaxed));
    let mut start = address & !(GRANULE - 1);
    while state(start)? == IN_HEADER || state(start - GRANULE)? != IN_HEADER {
        start -= GRANULE;
    }
    // SAFETY: the shadow says that a header ends here.
    let header = unsafe { &*((start - HEADER) as *const Header) };
    Some(Block {
        start,
        size: header.size as usize,
        made: header.made,
        freed: (state(start)? == FREED).then_some(header.freed),
    })
}

/// Every live block.
pub fn each_live_block(mut visit: impl FnMut(Block)) {
    let start = START.load(Relaxed);
    let is_header = |address| shadow(address).is_some_and(|it| it.load(Relaxed) == IN_HEADER);
    for address in (start + HEADER..start + locked(|lists| lists.used)).step_by(GRANULE) {
        if is_header(address - GRANULE) && !is_invalid(address) {
            block_at(address).into_iter().for_each(&mut visit);
        }
    }
}

fn capacity(list: usize) -> usize {
    GRANULE << (list % SIZE_CLASSES)
}

/// None if the C library must make it.
pub(super) fn allocate(size: usize, alignment: usize) -> Option<*mut u8> {
    if size > capacity(SIZE_CLASSES - 1) || alignment > WIDE_ALIGNMENT {
        return None;
    }
    let class = size.div_ceil(GRANULE).next_power_of_two().ilog2() as usize;
    let list = class + usize::from(alignment > GRANULE) * SIZE_CLASSES;
    let header = locked(|lists| lists.take(list))?;
    // SAFETY: the header and the block after it are within the arena, and now ours alone.
    unsafe {
        (*header).size = size as u32;
        (*header).list = list as u32;
        let block = header.add(1).cast::<u8>();
        block.write_bytes(UNWRITTEN, size.min(UNWRITTEN_BYTES));
        paint(block as usize, capacity(list), LIVE);
        Some(block)
    }
}

/// # Safety
/// `block` must come from [`allocate`].
pub(super) unsafe fn set_maker(block: *mut u8, made: Origin) {
    // SAFETY: its header is right before it.
    unsafe { (*block.cast::<Header>().sub(1)).made = made };
}

/// # Safety
/// `block` must come from [`allocate`].
pub(super) unsafe fn size_of_block(block: *mut u8) -> usize {
    // SAFETY: its header is right before it.
    unsafe { (*block.cast::<Header>().sub(1)).size as usize }
}

/// # Safety
/// `block` must come from [`allocate`], and be live.
pub(super) unsafe fn free(block: *mut u8, freed: Origin) {
    // SAFETY: its header is right before it, and the caller gives both up.
    let header = unsafe { &mut *block.cast::<Header>().sub(1) };
    header.freed = freed;
    let bytes = capacity(header.list as usize);
    paint(block as usize, bytes, FREED);
    locked(|lists| {
        lists.live -= 1;
        lists.live_bytes -= bytes;
        header.next = std::mem::replace(&mut lists.quarantined, header);
        lists.quarantined_bytes += bytes;
        if lists.reuses || lists.quarantined_bytes > QUARANTINE {
            lists.end_quarantine();
        }
    });
}

impl Lists {
    fn take(&mut self, list: usize) -> Option<*mut Header> {
        // SAFETY: the lists hold only headers of freed blocks.
        if let Some(header) = unsafe { self.free[list].as_mut() } {
            self.free[list] = header.next;
            self.live += 1;
            self.live_bytes += capacity(list);
            return Some(header);
        }
        let start = START.load(Relaxed);
        let alignment = [GRANULE, WIDE_ALIGNMENT][list / SIZE_CLASSES];
        let offset = (self.used + HEADER).next_multiple_of(alignment);
        if start == UNMAPPED || offset + capacity(list) > ARENA {
            return None;
        }
        paint(start + self.used, offset - self.used, IN_HEADER);
        self.used = offset + capacity(list);
        self.live += 1;
        self.live_bytes += capacity(list);
        Some((start + offset - HEADER) as *mut Header)
    }

    fn end_quarantine(&mut self) {
        // SAFETY: the lists hold only headers of freed blocks.
        while let Some(header) = unsafe { self.quarantined.as_mut() } {
            self.quarantined = header.next;
            header.next = std::mem::replace(&mut self.free[header.list as usize], header);
        }
        self.quarantined_bytes = 0;
    }
}
