//! once_cell's cell, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod once_cell_once {
    type Cell = once_cell::sync::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn set(cell: &Cell, m: Msg) -> Set {
        cell.set(m).map_or_else(Set::Taken, |()| Set::Stored)
    }
    fn get_or_init(cell: &Cell, m: Msg) -> Msg {
        cell.get_or_init(|| m).clone()
    }
    fn get_or_fail(cell: &Cell) -> GetOrFail {
        cell.get_or_try_init(|| Err(()))
            .cloned()
            .map_or(GetOrFail::Failed, GetOrFail::Got)
    }
    fn blocking_wait(cell: &Cell) -> Msg {
        cell.wait().clone()
    }
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
}
