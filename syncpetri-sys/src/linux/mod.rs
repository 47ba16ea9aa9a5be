//! All that is tied to Linux with glibc. What is tied to one processor is in `arch`.

/// Defined in the binary, these take the place of the C library's functions, for std too.
macro_rules! interpose {
    ($($function:item)*) => {$(
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        $function
    )*};
}

/// Interposes each function with a target that takes one more argument, at the position that is
/// given, counted from 0: the address of the code that has called it.
macro_rules! interpose_with_caller {
    ($($name:ident => $target:ident $position:tt;)*) => {$(
        // SAFETY: it passes an argument that the caller does not use, and the target returns
        // to the caller.
        #[unsafe(naked)]
        #[cfg_attr(syncpetri_twin, unsafe(no_mangle))]
        unsafe extern "C" fn $name() {
            pass_caller!($target, $position)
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

#[macro_use]
pub(crate) mod arch;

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
pub mod io;
mod kernel;
mod locks;
mod malloc;
mod originals;
mod pages;
mod patches;
mod processors;
pub mod program;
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
