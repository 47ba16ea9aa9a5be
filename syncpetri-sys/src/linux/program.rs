//! The layout of the running program, as the loader has mapped it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, ptr, slice};

use libc::{Elf64_Phdr, c_int, c_void, dl_phdr_info};

use super::arch::cpu::{page_size, thread_pointer};

persistent! {
    static START: AtomicUsize = AtomicUsize::new(0);
    static LENGTH: AtomicUsize = AtomicUsize::new(0);
    /// What to add to a thread pointer, wrapping, to get the start of its thread's thread-locals.
    static THREAD_LOCALS_OFFSET: AtomicUsize = AtomicUsize::new(0);
    static THREAD_LOCALS_LENGTH: AtomicUsize = AtomicUsize::new(0);
}

/// What the loader knows of the program, as this thread sees it.
fn program() -> (dl_phdr_info, &'static [Elf64_Phdr]) {
    unsafe extern "C" fn first(info: *mut dl_phdr_info, _: usize, result: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and `program` passes room for one.
        unsafe { result.cast::<dl_phdr_info>().write(*info) };
        1
    }
    // SAFETY: zeroes are a valid entry. The first is the program's, whose headers stay mapped.
    unsafe {
        let mut info: dl_phdr_info = std::mem::zeroed();
        libc::dl_iterate_phdr(Some(first), ptr::from_mut(&mut info).cast());
        let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info, headers)
    }
}

/// Where this thread has the thread-locals of all the Rust code in the program.
pub(super) fn thread_locals() -> Range<usize> {
    let (info, headers) = program();
    let segment = headers.iter().find(|header| header.p_type == libc::PT_TLS);
    let start = info.dlpi_tls_data as usize;
    let size = segment
        .filter(|_| start != 0)
        .map_or(0, |segment| segment.p_memsz);
    start..start + size as usize
}

/// The addresses of its segments of this kind that have these flags.
fn segments(kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
    let (info, headers) = program();
    let headers = headers.iter();
    let chosen =
        headers.filter(move |header| header.p_type == kind && header.p_flags & flags == flags);
    chosen.map(move |header| {
        let start = (info.dlpi_addr + header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    })
}

/// What the loader has added to each of its addresses, which differs from process to process.
pub fn load_bias() -> usize {
    program().0.dlpi_addr as usize
}

/// From its first segment to its last. Shared libraries lie outside.
pub(super) fn addresses() -> Range<usize> {
    let all = segments(libc::PT_LOAD, 0).reduce(|first, last| first.start..last.end);
    all.unwrap_or_default()
}

/// Readies [`contains`] and [`is_thread_local`].
pub(super) fn locate() {
    START.store(addresses().start, Relaxed);
    LENGTH.store(addresses().len(), Relaxed);
    let own = thread_locals();
    THREAD_LOCALS_OFFSET.store(own.start.wrapping_sub(thread_pointer()), Relaxed);
    THREAD_LOCALS_LENGTH.store(own.len(), Relaxed);
}

/// Whether the address is of one of this thread's thread-locals.
#[inline]
pub fn is_thread_local(address: usize) -> bool {
    let start = thread_pointer().wrapping_add(THREAD_LOCALS_OFFSET.load(Relaxed));
    address.wrapping_sub(start) < THREAD_LOCALS_LENGTH.load(Relaxed)
}

/// Whether the address is the program's, and not a shared library's.
#[inline]
pub fn contains(address: usize) -> bool {
    address.wrapping_sub(START.load(Relaxed)) < LENGTH.load(Relaxed)
}

/// Its statics that can change.
pub(super) fn writable_data() -> Vec<Range<usize>> {
    let mut ranges = segments(libc::PT_LOAD, libc::PF_W).collect();
    for read_only in segments(libc::PT_GNU_RELRO, 0) {
        subtract(&mut ranges, &read_only);
    }
    ranges
}

/// Takes `hole` out of each of the ranges.
pub(super) fn subtract(ranges: &mut Vec<Range<usize>>, hole: &Range<usize>) {
    let around = |range: Range<usize>| {
        [
            range.start..range.end.min(hole.start),
            range.start.max(hole.end)..range.end,
        ]
    };
    let parts = ranges.drain(..).flat_map(around);
    *ranges = parts.filter(|part| !part.is_empty()).collect();
}

pub(super) fn make_code_writable() -> io::Result<()> {
    segments(libc::PT_LOAD, libc::PF_X).try_for_each(make_writable)
}

pub(super) fn make_writable(code: Range<usize>) -> io::Result<()> {
    let start = code.start / page_size() * page_size();
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    // SAFETY: the pages only gain a permission.
    match unsafe { libc::mprotect(start as *mut _, code.end - start, access) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// They must not be kept across the setting of breakpoints.
pub(super) fn code_segments() -> impl Iterator<Item = &'static [u8]> {
    segments(libc::PT_LOAD, libc::PF_X | libc::PF_R).map(|segment| {
        // SAFETY: the segment is mapped and readable, and is not being changed.
        unsafe { slice::from_raw_parts(segment.start as *const u8, segment.len()) }
    })
}

/// The start of the function that this address of code is in, by the tables for unwinding.
pub(super) fn function_at(address: usize) -> Option<usize> {
    unsafe extern "C" {
        safe fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
    }
    Some(_Unwind_FindEnclosingFunction(address + 1)).filter(|start| *start != 0)
}
