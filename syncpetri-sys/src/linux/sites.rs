//! Tells when a lone thread does something new: an access from a new instruction, or a block of a new size.
//!
//! Nearly every path through a library has an access of its own, so these stand in for its edges,
//! and need no more instrumentation. The tables are hashed, so a few sites pass for others.

use std::cell::Cell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::hooked::is_hooked;

const NEVER: u8 = 0;
const SIZE_BITS: u32 = 10;

persistent! {
    /// Each has the period in which it was last reached. They go by address, so that
    /// the same sites share a slot wherever the program is loaded.
    static ACCESSES: [AtomicU8; 1 << 17] = [const { AtomicU8::new(0) }; 1 << 17];
    static SIZES: [AtomicU8; 1 << SIZE_BITS] = [const { AtomicU8::new(0) }; 1 << SIZE_BITS];
    static PERIOD: AtomicU8 = AtomicU8::new(1);
    /// The greatest [`News`] that has not been taken, or 0.
    static NEWS: AtomicU8 = AtomicU8::new(0);
}

thread_local! {
    static ACCESS_COUNT: Cell<u64> = const { Cell::new(0) };
}

/// How new the newest site is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// This process had reached it, but not since [`forget`].
    Lately = 1,
    /// It had not.
    Ever,
}

/// What has been new since the last call.
#[inline]
pub fn take_news() -> Option<News> {
    let news = NEWS.load(Relaxed);
    NEWS.store(0, Relaxed);
    let mut all = [News::Lately, News::Ever].into_iter();
    all.find(|it| *it as u8 == news)
}

/// How many accesses this thread has made while it was alone, since the last call.
#[inline]
pub fn take_access_count() -> u64 {
    ACCESS_COUNT.take()
}

/// Makes each site [`News::Lately`] again.
pub fn forget() {
    PERIOD.store(PERIOD.load(Relaxed) % u8::MAX + 1, Relaxed);
}

/// No two calls of a hook are within four bytes.
#[inline(always)]
pub(super) fn note_access(caller: usize) {
    // A message's accesses have no instruction, and where 0 falls among the others varies.
    if caller == 0 {
        return;
    }
    ACCESS_COUNT.set(ACCESS_COUNT.get() + u64::from(is_hooked()));
    note(&ACCESSES[caller / 4 % ACCESSES.len()]);
}

pub(super) fn note_block(size: usize) {
    note(&SIZES[size.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SIZE_BITS)]);
}

#[inline(always)]
fn note(slot: &AtomicU8) {
    let latest = slot.load(Relaxed);
    let period = PERIOD.load(Relaxed);
    if latest != period && is_hooked() {
        slot.store(period, Relaxed);
        let news = if latest == NEVER {
            News::Ever
        } else {
            News::Lately
        };
        NEWS.fetch_max(news as u8, Relaxed);
    }
}
