#[syncpetri::scenarios(model = ui_tests::pool<1>)]
mod no_type_for_permit {
    type Pool = u8;

    fn new(_size: usize) -> Pool {
        0
    }
    fn try_acquire(pool: &Pool) -> TryAcquire<&u8> {
        TryAcquire::Reserved(pool)
    }
}

fn main() {}
