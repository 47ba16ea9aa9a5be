//! Changes the instructions of the program that matter to the machine, and that no compiler pass hooks.
//!
//! Most become breakpoints, whose [handler](super::traps) tells the machine of them.
//! [`code`] lists those of each processor.

use std::io;
use std::sync::OnceLock;

use super::arch::code::{self, BREAKPOINT, Unit};
use super::program;

persistent! {
    /// In the order of their addresses.
    static PATCHES: OnceLock<Vec<(usize, Patch)>> = OnceLock::new();
}

/// What becomes of an instruction.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "no processor needs every kind")]
pub(crate) enum Patch {
    /// A breakpoint, after which the thread goes on at this address.
    Trap(Trap, usize),
    /// Another that has the same effect, and starts so.
    Replace(Unit),
}

/// What the instruction in the place of a breakpoint would have done.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "no processor needs every kind")]
pub(crate) enum Trap {
    Fence,
    SystemCall,
}

/// Makes the changes. No other thread may be running.
pub(super) fn apply() -> io::Result<()> {
    let patches = PATCHES.get_or_init(|| {
        let mut patches: Vec<_> = program::code_segments()
            .flat_map(code::find_patches)
            .collect();
        patches.sort_unstable_by_key(|(address, _)| *address);
        patches
    });
    program::make_code_writable()?;
    for (address, patch) in patches {
        let unit = match patch {
            Patch::Trap(..) => BREAKPOINT,
            Patch::Replace(unit) => *unit,
        };
        // SAFETY: it is the start of an instruction, which does the same after the change.
        unsafe { code::write(*address, unit) };
    }
    Ok(())
}

/// If the breakpoint at this address is one of these: what it stands for, and where its thread goes on.
pub(super) fn trap_at(address: usize) -> Option<(Trap, usize)> {
    let patches = PATCHES.get()?;
    let position = patches.binary_search_by_key(&address, |(own, _)| *own);
    match patches[position.ok()?].1 {
        Patch::Trap(trap, next) => Some((trap, next)),
        Patch::Replace(_) => None,
    }
}
