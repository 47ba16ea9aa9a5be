//! Which blocks of the heap the program can still reach, as LeakSanitizer finds them.
//!
//! Any word that points into a live block is taken for a pointer to it. So a block that is called
//! unreachable has really been lost, unless the program keeps its address in disguise.

use std::ops::Range;

use super::heap;
use crate::Block;

/// Lock-free code keeps tags in the bits above an address.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// Where pointers are looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// In aligned words.
    Word = 8,
    /// Also in packed structs, which takes eight times as long.
    Byte = 1,
}

/// Gives the live blocks that are not reached from `roots`, nor from the blocks that are `exempt`.
/// `visit` is given each word that is reached.
///
/// # Safety
/// The roots must be readable, and no other thread may be changing them or the heap.
pub unsafe fn unreachable_blocks(
    mut roots: Vec<Range<usize>>,
    exempt: impl Fn(&Block) -> bool,
    stride: Stride,
    mut visit: impl FnMut(u64),
) -> Vec<Block> {
    let live = heap::blocks().filter(|block| block.freed.is_none());
    let mut blocks: Vec<(Block, bool)> = live.map(|block| (block, exempt(&block))).collect();
    let bytes = |block: &Block| block.start..block.start + block.size;
    roots.extend(
        blocks
            .iter()
            .filter(|entry| entry.1)
            .map(|entry| bytes(&entry.0)),
    );
    while let Some(range) = roots.pop() {
        let first = range.start.next_multiple_of(stride as usize);
        for address in (first..range.end.saturating_sub(7)).step_by(stride as usize) {
            // SAFETY: it is within a root, or within a live block.
            let word = unsafe { (address as *const u64).read_unaligned() };
            visit(word);
            let pointer = (word & ADDRESS_BITS) as usize;
            if !heap::contains(pointer) {
                continue;
            }
            let after = blocks.partition_point(|(block, _)| block.start <= pointer);
            if let Some((block, is_reached)) = blocks[..after].last_mut()
                && pointer <= block.start + block.size
                && !std::mem::replace(is_reached, true)
            {
                roots.push(bytes(block));
            }
        }
    }
    let lost = blocks.into_iter().filter(|(_, is_reached)| !is_reached);
    lost.map(|(block, _)| block).collect()
}
