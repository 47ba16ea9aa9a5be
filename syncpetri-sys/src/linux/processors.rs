//! How many processors an execution sees. A library that has a shard or a thread for each would otherwise do different things on different machines.

use std::ffi::CStr;

use libc::{c_char, c_int, c_long};

use super::hooked::is_hooked;
use super::kernel::{real, with_errno};

/// The fewest with which a library takes its concurrent paths. Each more thread multiplies the schedules.
const PROCESSORS: u32 = 2;
/// Here std and num_cpus start to look for the limits of a container.
const CONTROL_GROUPS: &CStr = c"/proc/self/cgroup";

/// What the system call gives.
///
/// # Safety
/// `set` must have this many bytes.
pub(super) unsafe fn affinity(bytes: usize, set: *mut u8) -> c_long {
    if bytes < size_of::<c_long>() {
        return (-libc::EINVAL).into();
    }
    // SAFETY: the caller vouches for the set.
    unsafe {
        set.write_bytes(0, bytes);
        set.write((1 << PROCESSORS) - 1);
    }
    size_of::<c_long>() as c_long
}

interpose! {
    unsafe extern "C" fn sched_getaffinity(thread: c_int, bytes: usize, set: *mut u8) -> c_int {
        // SAFETY: this is its type, and the caller vouches for the set.
        unsafe {
            if !is_hooked() {
                return original!(sched_getaffinity as unsafe extern "C" fn(c_int, usize, *mut u8) -> c_int)(thread, bytes, set);
            }
            with_errno(affinity(bytes, set).min(0)) as c_int
        }
    }

    extern "C" fn sysconf(name: c_int) -> c_long {
        if is_hooked() && matches!(name, libc::_SC_NPROCESSORS_ONLN | libc::_SC_NPROCESSORS_CONF) {
            return PROCESSORS.into();
        }
        // SAFETY: this is its type.
        unsafe { original!(sysconf as unsafe extern "C" fn(c_int) -> c_long)(name) }
    }

    // The real one is variadic, which on both processors passes integers in the same way.
    unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
        // SAFETY: the caller passes a path.
        with_errno(unsafe {
            if is_hooked() && CStr::from_ptr(path) == CONTROL_GROUPS {
                (-libc::ENOENT).into()
            } else {
                real(libc::SYS_openat, &[libc::AT_FDCWD as usize, path.addr(), flags as usize, mode as usize])
            }
        }) as c_int
    }
}
