//! The bodies of naked functions, for the System V calling convention.

/// The register that holds the argument at this position, counted from 0.
#[rustfmt::skip]
macro_rules! argument {
    (0) => { "rdi" };
    (1) => { "rsi" };
    (2) => { "rdx" };
    (3) => { "rcx" };
}

/// Goes on to `$target`, with the return address as one more argument, at `$position`.
macro_rules! pass_caller {
    // The seventh argument goes on the stack, which also aligns that.
    ($target:path, 6) => {
        std::arch::naked_asm!("push qword ptr [rsp]", "call {}", "add rsp, 8", "ret", sym $target)
    };
    ($target:path, $position:tt) => {
        std::arch::naked_asm!(concat!("mov ", argument!($position), ", [rsp]"), "jmp {}", sym $target)
    };
}

/// Returns if the access at the first argument ends in the ignored range. Else it goes on to
/// `plain_outside`, with the size, the kind of access and the return address as further arguments.
macro_rules! filter_access {
    ($size:expr, $access:expr) => {
        std::arch::naked_asm!(
            "lea rax, [rdi + {size} - 1]", "sub rax, [rip + {start}]", "cmp rax, [rip + {length}]",
            "jae 2f", "ret",
            "2:", "mov esi, {size}", "mov edx, {access}", "mov rcx, [rsp]", "jmp {plain}",
            size = const $size, access = const $access, plain = sym $crate::dispatch::plain_outside,
            start = sym $crate::dispatch::IGNORED_START, length = sym $crate::dispatch::IGNORED_LENGTH,
        )
    };
}

/// The third argument is a length. Goes on to `$real` if so many bytes at each of the `$pointer`
/// arguments end in the ignored range, and else to `$target`, with the return address as a fourth.
macro_rules! filter_ranges {
    ($target:path, $real:path, $($pointer:tt)*) => {
        std::arch::naked_asm!(
            $(
                concat!("lea rax, [", argument!($pointer), " + rdx - 1]"),
                "sub rax, [rip + {start}]", "cmp rax, [rip + {length}]", "jae 2f",
            )*
            "jmp [rip + {real}@GOTPCREL]",
            "2:", "mov rcx, [rsp]", "jmp {target}",
            real = sym $real, target = sym $target,
            start = sym $crate::dispatch::IGNORED_START, length = sym $crate::dispatch::IGNORED_LENGTH,
        )
    };
}

/// Calls the second argument with the first, in a frame at which each backtrace ends.
macro_rules! call_in_outermost_frame {
    () => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_undefined rip",
            // It aligns the stack.
            "push rax",
            "call rsi",
            "pop rax",
            "ret",
            ".cfi_endproc"
        )
    };
}

/// Jumps to the first word of the static `$words`, with its second as the second half of a returned pair.
macro_rules! return_with_payload {
    ($words:path) => {
        std::arch::naked_asm!("mov rdx, [rip + {0} + 8]", "jmp [rip + {0}]", sym $words)
    };
}
