//! Typed indices, so that a place is never mistaken for an operation.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u16;
        }
    )*};
}

ids! {
    /// A const parameter or a constant of a net.
    ConstId;
    /// A color of a net.
    ColorId;
    /// A place of a net.
    PlaceId;
    /// A kind of handle.
    HandleId;
    /// An operation of a net.
    OpId;
    /// An outcome class of one operation.
    ClassId;
    /// A state of some operation's calls, numbered across the net.
    StateId;
    /// A name bound inside one rule.
    LocalId;
    /// A variable of a scenario.
    VarId;
    /// An event of a scenario. A call is known by the event that starts it.
    EventId;
}

impl EventId {
    /// The number that people see, counted from 1.
    pub fn number(self) -> usize {
        self.index() + 1
    }
}

impl VarId {
    /// Stands for a handle that no variable receives.
    pub const UNBOUND: Self = Self::from_raw_unchecked(u16::MAX);
}
