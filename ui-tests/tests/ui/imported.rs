mod stock {
    syncpetri::petri_net! {
        pub net lock<const N: u32> {
            handle Lock = 1;
            handle Guard borrows Lock;
            place Free = N;
            reserve try_lock(&Lock) -> Guard { from Free else Busy; }
            invariant kept: Free + Guard == N;
        }
    }
}

syncpetri::petri_net! {
    net no_arguments = stock::lock;
    net leaky extends stock::lock<1> { op drop(Guard) {} }
    net typo extends stock::lock<1> { probe free(&Lock) = Fere; }
    net clash<const N: u32> extends stock::lock<N + 1> {}
}

fn main() {}
