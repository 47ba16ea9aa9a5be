//! Barriers, on the stock net.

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

#[syncpetri::scenarios(model = syncpetri::nets::barrier<{1, 2, 3}>)]
mod tokio_barrier {
    use tokio::sync::Barrier;

    fn new(parties: usize) -> Barrier {
        Barrier::new(parties)
    }
    fn wait(barrier: &Barrier) -> impl Future<Output = Wait> {
        barrier.wait().outcome(|it| {
            if it.is_leader() {
                Wait::Leader
            } else {
                Wait::Follower
            }
        })
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::barrier<{1, 2, 3}>)]
mod async_lock_barrier {
    use async_lock::Barrier;

    fn new(parties: usize) -> Barrier {
        Barrier::new(parties)
    }
    fn wait(barrier: &Barrier) -> impl Future<Output = Wait> {
        barrier.wait().outcome(|it| {
            if it.is_leader() {
                Wait::Leader
            } else {
                Wait::Follower
            }
        })
    }
    fn blocking_wait(barrier: &Barrier) -> BlockingWait {
        if barrier.wait_blocking().is_leader() {
            BlockingWait::Leader
        } else {
            BlockingWait::Follower
        }
    }
}
