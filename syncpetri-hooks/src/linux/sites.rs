//! Tells when a lone thread does something new: an access from a new instruction, or a block of a new size.
//!
//! Nearly every path through a library has an access of its own, so these stand in for its edges,
//! and need no more instrumentation. The tables are hashed, so a few sites pass for others.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::dispatch::is_hooked;

const EVER: u8 = 1;
const LATELY: u8 = 2;
const SIZE_BITS: u32 = 10;

/// By address, so that the same sites share a slot wherever the program is loaded.
static ACCESSES: [AtomicU8; 1 << 17] = [const { AtomicU8::new(0) }; 1 << 17];
static SIZES: [AtomicU8; 1 << SIZE_BITS] = [const { AtomicU8::new(0) }; 1 << SIZE_BITS];
static NEWS: AtomicU8 = AtomicU8::new(0);

/// How new the newest site is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// This process had not reached it.
    Ever,
    /// It had, but not since [`forget`].
    Lately,
}

/// What has been new since the last call.
#[inline]
pub fn take_news() -> Option<News> {
    let news = NEWS.load(Relaxed);
    NEWS.store(0, Relaxed);
    match news {
        0 => None,
        LATELY => Some(News::Lately),
        _ => Some(News::Ever),
    }
}

/// Makes each site [`News::Lately`] again.
pub fn forget() {
    for slot in ACCESSES.iter().chain(&SIZES) {
        if slot.load(Relaxed) != 0 {
            slot.store(EVER, Relaxed);
        }
    }
}

/// No two calls of a hook are within four bytes.
#[inline(always)]
pub(super) fn note_access(caller: usize) {
    // A message's accesses have no instruction, and where 0 falls among the others varies.
    if caller == 0 {
        return;
    }
    note(&ACCESSES[caller / 4 % ACCESSES.len()]);
}

pub(super) fn note_block(size: usize) {
    note(&SIZES[size.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SIZE_BITS)]);
}

#[inline(always)]
fn note(slot: &AtomicU8) {
    let missing = slot.load(Relaxed) ^ (EVER | LATELY);
    if missing != 0 && is_hooked() {
        slot.store(EVER | LATELY, Relaxed);
        NEWS.store(NEWS.load(Relaxed) | missing, Relaxed);
    }
}
