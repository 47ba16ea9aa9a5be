//! async-once-cell's `OnceCell` and `Lazy`.

#[syncpetri::scenarios]
mod cell {
    use crate::support::after_a_yield;

    type Cell = async_once_cell::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Option<Msg> {
        cell.get().cloned()
    }
    async fn get_or_init(cell: &Cell, m: Msg) -> Msg {
        cell.get_or_init(async { m }).await.clone()
    }
    async fn get_or_init_slowly(cell: &Cell, m: Msg) -> Msg {
        cell.get_or_init(after_a_yield(m)).await.clone()
    }
    async fn fail_to_init(cell: &Cell) -> Result<Msg, ()> {
        cell.get_or_try_init(after_a_yield(Err(()))).await.cloned()
    }
    fn take(cell: &mut Cell) -> Option<Msg> {
        cell.take()
    }
    fn into_inner(cell: Cell) -> Option<Msg> {
        cell.into_inner()
    }

    syncpetri::accept! {
        "the last waiter frees the queue without acquiring what the others did to it";
        scenario frees_after_a_write {
            par { { get_or_init(cell, m1).await; } { fail_to_init(cell).await; } }
        }
        scenario frees_after_a_poll {
            par { { let f = get_or_init_slowly(cell, m1); poll f; } { get_or_init_slowly(cell, m2).await; } }
        }
        scenario frees_as_it_is_cancelled {
            let f = get_or_init(cell, m1); par { { get_or_init(cell, m2).await; } { poll f; drop f?; } }
        }
        scenario frees_as_a_slow_one_is_cancelled {
            let f = get_or_init_slowly(cell, m1); par { { get_or_init_slowly(cell, m2).await; } { poll f; drop f?; } }
        }
    }
}

#[syncpetri::scenarios]
mod lazy {
    use std::pin::Pin;

    use crate::support::after_a_yield;

    type Lazy = async_once_cell::Lazy<Box<u8>, Pin<Box<dyn Future<Output = Box<u8>> + Send>>>;

    fn new() -> Lazy {
        Lazy::new(Box::pin(after_a_yield(Box::new(7))))
    }
    async fn get(lazy: &Lazy) -> u8 {
        **lazy.get_unpin().await
    }
    fn try_get(lazy: &Lazy) -> Option<u8> {
        lazy.try_get().map(|value| **value)
    }
    fn into_inner(lazy: Lazy) -> Option<u8> {
        lazy.into_inner().map(|value| *value)
    }

    syncpetri::accept! {
        "the last waiter frees the queue without acquiring what the others did to it";
        scenario frees_after_a_read { par { { get(lazy).await; } { get(lazy).await; } } }
        scenario frees_as_it_is_cancelled { let f = get(lazy); par { { get(lazy).await; } { poll f; drop f?; } } }
    }
}

mod plain {
    use crate::support::after_a_yield;

    /// `QueueRef::drop` counts down with `Release`, and the last one then frees the queue with no `Acquire`.
    #[syncpetri::test]
    #[ignore = "it fails, and shows a data race in async-once-cell"]
    fn two_tasks_can_initialise_a_cell() {
        let cell = async_once_cell::OnceCell::new();
        let init = |value| *field::block_on(cell.get_or_init(after_a_yield(value)));
        let (first, second) = field::race(|| init(1), || init(2));
        assert_eq!(first, second);
    }
}
