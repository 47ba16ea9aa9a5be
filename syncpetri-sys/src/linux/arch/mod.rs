//! All that differs between processors. Each has a folder with these modules, and the same items in them.
//!
//! | module | job |
//! |---|---|
//! | `stubs` | macros for the bodies of naked functions: the hooks that are written in assembly |
//! | `cpu` | the thread pointer, frames, registers, and the atomic instructions that Rust lacks |
//! | `signals` | the registers that the kernel gives to a signal's handler |
//! | `code` | finds the instructions that the machine must see, and changes code while it runs |
//! | `calls` | the system calls that are not the same everywhere |
//! | `raw_calls` | sends the system calls that bypass the C library to the hooks |
//! | `emulation` | makes up for what qemu's user mode lacks |

#[macro_use]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod native;

pub use self::native::calls::FORKS;
pub use self::native::cpu::UPDATE_IS_FENCE;
pub(super) use self::native::{calls, code, cpu, signals};
pub use self::native::{emulation, raw_calls};

#[cfg(test)]
mod tests {
    use super::cpu::compare_exchange_128;

    #[test]
    fn an_exchange_of_128_bits_compares_both_halves() {
        let (old, new) = (1 << 64 | 2, 3 << 64 | 4);
        for (expected, left) in [(old, new), (old + 1, old), (old + (1 << 64), old)] {
            let mut cell: u128 = old;
            // SAFETY: a `u128` is aligned to its size, and only the very first x86-64 processors lack the instruction.
            let found = unsafe { compare_exchange_128(&mut cell, expected, new) };
            assert_eq!((found, cell), (old, left));
        }
    }
}
