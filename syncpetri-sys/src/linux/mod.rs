//! All that is tied to x86-64 Linux with glibc.

/// Defined in the binary, these take the place of the C library's functions, for std too.
macro_rules! interpose {
    ($($function:item)*) => {$(
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        $function
    )*};
}

/// Interposes each function with a target that takes one more argument, in the register that is
/// named: the address of the code that has called it.
macro_rules! interpose_with_caller {
    ($($name:ident => $target:ident $register:literal;)*) => {$(
        // SAFETY: it sets an argument register that the caller does not use, and the target returns
        // to the caller.
        #[unsafe(naked)]
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(concat!("mov ", $register, ", [rsp]"), "jmp {}", sym $target)
        }
    )*};
}

/// The C library's own function of this name and type.
macro_rules! original {
    ($name:ident as $type:ty) => {{
        const NAME: &str = concat!(stringify!($name), "\0");
        persistent! {
            static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        }
        std::mem::transmute::<usize, $type>($crate::linux::originals::look_up(NAME, &ADDRESS))
    }};
}

mod allocator;
pub mod arcs;
pub mod backend;
pub mod breakpoints;
pub mod crashes;
pub mod dispatch;
pub mod fiber;
pub mod frames;
mod futex;
pub mod heap;
pub(crate) mod hooked;
pub mod host;
mod instructions;
pub mod io;
mod kernel;
mod locks;
mod malloc;
mod originals;
mod pages;
mod patches;
mod processors;
pub mod program;
pub mod raw_calls;
pub mod reachability;
mod resources;
pub mod sites;
pub mod snapshot;
mod statics;
mod strings;
pub mod symbol_table;
mod symbols;
mod system;
pub mod thread_exit;
pub mod threads;
pub mod traps;
mod unwind;
