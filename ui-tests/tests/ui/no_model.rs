use syncpetri::scenarios;

#[scenarios]
mod no_calls {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
}

#[scenarios]
mod undeclared {
    use std::sync::Mutex;

    fn new(_start: u8) -> Mutex<u8> {
        todo!()
    }
    fn get(_: &Mutex<u8>) {}
}

#[scenarios]
mod signatures {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn rename(_: &Cell, _: String) {}
    fn find(_: &Cell, _: &u8) {}
    fn set<T>(_: &Cell, _: T) {}
    fn split(_: &Cell) -> Vec<Cell> {
        Vec::new()
    }
    fn keys(_: &Cell) -> std::collections::HashSet<u8> {
        Default::default()
    }
    fn double(number: u8) -> u8 {
        number * 2
    }
    fn wait(_: &Cell) -> std::pin::Pin<Box<dyn Future<Output = ()>>> {
        Box::pin(async {})
    }
    #[not_atomic(always)]
    fn len(_: &Cell) {}
}

#[scenarios]
mod never_made {
    type Cell = std::sync::Mutex<u8>;
    type Ticket = Box<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn redeem(_: &Cell, _: Ticket) {}
}

#[scenarios]
mod reserved_name {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn poll(_: &Cell) {}
}

#[scenarios]
mod incomparable {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn lock(cell: &Cell) -> std::sync::MutexGuard<'_, u8> {
        cell.lock().unwrap()
    }
}

#[scenarios(reference = partial)]
mod referred {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn clear(_: &Cell) {}
}

#[scenarios]
mod waiting {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    async fn wait(_: &Cell) {}
    #[blocking]
    async fn both(_: &Cell) {}
}

mod partial {
    pub type Cell = u8;

    pub fn new() -> Cell {
        0
    }
}

#[scenarios]
mod expecting {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn is_poisoned(cell: &Cell) -> bool {
        cell.is_poisoned()
    }

    syncpetri::scenario! { scenario at_first { is_poisoned(cell) => true; } }
}

#[scenarios(steady_memory = true)]
mod promising {}

#[scenarios(model = ui_tests::pool<1>, reference = partial)]
mod judged_twice {}

#[scenarios(model = ui_tests::pool<1>, keeps_messages = [Pool])]
mod kept_twice {}

#[scenarios(keeps_messages = [Cell])]
mod nothing_to_keep {
    type Cell = std::sync::Mutex<u8>;

    fn new() -> Cell {
        Cell::new(0)
    }
    fn is_poisoned(cell: &Cell) -> bool {
        cell.is_poisoned()
    }
}

#[scenarios(keeps_messages = [Later, Lisst])]
mod no_keeper {
    type List = std::sync::Arc<std::sync::Mutex<Vec<Msg>>>;
    type Later = std::sync::Weak<std::sync::Mutex<Vec<Msg>>>;

    fn new() -> List {
        List::default()
    }
    fn downgrade(list: &List) -> Later {
        std::sync::Arc::downgrade(list)
    }
    fn push(list: &List, message: Msg) {
        list.lock().unwrap().push(message)
    }
}

fn main() {}
