//! What the kernel and the C library keep for a process: its environment, descriptors, mappings,
//! signal handlers and working folder. All are put back after each execution.
//!
//! Many calls open a descriptor, so all that were not open at the start are closed in one call.
//! The others are noted as they change.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, io, mem, ptr};

use libc::{c_char, c_int, c_long};

use super::arch::cpu::page_size;
use super::dispatch::enter;
use super::hooked::{Suspended, is_hooked};
use super::kernel::{self, with_errno};
use super::program;

persistent! {
    static CHANGES: Mutex<Changes> = Mutex::new(Changes {
        mappings: Vec::new(),
        handlers: Vec::new(),
        has_moved: false,
    });
}

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

/// What the running execution has changed.
struct Changes {
    mappings: Vec<Range<usize>>,
    /// The action that each of these signals had.
    handlers: Vec<(c_int, libc::sigaction)>,
    /// Whether the working folder may be another.
    has_moved: bool,
}

/// The state to go back to.
pub(super) struct Resources {
    /// The entries of `environ`, and the array that it points to, which `setenv` changes in place.
    variables: Box<[*mut c_char]>,
    live_variables: *mut *mut c_char,
    /// The first and the last of each run of descriptors that are not open.
    closed: Vec<[usize; 2]>,
    folder: PathBuf,
}

// SAFETY: its pointers are to memory that is never freed.
unsafe impl Send for Resources {}

fn changes() -> MutexGuard<'static, Changes> {
    CHANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Resources {
    /// No other thread may be running.
    pub(super) fn note() -> io::Result<Self> {
        // SAFETY: `environ` is an array that ends with a null pointer. The C library never frees an
        // entry, nor an array that it has not made.
        let (variables, live_variables) = unsafe {
            let count = (0..).take_while(|at| !environ.add(*at).read().is_null());
            let variables = Box::from(std::slice::from_raw_parts(environ, count.count() + 1));
            environ = Box::leak(Box::<[_]>::clone(&variables)).as_mut_ptr();
            (variables, environ)
        };
        Ok(Self {
            variables,
            live_variables,
            closed: closed_descriptors()?,
            folder: env::current_dir()?,
        })
    }

    /// # Safety
    /// Nothing may use what the execution has opened or mapped, and no thread may be reading the environment.
    pub(super) unsafe fn restore(&self) {
        let mut changes = changes();
        // SAFETY: both arrays have this length, and the caller has given up the rest.
        unsafe {
            environ = self.live_variables;
            environ.copy_from_nonoverlapping(self.variables.as_ptr(), self.variables.len());
            for run in &self.closed {
                kernel::real(libc::SYS_close_range, run);
            }
            for mapping in changes.mappings.drain(..) {
                kernel::real(libc::SYS_munmap, &[mapping.start, mapping.len()]);
            }
            for (signal, action) in changes.handlers.drain(..) {
                original_sigaction(signal, &action, ptr::null_mut());
            }
        }
        if mem::take(&mut changes.has_moved) {
            env::set_current_dir(&self.folder).expect("the test's working folder is still there");
        }
    }
}

fn closed_descriptors() -> io::Result<Vec<[usize; 2]>> {
    let mut closed = Vec::new();
    closed.push(0..u32::MAX as usize);
    let listed: Vec<_> = fs::read_dir("/proc/self/fd")?.collect::<io::Result<_>>()?;
    let numbers: Vec<usize> = listed
        .into_iter()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for number in numbers {
        // SAFETY: it only asks. The listing had a descriptor of its own, which is closed by now.
        if unsafe { libc::fcntl(number as c_int, libc::F_GETFD) } != -1 {
            program::subtract(&mut closed, &(number..number + 1));
        }
    }
    Ok(closed.iter().map(|run| [run.start, run.end - 1]).collect())
}

/// Those parts of the execution's mappings that hold data and can be read.
pub(super) fn readable_mappings() -> Vec<Range<usize>> {
    let mut mappings = changes().mappings.clone();
    if mappings.is_empty() {
        return mappings;
    }
    let table = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    for line in table
        .lines()
        .filter(|line| !line.contains(" rw-p 00000000 00:00 "))
    {
        let mut bounds = line
            .split(['-', ' '])
            .map(|hex| usize::from_str_radix(hex, 16));
        if let (Some(Ok(start)), Some(Ok(end))) = (bounds.next(), bounds.next()) {
            program::subtract(&mut mappings, &(start..end));
        }
    }
    mappings
}

/// Makes a system call that changes the mappings or the working folder, and notes the change.
///
/// # Safety
/// The arguments must be valid for that call.
pub(super) unsafe fn change(number: c_long, args: [usize; 6]) -> c_long {
    // SAFETY: the caller vouches for the arguments.
    let result = unsafe { kernel::real(number, &args) };
    if result < 0 || !is_hooked() {
        return result;
    }
    if let libc::SYS_mmap | libc::SYS_mremap = number {
        // The kernel may give the same addresses to one thread that another has just unmapped.
        let length = if number == libc::SYS_mmap {
            args[1]
        } else {
            args[2]
        };
        enter(|backend| backend.mapped(result as usize, length));
    }
    let _unhooked = Suspended::begin();
    let mut changes = changes();
    let pages = |start: usize, length: usize| start..start + length.next_multiple_of(page_size());
    let mappings = &mut changes.mappings;
    let is_noted = mappings.iter().any(|mapping| mapping.contains(&args[0]));
    match number {
        // A fixed mapping replaces a part of another, which stays whose it was.
        libc::SYS_mmap if args[3] as c_int & libc::MAP_FIXED != 0 => {}
        libc::SYS_mmap => mappings.push(pages(result as usize, args[1])),
        libc::SYS_munmap => program::subtract(mappings, &pages(args[0], args[1])),
        libc::SYS_mremap if is_noted => {
            program::subtract(mappings, &pages(args[0], args[1]));
            mappings.push(pages(result as usize, args[2]));
        }
        libc::SYS_mremap => {}
        _ => changes.has_moved = true,
    }
    result
}

/// # Safety
/// As for `sigaction`.
unsafe fn original_sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    type Original =
        unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: this is its type, and the caller vouches for the arguments.
    unsafe { original!(sigaction as Original)(signal, new, old) }
}

/// Keeps the action of a signal that is about to get another.
fn note_handler(signal: c_int) {
    if !is_hooked() {
        return;
    }
    let _unhooked = Suspended::begin();
    let handlers = &mut changes().handlers;
    // SAFETY: zeroes are a valid action, which the call only fills in.
    unsafe {
        let mut action = mem::zeroed();
        if handlers.iter().all(|(noted, _)| *noted != signal)
            && original_sigaction(signal, ptr::null(), &mut action) == 0
        {
            handlers.push((signal, action));
        }
    }
}

/// A shared library's mappings stay, as its statics do.
unsafe extern "C" fn mmap_for(
    address: usize,
    length: usize,
    access: usize,
    flags: usize,
    file: usize,
    offset: usize,
    caller: usize,
) -> c_long {
    let args = [address, length, access, flags, file, offset];
    // SAFETY: the caller vouches for the arguments.
    with_errno(unsafe {
        if program::contains(caller) {
            change(libc::SYS_mmap, args)
        } else {
            kernel::real(libc::SYS_mmap, &args)
        }
    })
}

interpose_with_caller! {
    mmap => mmap_for 6;
    mmap64 => mmap_for 6;
}

interpose! {
    unsafe extern "C" fn munmap(address: usize, length: usize) -> c_int {
        // SAFETY: the caller vouches for the arguments.
        with_errno(unsafe { change(libc::SYS_munmap, [address, length, 0, 0, 0, 0]) }) as c_int
    }

    unsafe extern "C" fn mremap(address: usize, old: usize, new: usize, flags: c_int, target: usize) -> c_long {
        let target = if flags & libc::MREMAP_FIXED == 0 { 0 } else { target };
        // SAFETY: the caller vouches for the arguments.
        with_errno(unsafe { change(libc::SYS_mremap, [address, old, new, flags as usize, target, 0]) })
    }

    unsafe extern "C" fn chdir(path: usize) -> c_int {
        // SAFETY: the caller passes a path.
        with_errno(unsafe { change(libc::SYS_chdir, [path, 0, 0, 0, 0, 0]) }) as c_int
    }

    extern "C" fn fchdir(folder: c_int) -> c_int {
        // SAFETY: it touches no memory.
        with_errno(unsafe { change(libc::SYS_fchdir, [folder as usize, 0, 0, 0, 0, 0]) }) as c_int
    }

    unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
        note_handler(signal);
        // SAFETY: the caller vouches for the arguments.
        unsafe { original_sigaction(signal, new, old) }
    }

    unsafe extern "C" fn signal(signal: c_int, handler: usize) -> usize {
        note_handler(signal);
        // SAFETY: this is its type, and the caller vouches for the handler.
        unsafe { original!(signal as unsafe extern "C" fn(c_int, usize) -> usize)(signal, handler) }
    }
}
