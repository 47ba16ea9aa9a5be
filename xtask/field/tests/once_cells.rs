//! Cells that are written once, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod std_once {
    type Cell = std::sync::OnceLock<Msg>;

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
    fn blocking_wait(cell: &Cell) -> Msg {
        cell.wait().clone()
    }
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
}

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

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod tokio_once {
    use std::future::ready;

    use tokio::sync::SetError;

    type Cell = tokio::sync::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn set(cell: &Cell, m: Msg) -> Set {
        match cell.set(m) {
            Ok(()) => Set::Stored,
            Err(SetError::AlreadyInitializedError(m)) => Set::Taken(m),
            Err(SetError::InitializingError(m)) => Set::Initializing(m),
        }
    }
    fn get_or_init_async(cell: &Cell, m: Msg) -> impl Future<Output = Msg> {
        cell.get_or_init(|| ready(m)).outcome(Msg::clone)
    }
    fn get_or_fail_async(cell: &Cell) -> impl Future<Output = GetOrFailAsync> {
        cell.get_or_try_init(|| ready(Err(()))).outcome(|got| {
            got.cloned()
                .map_or(GetOrFailAsync::Failed, GetOrFailAsync::Got)
        })
    }
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
    fn is_initialized(cell: &Cell) -> bool {
        cell.initialized()
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::once)]
mod async_lock_once {
    use std::future::ready;

    type Cell = async_lock::OnceCell<Msg>;

    fn new() -> Cell {
        Cell::new()
    }
    fn get(cell: &Cell) -> Get {
        cell.get().cloned().map_or(Get::Empty, Get::Got)
    }
    fn set(cell: &Cell, m: Msg) -> Set {
        cell.set_blocking(m)
            .map_or_else(Set::Taken, |_| Set::Stored)
    }
    fn get_or_init(cell: &Cell, m: Msg) -> Msg {
        cell.get_or_init_blocking(|| m).clone()
    }
    fn get_or_init_async(cell: &Cell, m: Msg) -> impl Future<Output = Msg> {
        cell.get_or_init(|| ready(m)).outcome(Msg::clone)
    }
    fn get_or_fail_async(cell: &Cell) -> impl Future<Output = GetOrFailAsync> {
        cell.get_or_try_init(|| ready(Err(()))).outcome(|got| {
            got.cloned()
                .map_or(GetOrFailAsync::Failed, GetOrFailAsync::Got)
        })
    }
    fn wait(cell: &Cell) -> impl Future<Output = Msg> {
        cell.wait().outcome(Msg::clone)
    }
    fn blocking_wait(cell: &Cell) -> Msg {
        cell.wait_blocking().clone()
    }
    fn take(cell: &mut Cell) -> Take {
        cell.take().map_or(Take::Empty, Take::Got)
    }
    fn is_initialized(cell: &Cell) -> bool {
        cell.is_initialized()
    }
}
