//! Typed indices, so that a place is never mistaken for an operation.

/// Defines types that can index an `IndexVec`.
///
/// index_vec's own macro implements `PartialEq<Id>` for `usize`. A crate that loads such an
/// implementation can no longer infer the types in `assert_eq!(6_usize, (0..4).sum())`.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $visibility:vis $name:ident($raw:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        $visibility struct $name($raw);

        impl $name {
            /// The one at this position.
            #[inline]
            $visibility const fn from_raw(index: $raw) -> Self {
                Self(index)
            }

            /// Its position, in the type that holds it.
            #[inline]
            $visibility const fn raw(self) -> $raw {
                self.0
            }

            /// The one at this position, which must fit.
            #[inline]
            $visibility fn new(index: usize) -> Self {
                Self(index.try_into().expect("the index fits in its type"))
            }

            /// Its position.
            #[inline]
            $visibility const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl index_vec::Idx for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self::new(index)
            }
        }

        impl PartialEq<usize> for $name {
            #[inline]
            fn eq(&self, index: &usize) -> bool {
                self.index() == *index
            }
        }

        impl std::ops::Add<usize> for $name {
            type Output = Self;

            #[inline]
            fn add(self, distance: usize) -> Self {
                Self::new(self.index() + distance)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// A const parameter or a constant of a net.
    pub ConstId(u16);
    /// A color of a net.
    pub ColorId(u16);
    /// A place of a net.
    pub PlaceId(u16);
    /// A kind of handle.
    pub HandleId(u16);
    /// An operation of a net.
    pub OpId(u16);
    /// An outcome class of one operation.
    pub ClassId(u16);
    /// A state of some operation's calls, numbered across the net.
    pub StateId(u16);
    /// A name bound inside one rule.
    pub LocalId(u16);
    /// A variable of a scenario.
    pub VarId(u16);
    /// An event of a scenario. A call is known by the event that starts it.
    pub EventId(u16);
}

impl EventId {
    /// The number that people see, counted from 1.
    pub fn number(self) -> usize {
        self.index() + 1
    }
}

impl VarId {
    /// Stands for a handle that no variable receives.
    pub const UNBOUND: Self = Self(u16::MAX);
}
