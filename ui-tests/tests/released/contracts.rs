//! Keyed places, lists, loops of steps, time limits, callbacks, and promises about hostile code.

syncpetri::petri_net! {
    pub net shelf {
        color Msg: fresh;
        color Key: 0..=1;
        handle Shelf = 1;
        place Entries: map<Key, Msg>;
        place Used: set<Key>;

        callback offer / refuse (&Shelf) -> Msg { into Offers else Refusals; }
        op store(&Shelf, k: Key, m: Msg) -> Used { put Entries((k, m)); put Used(k); }
        op look(&Shelf, k: Key) { Found(Entries[k]) { when Entries.has(k); } Absent { otherwise; } }
        op clear(&Shelf) { each e in Entries { if Entries.has(e.0) { take Entries((e.0, _)); } } }
        op list(&Shelf) {
            step { goto Listing([]); }
            state Listing(got: list<Key>) {
                each k in Used { got.push(k); }
                Listed(got) {}
            }
        }
        op try_make(&Shelf) {
            Failed { take Refusals; }
            Made(m) { otherwise; take Offers(m); }
            Undecided { otherwise; }
        }
        blocking op make_within = try_make waits Undecided for ms: 0..=20;
        async op find(&Shelf, k: Key, ms: 0..=20) {
            Found { when Entries.has(k); }
            after ms Timeout { otherwise; }
        }

        scenario a_key_has_one_value {
            store(shelf, 1, m1) => 0;
            store(shelf, 1, m2) => 1;
            look(shelf, 1) => Found(m2);
        }
        scenario rounds_come_in_any_order {
            store(shelf, 0, m1);
            store(shelf, 1, m2);
            list(shelf) => Listed([0, 1]) | Listed([1, 0]);
            par {
                { clear(shelf); }
                { look(shelf, 0) => Found(m1) | Absent; }
            }
            look(shelf, 1) => Absent;
        }
        scenario only_a_call_that_waits_gives_up {
            make_within(shelf, 5) => Timeout;
            offer(shelf, m1);
            make_within(shelf, 0) => Made(m1);
            let f = find(shelf, 0, 5);
            poll f => Pending | Timeout;
        }
    }
}

#[syncpetri::scenarios(
    model = shelf,
    budget = 80,
    engines = [steps],
    panicking_wakers = [wake, clone, drop],
    panicking_messages = [clone, drop],
    steady_memory = true
)]
mod supplied {
    type Shelf = syncpetri::Supply<Msg>;

    fn new() -> Shelf {
        Shelf::new()
    }
    fn offer(shelf: &Shelf, m: Msg) {
        shelf.offer(m);
    }
    fn refuse(shelf: &Shelf) {
        shelf.refuse();
    }
    fn try_make(shelf: &Shelf) -> TryMake {
        match shelf.try_make() {
            Some(Ok(m)) => TryMake::Made(m),
            Some(Err(syncpetri::Refused)) => TryMake::Failed,
            None => TryMake::Undecided,
        }
    }
}
