//! Switches off one part of the method, for `cargo xtask eval`. Without the feature `ablation`, nothing is.

use std::sync::LazyLock;

/// The variable that names the part, as [`Part`]'s `Debug` spells it.
pub const VARIABLE: &str = "SYNCPETRI_WITHOUT";

macro_rules! parts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a study does without.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Part {
            $($(#[$doc])* $name,)*
        }

        impl Part {
            /// Every part.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

parts! {
    /// The whole method runs.
    Nothing,
    /// Each event is a uniformly random valid call.
    Guidance,
    /// The weight of this name.
    Novelty,
    /// The weight of this name.
    Conflicts,
    /// The weight of this name.
    Lifecycle,
    /// The weight of this name.
    PrefixDepth,
    /// The weight of this name.
    UncoveredPairs,
    /// No scenario starts from where the library has done something new.
    Feedback,
    /// Only the unshaped variant runs.
    Shaping,
    /// As many variants run, each in a random order.
    ShapingOrder,
}

impl Part {
    /// The part with this name, in any case and with any separators.
    pub fn named(name: &str) -> Option<Self> {
        let letters = name.replace(['_', '-'], "");
        let mut all = Self::ALL.iter().copied();
        all.find(|part| format!("{part:?}").eq_ignore_ascii_case(&letters))
    }

    /// Whether this run does without it.
    pub(crate) fn is_off(self) -> bool {
        study() == Some(self)
    }

    /// `weight`, or zero if this run does without it.
    pub(crate) fn weigh(self, weight: f64) -> f64 {
        if self.is_off() { 0.0 } else { weight }
    }
}

/// What this run does without, if it is part of a study. A study ends at its first finding.
pub fn study() -> Option<Part> {
    static CHOSEN: LazyLock<Option<Part>> = LazyLock::new(|| {
        let name = std::env::var(VARIABLE).ok()?;
        Some(Part::named(&name).unwrap_or_else(|| panic!("the method has no part `{name}`")))
    });
    cfg!(feature = "ablation").then(|| *CHOSEN)?
}
