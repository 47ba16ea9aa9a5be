//! A case that is allowed only while another call overlaps.

syncpetri::petri_net! {
    pub net tally {
        handle Tally = 1;
        place Count;

        op try_bump(&Tally) {
            Bumped(Count) { put Count; }
            contended Busy {}
        }

        scenario alone_it_is_never_busy {
            try_bump(tally) => Bumped(0);
        }
        scenario in_a_race_it_may_be {
            par {
                { try_bump(tally) => Bumped(_) | Busy; }
                { try_bump(tally) => Bumped(_) | Busy; }
            }
        }
    }
}

#[syncpetri::scenarios(model = tally, budget = 200)]
mod behind_a_lock {
    type Tally = std::sync::Mutex<usize>;

    fn new() -> Tally {
        Tally::new(0)
    }

    fn try_bump(tally: &Tally) -> TryBump {
        let Ok(mut count) = tally.try_lock() else {
            return TryBump::Busy;
        };
        *count += 1;
        TryBump::Bumped(*count - 1)
    }
}
