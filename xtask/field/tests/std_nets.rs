//! std's cell and barrier, on the stock nets.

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

#[syncpetri::scenarios(model = syncpetri::nets::barrier<{1, 2, 3}>)]
mod std_barrier {
    use std::sync::Barrier;

    fn new(parties: usize) -> Barrier {
        Barrier::new(parties)
    }
    fn blocking_wait(barrier: &Barrier) -> BlockingWait {
        if barrier.wait().is_leader() {
            BlockingWait::Leader
        } else {
            BlockingWait::Follower
        }
    }
}
