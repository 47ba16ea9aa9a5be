//! Decides which operations reach the machine.
//!
//! Most need not, and are told by a few instructions. One hooked thread runs at a time, so what the
//! machine wants is kept in statics. Other threads read those too, and are turned away by `enter`.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use super::arch::cpu::{self, CALLEE_SAVED};
use super::backend::Backend;
use super::hooked::is_hooked;
pub use super::hooked::set_hooked;
use super::{heap, program, sites};
use crate::{Access, Atomic, Order};

/// The machine's frames are at most this deep, but for those of a failure.
const MACHINE_STACK: usize = 8 << 10;
/// std has seven such statics at most, in the versions that we know.
const MAX_OVERLOOKED: usize = 12;

persistent! {
    static BACKEND: OnceLock<&'static dyn Backend> = OnceLock::new();
    static WANTS_ACCESSES: AtomicBool = AtomicBool::new(false);
    pub(super) static IGNORED_START: AtomicUsize = AtomicUsize::new(0);
    pub(super) static IGNORED_LENGTH: AtomicUsize = AtomicUsize::new(usize::MAX);
    static ALSO_IGNORED_START: AtomicUsize = AtomicUsize::new(0);
    static ALSO_IGNORED_LENGTH: AtomicUsize = AtomicUsize::new(0);
    static UNSEEN_ATOMICS: AtomicU32 = AtomicU32::new(0);
    /// The first is the one that is used most.
    static OVERLOOKED: [AtomicUsize; MAX_OVERLOOKED] = [const { AtomicUsize::new(0) }; MAX_OVERLOOKED];
    static OFFERS_FAILURES: AtomicBool = AtomicBool::new(false);
    static KEEPS_REGISTERS: AtomicBool = AtomicBool::new(false);
}

thread_local! {
    static REGISTERS: Cell<Registers> = const { Cell::new(Registers::NONE) };
}

/// With the stack above `stack_pointer`, all that a thread that is in a hook will go on from.
#[derive(Clone, Copy)]
#[repr(C)]
struct Registers {
    /// The lowest address in use.
    stack_pointer: usize,
    callee_saved: [usize; CALLEE_SAVED],
}

impl Registers {
    const NONE: Self = Self {
        stack_pointer: 0,
        callee_saved: [0; CALLEE_SAVED],
    };
}

/// Sets the machine of the whole process. Only the first call counts.
pub fn install(backend: &'static dyn Backend) {
    BACKEND.get_or_init(|| backend);
}

/// Sends the machine all accesses, or else only those to invalid heap memory.
#[inline]
pub fn want_accesses(all: bool) {
    WANTS_ACCESSES.store(all, Relaxed);
}

/// Drops each access that ends in the lower range, which is quickest, or starts in the upper.
#[inline]
pub fn ignore([lower, upper]: [Range<usize>; 2]) {
    IGNORED_START.store(lower.start, Relaxed);
    IGNORED_LENGTH.store(lower.len(), Relaxed);
    ALSO_IGNORED_START.store(upper.start, Relaxed);
    ALSO_IGNORED_LENGTH.store(upper.len(), Relaxed);
}

/// Drops every access, as at first. No thread may be hooked until the next [`ignore`].
pub fn ignore_all() {
    ignore([0..usize::MAX, 0..0]);
}

/// Lets this many atomic operations pass without the machine.
#[inline]
pub fn skip_atomics(count: u32) {
    UNSEEN_ATOMICS.store(count, Relaxed);
}

/// How many of those are left.
pub fn atomics_left_to_skip() -> u32 {
    UNSEEN_ATOMICS.load(Relaxed)
}

/// Lets every operation on the static at this address pass without the machine.
pub fn overlook_atomic(address: usize) {
    let is_free = |slot: &&AtomicUsize| [0, address].contains(&slot.load(Relaxed));
    if let Some(slot) = OVERLOOKED.iter().find(is_free) {
        slot.store(address, Relaxed);
    }
}

#[inline(always)]
fn is_overlooked(address: usize) -> bool {
    program::contains(address) && OVERLOOKED.iter().any(|slot| slot.load(Relaxed) == address)
}

/// Whether to ask the machine, before each exchange, if that is to fail spuriously.
#[inline]
pub fn offer_failures(offers: bool) {
    OFFERS_FAILURES.store(offers, Relaxed);
}

/// Makes each hook keep its [`context`], and leave no trace of the machine on its stack.
#[inline]
pub fn keep_registers(keep: bool) {
    KEEPS_REGISTERS.store(keep, Relaxed);
}

/// The registers, and the words of the `stack`, with which this thread came into the hook that it
/// is in. None unless they were kept.
pub fn context(stack: &Range<usize>) -> Option<impl Iterator<Item = u64>> {
    let registers = Some(REGISTERS.get()).filter(|kept| stack.contains(&kept.stack_pointer))?;
    let words = (registers.stack_pointer..stack.end)
        .step_by(8)
        .map(read_word);
    let registers = registers
        .callee_saved
        .into_iter()
        .chain([registers.stack_pointer]);
    Some(registers.map(|register| register as u64).chain(words))
}

/// The aligned word at an address that the program is about to access, or has accessed and not freed.
pub fn read_word(address: usize) -> u64 {
    // SAFETY: an aligned word is within one page, so this faults only if the program's access would.
    unsafe { std::ptr::read_volatile(address as *const u64) }
}

/// What the atomic holds. The operation must be about to be made, on live memory.
#[inline]
pub fn latest_value(atomic: &Atomic) -> u128 {
    let word = read_word(atomic.address & !7);
    match atomic.size {
        16 => u128::from(read_word(atomic.address + 8)) << 64 | u128::from(word),
        size => (word >> (atomic.address % 8 * 8) & u64::MAX >> (64 - size * 8)).into(),
    }
}

/// Calls the machine, if this thread is hooked.
#[inline(always)]
pub(crate) fn enter<T>(call: impl FnOnce(&dyn Backend) -> T) -> Option<T> {
    if !is_hooked() {
        return None;
    }
    let backend = *BACKEND.get()?;
    set_hooked(false);
    if KEEPS_REGISTERS.load(Relaxed) {
        // SAFETY: this thread's cell has those words, in that order, and no reference into it is alive.
        unsafe { cpu::save_registers(REGISTERS.with(Cell::as_ptr).cast()) };
    }
    let result = call(backend);
    if KEEPS_REGISTERS.load(Relaxed) {
        // The machine's counters would otherwise end up in the padding of the library's later frames.
        // SAFETY: a hooked thread's stack has room for the machine, which has just run there.
        unsafe { cpu::scrub::<MACHINE_STACK>() };
    }
    REGISTERS.with(|registers| {
        // SAFETY: only this thread uses the cell, and no reference into it is alive.
        unsafe { (*registers.as_ptr()).stack_pointer = 0 }
    });
    set_hooked(true);
    Some(result)
}

#[inline(always)]
pub(crate) fn atomic(atomic: Atomic, mut act: impl FnMut() -> (u128, u128)) -> u128 {
    if !is_hooked() || is_overlooked(atomic.address) {
        return act().0;
    }
    let unseen = UNSEEN_ATOMICS.load(Relaxed);
    if unseen > 0 && !heap::is_invalid(atomic.address, atomic.size.into()) {
        UNSEEN_ATOMICS.store(unseen - 1, Relaxed);
        return act().0;
    }
    report_atomic(&atomic, &mut act)
}

#[inline(never)]
fn report_atomic(atomic: &Atomic, act: &mut dyn FnMut() -> (u128, u128)) -> u128 {
    enter(|backend| backend.atomic(atomic, act)).unwrap_or_else(|| act().0)
}

#[inline(always)]
pub(crate) fn fails_spuriously(exchange: &Atomic) -> bool {
    OFFERS_FAILURES.load(Relaxed) && offer_failure(exchange)
}

#[inline(never)]
fn offer_failure(exchange: &Atomic) -> bool {
    !is_overlooked(exchange.address)
        && enter(|backend| backend.fails_spuriously(exchange)) == Some(true)
}

pub(crate) fn fence(order: Order) {
    if WANTS_ACCESSES.load(Relaxed) {
        enter(|backend| backend.fence(order));
    }
}

pub(crate) fn compiler_fence(order: Order) {
    if WANTS_ACCESSES.load(Relaxed) {
        enter(|backend| backend.compiler_fence(order));
    }
}

#[inline(always)]
pub(crate) fn plain(address: usize, size: usize, access: Access, caller: usize) {
    let last = address.wrapping_add(size).wrapping_sub(1);
    if last.wrapping_sub(IGNORED_START.load(Relaxed)) >= IGNORED_LENGTH.load(Relaxed) {
        plain_outside(address, size, access, caller);
    }
}

/// An access outside the lower ignored range. It cannot unwind, so the hooks can jump to it.
#[inline(never)]
pub(crate) extern "C" fn plain_outside(address: usize, size: usize, access: Access, caller: usize) {
    if !WANTS_ACCESSES.load(Relaxed) && !heap::is_invalid(address, size) {
        return sites::note_access(caller);
    }
    if address.wrapping_sub(ALSO_IGNORED_START.load(Relaxed)) >= ALSO_IGNORED_LENGTH.load(Relaxed) {
        report_plain(address, size, access, caller);
    }
}

#[inline(never)]
extern "C" fn report_plain(address: usize, size: usize, access: Access, caller: usize) {
    enter(|backend| backend.plain(address, size, access, caller));
}
