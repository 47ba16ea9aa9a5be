//! The platforms that a twin can be built for.

/// Why any other platform has no twin, and how to get one.
pub const UNSUPPORTED: &str = "the twin needs Linux with glibc, on x86-64 or aarch64; \
    a container has that, as in `docker run --rm -v \"$PWD\":/src -w /src rust cargo test`";

/// A platform that the machine runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// x86-64 Linux with glibc.
    X86_64,
    /// aarch64 Linux with glibc.
    Aarch64,
}

impl Target {
    /// The one that this program was built for. None on any other platform.
    pub fn current() -> Option<Self> {
        let is_linux = cfg!(all(target_os = "linux", target_env = "gnu"));
        let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        Self::named(&triple).filter(|_| is_linux)
    }

    /// The one that this value of `--target` stands for.
    pub fn named(triple: &str) -> Option<Self> {
        let mut all = [Self::X86_64, Self::Aarch64].into_iter();
        all.find(|target| target.triple() == triple)
    }

    /// cargo is always given it, which keeps build scripts and procedural macros uninstrumented.
    pub(crate) fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }

    /// Whether `fetch_max` and `fetch_min` can be hooked only if machine code is generated at level 0.
    ///
    /// `tsan` leaves those out, so `atomic-expand` must turn them into loops of exchanges. For aarch64
    /// it does so only at that level, and only without the atomic instructions of the extension LSE.
    pub(crate) fn needs_plain_codegen(self) -> bool {
        self == Self::Aarch64
    }
}
