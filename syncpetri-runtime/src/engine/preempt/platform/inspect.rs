//! Looks at the raw memory of this process.

use std::ops::Range;
use std::sync::LazyLock;
use std::{ptr, slice};

use libc::{Elf64_Phdr, c_int, c_void, dl_phdr_info};
use syncpetri_hooks::dispatch;

use crate::engine::preempt::machine::digest;

/// The aligned word at an address that the library is about to access, or has accessed and not freed.
pub(crate) fn read_word(address: usize) -> u64 {
    // SAFETY: an aligned word is within one page, so this faults only if the library's access would.
    unsafe { ptr::read_volatile(address as *const u64) }
}

/// Sums up the registers and the stack with which this fiber came into the hook that it is in.
pub(crate) fn context_digest(stack: &Range<usize>) -> Option<u64> {
    use std::hash::BuildHasher;
    let registers = dispatch::registers().filter(|it| stack.contains(&it.stack_pointer))?;
    let words = (registers.stack_pointer..stack.end).step_by(8);
    let seed = rustc_hash::FxBuildHasher.hash_one(registers);
    Some(digest(seed, words.map(read_word)))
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
    let segment = headers.iter().find(|it| it.p_type == libc::PT_TLS);
    let start = info.dlpi_tls_data as usize;
    let size = segment.filter(|_| start != 0).map_or(0, |it| it.p_memsz);
    start..start + size as usize
}

/// How far below the thread pointer those start, their first bytes in a new thread, and their size. The rest is zeroes.
pub(super) static THREAD_LOCAL_IMAGE: LazyLock<(usize, &[u8], usize)> = LazyLock::new(|| {
    let (info, headers) = program();
    let segment = headers.iter().find(|it| it.p_type == libc::PT_TLS);
    let segment = segment.expect("this crate has thread-locals");
    let start = (info.dlpi_addr + segment.p_vaddr) as *const u8;
    // SAFETY: the image stays mapped, and is not written once the program has been loaded.
    let image = unsafe { slice::from_raw_parts(start, segment.p_filesz as usize) };
    let own = thread_locals();
    (super::fiber::thread_pointer() - own.start, image, own.len())
});

/// Where it has been loaded, which differs from process to process.
pub(crate) fn start_of_program() -> usize {
    program().0.dlpi_addr as usize
}

pub(super) fn end_of_program() -> usize {
    let (info, headers) = program();
    let ends = headers.iter().map(|it| it.p_vaddr + it.p_memsz);
    (info.dlpi_addr + ends.max().unwrap_or(0)) as usize
}

/// They must not be kept across the setting of breakpoints.
pub(super) fn code_segments() -> impl Iterator<Item = &'static [u8]> {
    let (info, headers) = program();
    let flags = libc::PF_X | libc::PF_R;
    let is_code = move |it: &&Elf64_Phdr| it.p_type == libc::PT_LOAD && it.p_flags & flags == flags;
    headers.iter().filter(is_code).map(move |segment| {
        let start = (info.dlpi_addr + segment.p_vaddr) as *const u8;
        // SAFETY: the segment is mapped and readable, and only breakpoints write it.
        unsafe { slice::from_raw_parts(start, segment.p_filesz as usize) }
    })
}

/// Whether the program has `lock not` on a word, which some crates write in assembly for a full fence.
///
/// No hook sees that, so a stale read could be one that the fence forbids.
pub(crate) fn has_hidden_fences() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| code_segments().any(has_locked_not));
    *FOUND
}

/// The lock prefix, one for 64 bits, the opcode, and an operand that selects `not` of `[register]`.
fn has_locked_not(mut code: &[u8]) -> bool {
    loop {
        // SAFETY: it reads only the slice.
        let lock = unsafe { libc::memchr(code.as_ptr().cast(), 0xf0, code.len()) };
        if lock.is_null() {
            return false;
        }
        code = &code[lock as usize - code.as_ptr() as usize + 1..];
        if matches!(code, [0x48 | 0x49, 0xf7, 0x10..=0x17 | 0x55, ..]) {
            return true;
        }
    }
}
