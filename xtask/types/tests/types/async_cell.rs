//! async_cell's `AsyncCell`.

#[syncpetri::scenarios]
mod cell {
    type Cell = async_cell::sync::AsyncCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn replace(cell: &Cell, m: Msg) -> Option<Msg> {
        cell.replace(m)
    }
    fn or_set(cell: &Cell, m: Msg) {
        cell.or_set(m)
    }
    fn clear(cell: &Cell) {
        cell.update(|_| None)
    }
    fn is_set(cell: &Cell) -> bool {
        cell.is_set()
    }
    fn try_get(cell: &Cell) -> Option<Msg> {
        cell.try_get()
    }
    fn try_take(cell: &Cell) -> Option<Msg> {
        cell.try_take()
    }
    async fn get(cell: &Cell) -> Msg {
        cell.get().await
    }
    async fn take(cell: &Cell) -> Msg {
        cell.take().await
    }

    syncpetri::accept! {
        "`try_take` discards the waker of a call that waits";
        scenario get_then_or_set { let f = get(cell); poll f; try_take(cell); or_set(cell, m1); poll f?; }
        scenario get_then_replace { let f = get(cell); poll f; try_take(cell); replace(cell, m1); poll f?; }
        scenario take_then_or_set { let f = take(cell); poll f; try_take(cell); or_set(cell, m1); poll f?; }
        scenario take_then_replace { let f = take(cell); poll f; try_take(cell); replace(cell, m1); poll f?; }
    }
}

mod plain {
    #[test]
    #[ignore = "it fails, and shows a fault of async_cell's without SyncPetri"]
    fn a_waiter_outlasts_a_try_take() {
        let cell = async_cell::sync::AsyncCell::new();
        let mut take = std::pin::pin!(cell.take());
        let waker = field::poll_pending(take.as_mut());
        assert_eq!(cell.try_take(), None);
        cell.set(1);
        assert!(waker.is_woken(), "it sleeps beside the value");
    }
}
