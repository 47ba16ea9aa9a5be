//! A copy of the program's statics, which can be put back.
//!
//! A program has a few kilobytes of them, which are copied back in well under a microsecond. A large
//! static is nearly always an empty buffer, so long runs of zeroes are given back to the kernel
//! instead. They then cost only for the pages that an execution has touched.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::{ptr, slice};

use super::arch::cpu::page_size;
use super::pages::{self, LARGE};
use super::program;

unsafe extern "C" {
    // The linker defines these for each section whose name is an identifier.
    static __start_syncpetri_persistent: u8;
    static __stop_syncpetri_persistent: u8;
    static __start___llvm_prf_cnts: u8;
    static __stop___llvm_prf_cnts: u8;
}

/// The counters of `-Cinstrument-coverage` must add up over executions. This makes their section exist in any build.
#[unsafe(link_section = "__llvm_prf_cnts")]
static UNUSED_COUNTER: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Statics {
    copies: Vec<(usize, Box<[u8]>)>,
    zeroes: Vec<Range<usize>>,
}

impl Statics {
    /// Copies all but the persistent ones. No other thread may be changing any.
    pub(super) fn copy() -> Self {
        std::hint::black_box(&UNUSED_COUNTER);
        let persistent = [
            &raw const __start_syncpetri_persistent..&raw const __stop_syncpetri_persistent,
            &raw const __start___llvm_prf_cnts..&raw const __stop___llvm_prf_cnts,
        ];
        let mut ranges = program::writable_data();
        for hole in persistent {
            program::subtract(&mut ranges, &(hole.start.addr()..hole.end.addr()));
        }
        let mut statics = Self::default();
        for range in ranges {
            let mut rest = range.clone();
            for run in zero_runs(range) {
                statics.add_copy(rest.start..run.start);
                rest.start = run.end;
                statics.add_zeroes(run);
            }
            statics.add_copy(rest);
        }
        statics
    }

    fn add_copy(&mut self, range: Range<usize>) {
        self.copies.push((range.start, bytes(range).into()));
    }

    fn add_zeroes(&mut self, run: Range<usize>) {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: zeroes take the place of zeroes. The pages may have been the file's, which the
        // kernel would give back with the file's bytes.
        let mapped = unsafe { libc::mmap(run.start as *mut _, run.len(), access, flags, -1, 0) };
        assert!(mapped != libc::MAP_FAILED, "a large static can be mapped");
        self.zeroes.push(run);
    }

    /// # Safety
    /// No running code may rely on a change that was made to a static since the copy.
    pub(super) unsafe fn restore(&self) {
        // SAFETY: the ranges are writable, and the runs of zeroes are anonymous.
        unsafe {
            for (start, copy) in &self.copies {
                ptr::copy_nonoverlapping(copy.as_ptr(), *start as *mut u8, copy.len());
            }
            self.zeroes.iter().cloned().for_each(|run| pages::zero(run));
        }
    }

    /// The addresses of those that are copied.
    pub(super) fn small(&self) -> impl Iterator<Item = Range<usize>> {
        let copies = self.copies.iter();
        copies.map(|(start, copy)| *start..start + copy.len())
    }

    /// The addresses of the rest.
    pub(super) fn large(&self) -> impl Iterator<Item = Range<usize>> {
        self.zeroes.iter().cloned()
    }
}

fn bytes(range: Range<usize>) -> &'static [u8] {
    // SAFETY: it is a part of the program's data, which nothing changes while the copy is made.
    unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// The long runs of whole pages that hold only zeroes.
fn zero_runs(range: Range<usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let zeroes = vec![0; page_size()];
    for start in pages::within(&range).step_by(zeroes.len()) {
        let page = start..start + zeroes.len();
        match runs.last_mut() {
            _ if bytes(page.clone()) != zeroes => {}
            Some(run) if run.end == page.start => run.end = page.end,
            _ => runs.push(page),
        }
    }
    runs.retain(|run| run.len() >= LARGE);
    runs
}
