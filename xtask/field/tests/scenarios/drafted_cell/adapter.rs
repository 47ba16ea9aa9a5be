syncpetri::cached! {
    format 1;
    by "claude";
    digest "bdc8849b6ff4f349";
    adapter;
}

type Cell = once_cell::sync::OnceCell<Msg>;

fn new() -> Cell {
    once_cell::sync::OnceCell::new()
}

fn get(cell: &Cell) -> Get {
    match cell.get() {
        Some(v) => Get::Got(v.clone()),
        None => Get::Empty,
    }
}

fn set(cell: &Cell, m: Msg) -> Set {
    match cell.set(m) {
        Ok(()) => Set::Stored,
        Err(value) => Set::Taken(value),
    }
}

fn get_or_init(cell: &Cell, m: Msg) -> GetOrInit {
    let mut ran = false;
    let v = cell.get_or_init(|| {
        ran = true;
        m
    });
    if ran {
        GetOrInit::Ran(v.clone())
    } else {
        GetOrInit::Cached(v.clone())
    }
}

fn get_or_fail(cell: &Cell) -> GetOrFail {
    match cell.get_or_try_init(|| Err(())) {
        Ok(v) => GetOrFail::Got(v.clone()),
        Err(()) => GetOrFail::Failed,
    }
}

fn blocking_wait(cell: &Cell) -> Msg {
    cell.wait().clone()
}

fn take(cell: &mut Cell) -> Take {
    match cell.take() {
        Some(m) => Take::Got(m),
        None => Take::Empty,
    }
}

fn try_insert(cell: &Cell, m: Msg) -> TryInsert {
    match cell.try_insert(m) {
        Ok(v) => TryInsert::Stored(v.clone()),
        Err((v, value)) => TryInsert::Taken(v.clone(), value),
    }
}

fn get_or_try_init(cell: &Cell, m: Msg, succeeds: bool) -> GetOrTryInit {
    let mut ran = false;
    let result = cell.get_or_try_init(|| {
        ran = true;
        if succeeds { Ok(m) } else { Err(()) }
    });
    match result {
        Ok(v) if ran => GetOrTryInit::Ran(v.clone()),
        Ok(v) => GetOrTryInit::Cached(v.clone()),
        Err(()) => GetOrTryInit::Failed,
    }
}

fn clone(cell: &Cell) -> Clone {
    match cell.clone().into_inner() {
        Some(m) => Clone::Got(m),
        None => Clone::Empty,
    }
}
