//! Errors that rustc finds in the code around each step. They must point at that step.

#[syncpetri::scenarios(model = ui_tests::pool<1>)]
mod signatures {
    type Pool = u8;
    type Permit<'a> = &'a u8;

    fn new(_size: usize) -> Pool {
        0
    }
    fn try_acquire(pool: &Pool) -> Option<Permit<'_>> {
        Some(pool)
    }
    fn mark(_pool: &mut Pool) {}
    fn is_marked(_pool: &Pool) -> usize {
        0
    }
}

fn main() {}
