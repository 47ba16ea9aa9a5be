//! The meeting point of a fixed number of tasks.

crate::petri_net! {
    /// A barrier for `PARTIES` tasks that can be used again, such as `tokio::sync::Barrier`. In each
    /// round any one of them leads. For `std::sync::Barrier`, `blocking_wait` is its method `wait`.
    pub net barrier<const PARTIES: usize> {
        handle Barrier = 1;
        place Arrived;
        /// The number of the round that is filling.
        place Round = 1;
        /// The rounds that are complete, and have had no leader yet.
        place Unled: bag<usize>;

        // A call may queue to arrive, in round 0, and again to leave. One of those that queue has the
        // turn and must be woken, so the library may wake them one after another.
        async op wait(&Barrier) {
            step { goto Queued(0); }
            state Queued(round: usize) {
                auto { when Turn == 0; goto Turn(round); }
                may step { goto Turn(round); }
                cancel { goto Turn(round); }
            }
            state Turn(round: usize) {
                step { when round == 0 && Arrived + 1 < PARTIES; put Arrived; goto Waiting; }
                step {
                    when round == 0 && Arrived + 1 >= PARTIES;
                    for w in Waiting { w.goto Queued(Round); }
                    goto Queued(Round);
                    put Unled(Round);
                    Arrived = 0;
                    put Round;
                }
                Leader { take Unled(round); }
                Follower {
                    let others = Queued.count(|w| w.round == round) + Turn.count(|w| w.round == round) - 1;
                    when round > 0 && (others > 0 || !Unled.any(|r| r == round));
                }
                // A cancelled call may have been the leader,
                cancel { take Unled(round); }
                cancel {}
            }
            // and may still count.
            state Waiting { cancel {} cancel { take Arrived; } }
        }
        blocking op blocking_wait = wait;

        scenario the_last_releases_the_first for barrier<2> {
            let first = wait(barrier);
            poll first => Pending;
            wait(barrier).await => Leader | Follower;
            woken first;
        }
    }
}
