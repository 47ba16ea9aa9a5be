//! Clears memory without touching more pages than it must.

use std::ops::Range;

use super::arch::cpu::page_size;

/// From this size on, to give pages back to the kernel is quicker than to write them. Most pages of
/// so large a range were never touched.
pub(super) const LARGE: usize = 256 << 10;

/// The whole pages within the range.
pub(super) fn within(range: &Range<usize>) -> Range<usize> {
    let page = page_size();
    range.start.next_multiple_of(page)..range.end / page * page
}

/// Makes each byte of the range zero.
///
/// # Safety
/// The range must be private, anonymous memory that nothing else is using.
pub(super) unsafe fn zero(range: Range<usize>) {
    // SAFETY: the caller vouches for the range. The kernel gives such pages back as zeroes.
    unsafe {
        let write = |part: Range<usize>| (part.start as *mut u8).write_bytes(0, part.len());
        if range.len() < LARGE {
            return write(range);
        }
        let whole = within(&range);
        write(range.start..whole.start);
        write(whole.end..range.end);
        if libc::madvise(whole.start as *mut _, whole.len(), libc::MADV_DONTNEED) != 0 {
            // The program has locked them in memory.
            write(whole);
        }
    }
}
