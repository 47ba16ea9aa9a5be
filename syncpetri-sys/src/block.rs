//! A block of the heap, as reports need it.

/// The machine's note of who made or freed a block. The default stands for code outside any execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u64);

/// What is known of a block.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Its address.
    pub start: usize,
    /// The size that was asked for.
    pub size: usize,
    /// Who made it.
    pub made: Origin,
    /// Who freed it, unless it is live.
    pub freed: Option<Origin>,
}
