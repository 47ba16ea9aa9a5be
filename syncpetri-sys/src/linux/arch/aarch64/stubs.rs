//! The bodies of naked functions, for Arm's procedure call standard.
//!
//! Arguments are in `x0` to `x7`, and the return address is in `x30`. A function may change `x9` to `x17`.

/// Goes on to `$target`, with the return address as one more argument, at `$position`.
macro_rules! pass_caller {
    ($target:path, $position:tt) => {
        std::arch::naked_asm!(concat!("mov x", $position, ", x30"), "b {}", sym $target)
    };
}

/// Loads the start of the ignored range into `x9`, and its length into `x10`.
macro_rules! load_ignored_range {
    () => {
        "adrp x9, {start}; ldr x9, [x9, :lo12:{start}]; adrp x10, {length}; ldr x10, [x10, :lo12:{length}]"
    };
}

/// Returns if the access at the first argument ends in the ignored range. Else it goes on to
/// `plain_outside`, with the size, the kind of access and the return address as further arguments.
macro_rules! filter_access {
    ($size:expr, $access:expr) => {
        std::arch::naked_asm!(
            load_ignored_range!(),
            "add x11, x0, #({size} - 1)", "sub x11, x11, x9", "cmp x11, x10",
            "b.hs 2f", "ret",
            "2:", "mov x1, #{size}", "mov w2, #{access}", "mov x3, x30", "b {plain}",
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
            load_ignored_range!(),
            "sub x12, x2, #1", "sub x12, x12, x9",
            $(concat!("add x11, x12, x", $pointer), "cmp x11, x10", "b.hs 2f",)*
            "b {real}",
            "2:", "mov x3, x30", "b {target}",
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
            ".cfi_undefined x30",
            "str x30, [sp, #-16]!",
            "blr x1",
            "ldr x30, [sp], #16",
            "ret",
            ".cfi_endproc"
        )
    };
}

/// Jumps to the first word of the static `$words`, with its second as the second half of a returned pair.
macro_rules! return_with_payload {
    ($words:path) => {
        std::arch::naked_asm!("adrp x9, {0}", "add x9, x9, :lo12:{0}", "ldp x30, x1, [x9]", "ret", sym $words)
    };
}
