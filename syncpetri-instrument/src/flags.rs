//! What rustc is told for each crate of the twin.

/// The packages that run between the library's operations. Only SyncPetri's own copy of each is spared.
pub(crate) const SPARED: &[&str] = &[
    "corosensei",
    "generator",
    "loom",
    "rustc-hash",
    "syncpetri-harness",
    "syncpetri-json",
    "syncpetri-machine",
    "syncpetri-model",
    "syncpetri-runtime",
    "syncpetri-synthesis",
    "syncpetri-sys",
    "syncpetri-worker",
];

pub(crate) const SPARED_FLAGS: &[&str] = &[
    // Below this level crates share generic code, so the library could get our uninstrumented atomics.
    "-Copt-level=2",
    // These would make the first build much longer.
    "-Cdebuginfo=0",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=off",
    "-Ccodegen-units=1",
    // A hook finds its caller through its own frame.
    "-Cforce-frame-pointers=yes",
    "-Cno-vectorize-loops",
    "-Cno-vectorize-slp",
    "-Cllvm-args=-unroll-runtime=false",
];

/// `tsan` hooks atomic instructions, and plain accesses too in functions that have the attribute.
/// It leaves out `fetch_max` and `fetch_min`, which `atomic-expand` turns into loops of exchanges.
/// `dce` drops the loads that nothing uses: to read the tag of an enum, rustc loads its payload too.
/// `rewrite-symbols` sends calls of the C library's string functions to their hooks.
pub(crate) const PASSES: &[&str] =
    &["-Cpasses=function(tsan,atomic-expand) forceattrs function(dce,tsan) rewrite-symbols"];

/// The same for LLVM 20 and older, as [`passes`](crate::passes) explains.
pub(crate) const PASSES_WITH_RENAMING: &[&str] = &[
    "-Cpasses=function(tsan,atomic-expand) rewrite-symbols forceattrs function(dce,tsan) rewrite-symbols",
];

/// The C library's functions that `syncpetri-sys` has a hook for, under the prefix `__syncpetri_`.
pub(crate) const STRING_FUNCTIONS: &[&str] = &[
    "bcmp", "memchr", "memcmp", "memcpy", "memmove", "memrchr", "memset", "strcmp", "strlen",
    "strncmp", "strnlen",
];

/// For every other package, on top of the user's profile and the passes.
pub(crate) const INSTRUMENTED_FLAGS: &[&str] = &[
    // rustc would split a path at its spaces.
    "-Cllvm-args=-rewrite-map-file=/dev/stdin",
    "-Cllvm-args=-force-attribute=sanitize_thread",
    "-Cllvm-args=-tsan-distinguish-volatile",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    // The machine tells calls of std's locks apart by their callers.
    "-Cforce-frame-pointers=yes",
    // The pass skips accesses of more than 16 bytes, and of odd sizes, which vectors would have.
    "-Cno-vectorize-loops",
    "-Cno-vectorize-slp",
    // Reports name the line of each switch.
    "-Cdebuginfo=line-tables-only",
    "-Cstrip=none",
];
