#[syncpetri::scenarios(model = ui_tests::pool<1>)]
mod suite {
    type Pool = ();

    fn new(_size: usize) -> Pool {}
    fn mark(_pool: &Pool) {}

    syncpetri::accept! { scenario no_reason { mark(pool); } }
    syncpetri::accept! { ""; scenario empty_reason { mark(pool); } }
    syncpetri::scenario! { scenario refused { is_marked(pool) => true; } }
    syncpetri::scenario! { scenario unknown { makr(pool); } }
    syncpetri::scenario! { scenario other_instance for pool<2> { mark(pool); } }
    syncpetri::scenario! { scenario runs_dry { mark(pool); } }
    syncpetri::scenario! { scenario explore_1 { mark(pool); } }
}

syncpetri::scenario! { scenario outside { mark(pool); } }

fn main() {}
