//! The heap of the code under test, in which any address can be told to be live or not.
//!
//! As in AddressSanitizer, each block has a header, and each 16 bytes have one byte of shadow. A
//! freed block waits in quarantine, so that a late access finds it freed and not reused. Blocks are
//! cut from one arena in order, so to start afresh only means to go back to a `Checkpoint`.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{iter, ptr, slice};

use super::arch::emulation;
use super::{kernel, pages};
use crate::{Block, Origin};

/// The arena takes only addresses until it is used. Where those are limited, it is halved until it fits.
const LARGEST_ARENA: usize = 256 << 30;
const SMALLEST_ARENA: usize = 64 << 20;
/// Addresses are the same in each run, if this one is free.
const PREFERRED_ADDRESS: usize = 0x2000_0000_0000;
const GRANULE: usize = 16;
const HEADER: usize = size_of::<Header>();
/// Blocks are of 16 bytes, 32 bytes and so on.
const SIZE_CLASSES: usize = (LARGEST_ARENA / GRANULE).ilog2() as usize;
/// Each size class has a free list for each of these. A block that needs more is never a reused one.
const ALIGNMENTS: [usize; 3] = [GRANULE, 256, LARGEST_ALIGNMENT];
const LARGEST_ALIGNMENT: usize = 4096;
/// Beyond this, the oldest freed blocks are used again, and a late access to those is missed.
const QUARANTINE: usize = 64 << 20;
/// So much is marked after the end of a block, as an overflow starts close to it.
const MARKED_SLACK: usize = 256;
/// Only so much of a freed block is marked, since the marks of a huge one would take longer than the test.
const MARKED_BYTES: usize = 4 << 20;
/// New blocks start with this, so that what was never written is the same in each execution.
const UNWRITTEN: u8 = 0xa5;
const UNWRITTEN_BYTES: usize = 4096;

const KIND_SHIFT: u32 = usize::BITS - 2;

const LIVE: u8 = 0;
// Any value below `GRANULE` says that so many bytes, at the end of a block, are live.
const IN_HEADER: u8 = 0xfa;
const PAST_END: u8 = 0xfb;
const FREED: u8 = 0xfd;

persistent! {
    static START: AtomicUsize = AtomicUsize::new(0);
    /// The shadow follows at this distance.
    static LENGTH: AtomicUsize = AtomicUsize::new(0);
    /// So much of it may be used. That is all of it, unless it is mapped on demand.
    static USABLE: AtomicUsize = AtomicUsize::new(0);
    static HEAP: SpinLock = SpinLock {
        held: AtomicBool::new(false),
        lists: UnsafeCell::new(Lists {
            used: 0,
            free: [ptr::null_mut(); ALIGNMENTS.len() * SIZE_CLASSES],
            oldest: ptr::null_mut(),
            newest: ptr::null_mut(),
            quarantined_bytes: 0,
            reuses: false,
            live: 0,
            live_bytes: 0,
        }),
    };
}

#[repr(C, align(16))]
struct Header {
    next: *mut Header,
    /// From the highest bits down: its [`BlockKind`], the size that was asked for, and the number of its free list.
    size_and_list: usize,
    made: Origin,
    freed: Origin,
}

/// What [`arcs`](super::arcs) has found a block to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Unknown,
    Other,
    Arc,
    ThreadArc,
}

#[derive(Clone)]
struct Lists {
    used: usize,
    free: [*mut Header; ALIGNMENTS.len() * SIZE_CLASSES],
    /// The ends of the quarantine.
    oldest: *mut Header,
    newest: *mut Header,
    quarantined_bytes: usize,
    reuses: bool,
    live: usize,
    live_bytes: usize,
}

/// The whole heap at some moment.
pub(super) struct Checkpoint {
    lists: Lists,
    bytes: Vec<u8>,
    shadow: Vec<u8>,
}

// SAFETY: its pointers are into the arena, and are followed only under the heap's lock.
unsafe impl Send for Checkpoint {}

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

/// Maps the arena, when the process starts.
pub(super) fn prepare() {
    let place = |start, length, usable| {
        START.store(start, Relaxed);
        LENGTH.store(length, Relaxed);
        USABLE.store(usable, Relaxed);
    };
    // qemu 7 keeps a record of each page that is mapped, and would take six seconds for the whole arena.
    if emulation::is_emulated() {
        place(PREFERRED_ADDRESS, LARGEST_ARENA, 0);
        if map_parts(0..SMALLEST_ARENA) {
            return;
        }
        place(0, 0, 0);
    }
    let sizes = iter::successors(Some(LARGEST_ARENA), |size| Some(size / 2));
    for size in sizes.take_while(|size| *size >= SMALLEST_ARENA) {
        if let Some(start) = map(PREFERRED_ADDRESS, size + size / GRANULE) {
            return place(start, size, size);
        }
    }
}

/// Maps zeroes, at `hint` if that is free.
fn map(hint: usize, bytes: usize) -> Option<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let args = [hint, bytes, access as usize, flags as usize, usize::MAX];
    // SAFETY: a new anonymous mapping disturbs nothing, since the address is only a hint.
    usize::try_from(unsafe { kernel::real(libc::SYS_mmap, &args) }).ok()
}

/// Maps the arena at these distances from its start, and the shadow of that.
fn map_parts(range: Range<usize>) -> bool {
    let start = START.load(Relaxed) + range.start;
    let parts = [
        (start, range.len()),
        (shadow(start) as usize, range.len() / GRANULE),
    ];
    parts
        .into_iter()
        .all(|(start, bytes)| map(start, bytes) == Some(start))
}

/// Makes so much of an arena usable that is mapped on demand. It is mapped a little further, so
/// that an access past the end of the last block is reported as that, and not as a crash.
#[cold]
fn extend_to(bytes: usize) -> bool {
    let usable = bytes.next_multiple_of(SMALLEST_ARENA);
    let new = USABLE.load(Relaxed) + SMALLEST_ARENA..usable + SMALLEST_ARENA;
    let has_worked = new.end <= LENGTH.load(Relaxed) && map_parts(new);
    if has_worked {
        USABLE.store(usable, Relaxed);
    }
    has_worked
}

/// Whether there was room for the arena.
pub fn is_mapped() -> bool {
    LENGTH.load(Relaxed) > 0
}

impl Checkpoint {
    pub(super) fn take() -> Self {
        let lists = locked(|lists| lists.clone());
        let start = START.load(Relaxed);
        let copy = |address: usize, length: usize| match length {
            0 => Vec::new(),
            // SAFETY: it is the part of the arena, or of its shadow, that has been used.
            _ => unsafe { slice::from_raw_parts(address as *const u8, length) }.to_vec(),
        };
        Self {
            bytes: copy(start, lists.used),
            shadow: copy(shadow(start) as usize, lists.used / GRANULE),
            lists,
        }
    }

    pub(super) fn live_blocks(&self) -> usize {
        self.lists.live
    }

    /// # Safety
    /// Nothing may use a block that was made since, ever again.
    pub(super) unsafe fn restore(&self) {
        locked(|lists| {
            let start = START.load(Relaxed);
            let later = start + self.lists.used..start + lists.used.max(self.lists.used);
            // SAFETY: all these are within the arena and its shadow, and the caller has given them up.
            unsafe {
                (start as *mut u8).copy_from(self.bytes.as_ptr(), self.bytes.len());
                shadow(start).copy_from(self.shadow.as_ptr(), self.shadow.len());
                paint(later.start, later.len(), LIVE);
                if later.len() > QUARANTINE {
                    pages::zero(later);
                }
            }
            lists.clone_from(&self.lists);
        });
    }
}

/// Whether blocks that are freed from now on skip the quarantine. That shows ABA faults, and hides uses after free.
pub fn reuse_at_once(reuses: bool) {
    locked(|lists| lists.reuses = reuses);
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
    address.wrapping_sub(START.load(Relaxed)) < LENGTH.load(Relaxed)
}

/// Whether an access that starts in this heap has a byte that is in no live block.
#[inline(always)]
pub fn is_invalid(address: usize, size: usize) -> bool {
    // Nearly every access is within one granule that is all live.
    contains(address)
        // SAFETY: each address of the arena has a shadow.
        && (unsafe { shadow(address).read() } != LIVE || address % GRANULE + size > GRANULE)
        && first_invalid(address, size).is_some()
}

/// The first such byte.
#[inline(never)]
pub fn first_invalid(address: usize, size: usize) -> Option<usize> {
    let end = address.saturating_add(size);
    let granules = (address / GRANULE * GRANULE..end).step_by(GRANULE);
    granules
        .take_while(|granule| contains(*granule))
        .find_map(|granule| {
            // SAFETY: each address of the arena has a shadow.
            let live = match usize::from(unsafe { shadow(granule).read() }) {
                0 => return None,
                live @ ..GRANULE => live,
                _ => 0,
            };
            (end > granule + live).then_some(address.max(granule + live))
        })
}

/// Whether the block of this heap that starts here has been freed.
#[inline]
pub fn is_freed(block: usize) -> bool {
    // SAFETY: each address of the arena has a shadow.
    contains(block) && unsafe { shadow(block).read() } == FREED
}

/// The header of the block that starts here, if one does.
#[inline(always)]
fn header_at(address: usize) -> Option<*mut Header> {
    let header = address.wrapping_sub(HEADER);
    // SAFETY: each address of the arena has a shadow.
    let is_start = address.is_multiple_of(GRANULE)
        && contains(header)
        && unsafe {
            shadow(address - 1).read() == IN_HEADER && shadow(address).read() != IN_HEADER
        };
    is_start.then_some(header as *mut Header)
}

/// None unless a block starts here.
#[inline(always)]
pub(super) fn kind_of(address: usize) -> Option<BlockKind> {
    use BlockKind::{Arc, Other, ThreadArc, Unknown};
    // SAFETY: it is a header.
    let bits = unsafe { (*header_at(address)?).size_and_list } >> KIND_SHIFT;
    Some([Unknown, Other, Arc, ThreadArc][bits])
}

pub(super) fn set_kind(block: usize, kind: BlockKind) {
    if let Some(header) = header_at(block) {
        // SAFETY: it is a header, and the other bits keep their values.
        let bits = unsafe { &mut (*header).size_and_list };
        *bits = (*bits % (1 << KIND_SHIFT)) | (kind as usize) << KIND_SHIFT;
    }
}

#[inline(always)]
fn shadow(address: usize) -> *mut u8 {
    let start = START.load(Relaxed);
    (start + LENGTH.load(Relaxed) + (address - start) / GRANULE) as *mut u8
}

/// # Safety
/// The caller must own this range of the arena.
unsafe fn paint(address: usize, bytes: usize, state: u8) {
    let (first, granules) = (shadow(address), bytes.div_ceil(GRANULE));
    // SAFETY: the shadow of that range is mapped, and is the caller's too.
    unsafe {
        match state {
            LIVE => pages::zero(first as usize..first as usize + granules),
            _ => first.write_bytes(state, granules),
        }
    }
}

/// Every block, live or freed, in the order of their addresses.
pub fn blocks() -> impl Iterator<Item = Block> {
    let mut next = START.load(Relaxed);
    let end = next + locked(|lists| lists.used);
    iter::from_fn(move || {
        // SAFETY: the used part of the arena is a row of blocks, each right after its header.
        unsafe {
            let mut granules = (next..end).step_by(GRANULE);
            let start = granules.find(|address| shadow(*address).read() != IN_HEADER)?;
            let header = &*(start as *const Header).sub(1);
            next = start + capacity(header.list());
            Some(Block {
                start,
                size: header.size(),
                made: header.made,
                freed: is_freed(start).then_some(header.freed),
            })
        }
    })
}

/// The block that the address is in, or else the one before it.
pub fn block_at(address: usize) -> Option<Block> {
    blocks().take_while(|block| block.start <= address).last()
}

fn capacity(list: usize) -> usize {
    GRANULE << (list % SIZE_CLASSES)
}

/// The granules that are marked at the end of a block: from the first that it does not fill.
fn slack(block: usize, size: usize, list: usize) -> Range<usize> {
    let filled = size / GRANULE * GRANULE;
    block + filled..block + capacity(list).min(filled + MARKED_SLACK)
}

/// None if the arena has no room for it.
pub(super) fn allocate(size: usize, alignment: usize) -> Option<*mut u8> {
    if size > capacity(SIZE_CLASSES - 1) {
        return None;
    }
    let class = size.div_ceil(GRANULE).next_power_of_two().ilog2() as usize;
    let tier = ALIGNMENTS.iter().position(|tier| *tier >= alignment);
    let tier = tier.unwrap_or(ALIGNMENTS.len() - 1);
    let list = class + tier * SIZE_CLASSES;
    let header = locked(|lists| lists.take(list, alignment.max(ALIGNMENTS[tier])))?;
    // SAFETY: the header and the block after it are within the arena, and now ours alone.
    unsafe {
        (*header).size_and_list = size << u8::BITS | list;
        let block = header.add(1).cast::<u8>();
        block.write_bytes(UNWRITTEN, size.min(UNWRITTEN_BYTES));
        let slack = slack(block as usize, size, list);
        paint(slack.start, slack.len(), PAST_END);
        if !size.is_multiple_of(GRANULE) {
            shadow(slack.start).write((size % GRANULE) as u8);
        }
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
    unsafe { (*block.cast::<Header>().sub(1)).size() }
}

/// # Safety
/// `block` must come from [`allocate`], and be live.
pub(super) unsafe fn free(block: *mut u8, freed: Origin) {
    // SAFETY: its header is right before it, and the caller gives both up.
    let header = unsafe { &mut *block.cast::<Header>().sub(1) };
    header.freed = freed;
    let bytes = capacity(header.list());
    // SAFETY: as above.
    unsafe {
        if bytes > MARKED_BYTES {
            let slack = slack(block as usize, header.size(), header.list());
            paint(slack.start, slack.len(), LIVE);
            pages::zero(block as usize..block as usize + bytes);
        }
        paint(block as usize, bytes.min(MARKED_BYTES), FREED);
    }
    locked(|lists| {
        lists.live -= 1;
        lists.live_bytes -= bytes;
        if lists.reuses {
            lists.make_available(header);
        } else {
            lists.quarantine(header);
        }
    });
}

impl Header {
    fn size(&self) -> usize {
        (self.size_and_list % (1 << KIND_SHIFT)) >> u8::BITS
    }

    fn list(&self) -> usize {
        usize::from(self.size_and_list as u8)
    }
}

impl Lists {
    fn take(&mut self, list: usize, alignment: usize) -> Option<*mut Header> {
        let bytes = capacity(list);
        // SAFETY: the lists hold only headers of freed blocks, and what follows `used` is nobody's.
        let header = unsafe {
            if let Some(header) = self.free[list]
                .as_mut()
                .filter(|_| alignment <= LARGEST_ALIGNMENT)
            {
                self.free[list] = header.next;
                let block = ptr::from_mut(header).add(1) as usize;
                paint(block, bytes.min(MARKED_BYTES), LIVE);
                ptr::from_mut(header)
            } else {
                let start = START.load(Relaxed);
                let unused = start + self.used;
                let block = (unused + HEADER).checked_next_multiple_of(alignment)?;
                let used = block + bytes - start;
                if used > USABLE.load(Relaxed) && !extend_to(used) {
                    return None;
                }
                paint(unused, block - unused, IN_HEADER);
                self.used = used;
                (block - HEADER) as *mut Header
            }
        };
        self.live += 1;
        self.live_bytes += bytes;
        Some(header)
    }

    fn make_available(&mut self, header: &mut Header) {
        header.next = std::mem::replace(&mut self.free[header.list()], header);
    }

    fn quarantine(&mut self, header: &mut Header) {
        header.next = ptr::null_mut();
        self.quarantined_bytes += capacity(header.list());
        // SAFETY: the quarantine holds only headers of freed blocks.
        unsafe {
            match std::mem::replace(&mut self.newest, header).as_mut() {
                Some(before) => before.next = self.newest,
                None => self.oldest = self.newest,
            }
            while self.quarantined_bytes > QUARANTINE && self.oldest != self.newest {
                let oldest = &mut *self.oldest;
                self.oldest = oldest.next;
                self.quarantined_bytes -= capacity(oldest.list());
                self.make_available(oldest);
            }
        }
    }
}
