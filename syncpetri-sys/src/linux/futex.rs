//! The `futex` system call, in terms of the machine's waits and wakes.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use libc::{c_int, c_long, timespec};

use super::backend::{Backend, Timeout, Waited};
use super::kernel::{duration, real};

const ANY_BIT: u32 = u32::MAX;

/// An error comes back negated.
///
/// # Safety
/// The arguments must be valid for the system call.
pub(super) unsafe fn futex(backend: &dyn Backend, args: [usize; 6]) -> c_long {
    let [address, command, value, fourth, other, last] = args;
    let flags = command as c_int & (libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    let count = |argument: usize| argument as u32 as usize;
    // SAFETY: it is used only by the commands that read the word, which must be live.
    let word = |address: usize| unsafe { &*(address as *const AtomicU32) };
    let wait = |bits, timeout_from: fn(_) -> Timeout| {
        // SAFETY: a wait is given a timeout that is null or valid.
        let timeout = unsafe { (fourth as *const timespec).as_ref() };
        let timeout = timeout.map(duration).map(timeout_from);
        match backend.wait(word(address), value as u32, bits, timeout) {
            Waited::Woken => 0,
            Waited::Changed => (-libc::EAGAIN).into(),
            Waited::TimedOut => (-libc::ETIMEDOUT).into(),
        }
    };
    // Threads that the machine does not control may be waiting too, and get what is left.
    let wake = |address: usize, count: usize, bits: u32| {
        let woken = backend.wake(address, count, bits);
        if woken >= count || super::threads::uncontrolled() == 0 {
            return woken as c_long;
        }
        let command = libc::FUTEX_WAKE_BITSET | flags & libc::FUTEX_PRIVATE_FLAG;
        let args = [
            address,
            command as usize,
            count - woken,
            0,
            0,
            bits as usize,
        ];
        // SAFETY: a wake touches no memory.
        woken as c_long + unsafe { real(libc::SYS_futex, &args) }.max(0)
    };
    match command as c_int & !flags {
        libc::FUTEX_WAIT => wait(ANY_BIT, Timeout::After),
        libc::FUTEX_WAIT_BITSET => wait(last as u32, Timeout::At),
        libc::FUTEX_WAKE => wake(address, count(value), ANY_BIT),
        libc::FUTEX_WAKE_BITSET => wake(address, count(value), last as u32),
        libc::FUTEX_CMP_REQUEUE if word(address).load(SeqCst) != last as u32 => {
            (-libc::EAGAIN).into()
        }
        libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE => {
            let woken = wake(address, count(value), ANY_BIT);
            woken + backend.requeue(address, other, count(fourth)) as c_long
        }
        libc::FUTEX_WAKE_OP => {
            let holds = apply(word(other), last as u32);
            let second = if holds { count(fourth) } else { 0 };
            wake(address, count(value), ANY_BIT) + wake(other, second, ANY_BIT)
        }
        _ => backend.unsupported("it uses a futex with priority inheritance"),
    }
}

/// Does the operation that `FUTEX_WAKE_OP` encodes, and tells whether its comparison holds.
fn apply(word: &AtomicU32, encoded: u32) -> bool {
    let signed_field = |shift: u32| (encoded << (20 - shift)) as i32 >> 20;
    let mut operand = signed_field(12) as u32;
    if encoded >> 31 == 1 {
        operand = 1 << (operand & 31);
    }
    let old = match (encoded >> 28 & 7) as c_int {
        libc::FUTEX_OP_SET => word.swap(operand, SeqCst),
        libc::FUTEX_OP_ADD => word.fetch_add(operand, SeqCst),
        libc::FUTEX_OP_OR => word.fetch_or(operand, SeqCst),
        libc::FUTEX_OP_ANDN => word.fetch_and(!operand, SeqCst),
        _ => word.fetch_xor(operand, SeqCst),
    };
    let order = (old as i32).cmp(&signed_field(0));
    match (encoded >> 24 & 15) as c_int {
        libc::FUTEX_OP_CMP_EQ => order.is_eq(),
        libc::FUTEX_OP_CMP_NE => order.is_ne(),
        libc::FUTEX_OP_CMP_LT => order.is_lt(),
        libc::FUTEX_OP_CMP_LE => order.is_le(),
        libc::FUTEX_OP_CMP_GT => order.is_gt(),
        _ => order.is_ge(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wake_op_does_what_the_kernels_does() {
        for (operation, operand) in [(0, 7), (1, -2), (2, 8), (3, 1), (4, 6), (8 | 2, 4)] {
            let encoded = libc::FUTEX_OP(operation, operand, libc::FUTEX_OP_CMP_GT, 4) as u32;
            let [ours, theirs] = [5, 5].map(AtomicU32::new);
            assert!(apply(&ours, encoded));
            let address = theirs.as_ptr() as usize;
            let command = libc::FUTEX_WAKE_OP as usize;
            let args = [address, command, 0, 0, address, encoded as usize];
            // SAFETY: both addresses are of a live word.
            assert_eq!(unsafe { real(libc::SYS_futex, &args) }, 0);
            assert_eq!(ours.into_inner(), theirs.into_inner());
        }
    }
}
