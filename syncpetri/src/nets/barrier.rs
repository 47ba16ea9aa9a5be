//! The meeting point of a fixed number of tasks.

crate::petri_net! {
    /// A barrier for `PARTIES` tasks that can be used again, such as `tokio::sync::Barrier`. In each
    /// round any one of them leads. For `std::sync::Barrier`, `blocking_wait` is its method `wait`.
    pub net barrier<const PARTIES: usize> {
        handle Barrier = 1;
        place Arrived;
        place Rounds;
        /// The rounds that are complete, and have had no leader yet.
        place Unled: bag<usize>;

        async op wait(&Barrier) {
            step {
                when Arrived + 1 >= PARTIES;
                for w in Waiting { w.goto Released(Rounds); }
                put Unled(Rounds);
                goto Released(Rounds);
                Arrived = 0;
                put Rounds;
            }
            step { otherwise; put Arrived; goto Waiting; }
            // A cancelled call may still count, and may have been the leader.
            state Waiting { cancel {} cancel { take Arrived; } }
            // The library may wake those that it has released one after another.
            state Released(round: usize) {
                auto { when Turn == 0; goto Turn(round); }
                may step { goto Turn(round); }
                cancel { goto Turn(round); }
            }
            state Turn(round: usize) {
                Leader { take Unled(round); }
                Follower {
                    let others = Released.count(|w| w.round == round) + Turn.count(|w| w.round == round) - 1;
                    when others > 0 || !Unled.any(|r| r == round);
                }
                cancel { take Unled(round); }
                cancel {}
            }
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
