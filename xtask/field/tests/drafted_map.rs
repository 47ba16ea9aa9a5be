//! Drafted from the docs of `dashmap::DashMap`, by "claude".

// skip: try_insert, update, get_or_insert
syncpetri::petri_net! {
    /// `dashmap::DashMap<usize, Msg>`, which starts empty, with the keys 0 and 1. `Map` is the
    /// `DashMap`; make it with `with_shard_amount(2)`. The other handles are the types of their
    /// names. An operation is the method of that name on its first argument, less any prefix
    /// `blocking_`, `writer_` or `entry_`. The docs do not say which keys share a shard, so a
    /// reference to one key may hold up calls on the other, or not. The plain operations are called
    /// only where no reference can hold them up, and the blocking ones may have to wait for one.
    pub net dash_map extends syncpetri::nets::map<2> {
        handle Ref(key: usize) as reader borrows Map, max 2;
        handle RefMut(key: usize) as writer borrows Map, max 1;
        handle Entry(key: usize) as slot borrows Map, max 1;

        op insert(&Map, k: Key, m: Msg) requires Ref + RefMut + Entry == 0 {
            /// "Inserts a key and a value into the map."
            Inserted { when !Entries.has(k); put Entries((k, m)); }
            /// "Returns the old value associated with the key if there was one."
            Replaced(Entries[k]) { otherwise; put Entries((k, m)); }
        }

        /// `get`. It gives a clone of the value, and drops the `Ref` at once.
        op get(&Map, k: Key) requires RefMut + Entry == 0 {
            /// "Get an immutable reference to an entry in the map"
            Found(Entries[k]) { when Entries.has(k); }
            /// Guess: `None` means that the key is absent, as in `HashMap`.
            Absent { otherwise; }
        }

        /// "Checks if the map contains a specific key."
        op contains_key(&Map, k: Key) -> Entries.has(k) requires RefMut + Entry == 0 {}

        /// The closure returns a clone of the value.
        op view(&Map, k: Key) requires Ref + RefMut + Entry == 0 {
            /// "Scoped access into an item of the map according to a function."
            Found(Entries[k]) { when Entries.has(k); }
            /// Guess: `None` means that there is no item to give to the closure.
            Absent { otherwise; }
        }

        /// `Removed` has the value, without the key.
        op remove(&Map, k: Key) requires Ref + RefMut + Entry == 0 {
            /// "Removes an entry from the map, returning the key and value if they existed in the map."
            Removed(m) { take Entries((k, m)); }
            /// "if they existed in the map"
            Absent { otherwise; }
        }

        /// The closure returns `agree`. `Removed` has the value, and `None` is `Kept`.
        op remove_if(&Map, k: Key, agree: bool) requires Ref + RefMut + Entry == 0 {
            /// "Removes an entry from the map, returning the key and value if the entry existed and the provided conditional function returned true."
            Removed(m) { when agree; take Entries((k, m)); }
            /// "if the entry existed and the provided conditional function returned true"
            Kept { otherwise; }
        }

        /// The closure changes nothing and returns `agree`. `Removed` has the value, and `None` is `Kept`.
        op remove_if_mut(&Map, k: Key, agree: bool) requires Ref + RefMut + Entry == 0 {
            /// Guess: it has no docs, and by its name and signature it acts as `remove_if` does.
            Removed(m) { when agree; take Entries((k, m)); }
            /// Guess: as in `remove_if`, nothing is removed in any other case.
            Kept { otherwise; }
        }

        /// The closure keeps the old value aside and returns `m`. `Replaced` has that old value,
        /// and `Absent` means that the closure did not run.
        op alter(&Map, k: Key, m: Msg) requires Ref + RefMut + Entry == 0 {
            /// "Modify a specific value according to a function."
            Replaced(Entries[k]) { when Entries.has(k); put Entries((k, m)); }
            /// Guess: an absent key has no value to modify, so nothing happens.
            Absent { otherwise; }
        }

        /// For the key `k` the closure keeps the old value aside and returns `m`. It returns any
        /// other value as it is. `Replaced` has the old value, and `Absent` means that it never saw `k`.
        op alter_all(&Map, k: Key, m: Msg) requires Ref + RefMut + Entry == 0 {
            /// "Modify every value in the map according to a function."
            Replaced(Entries[k]) { when Entries.has(k); put Entries((k, m)); }
            /// Guess: the closure sees only keys that are in the map.
            Absent { otherwise; }
        }

        /// `iter().find(..)` for the key `k`. It gives a clone of the value, and drops the
        /// iterator and the reference at once.
        op iter(&Map, k: Key) requires RefMut + Entry == 0 {
            /// "Creates an iterator over a DashMap yielding immutable references."
            Found(Entries[k]) { when Entries.has(k); }
            /// Guess: an iterator misses a key only if it is absent at some moment of the call.
            Absent { otherwise; }
        }

        /// `iter_mut().find(..)` for the key `k`, then `mem::replace` of its value with `m`. It
        /// drops the iterator and the reference at once.
        op iter_mut(&Map, k: Key, m: Msg) requires Ref + RefMut + Entry == 0 {
            /// "Iterator over a DashMap yielding mutable references."
            Replaced(Entries[k]) { when Entries.has(k); put Entries((k, m)); }
            /// Guess: an iterator misses a key only if it is absent at some moment of the call.
            Absent { otherwise; }
        }

        /// "Removes all key-value pairs in the map."
        op clear(&Map) requires Ref + RefMut + Entry == 0 {
            /// "Removes all key-value pairs in the map."
            each e in Entries { if Entries.has(e.0) { take Entries((e.0, _)); } }
            /// Guess: it is not said to be atomic, so it may remove pairs that come meanwhile.
            may step { take Entries(_); }
        }

        /// "Retain elements that whose predicates return true and discard elements whose predicates return false."
        /// The closure returns whether the key equals `keep`.
        op retain(&Map, keep: Key) requires Ref + RefMut + Entry == 0 {
            /// "discard elements whose predicates return false"
            each e in Entries { if e.0 != keep && Entries.has(e.0) { take Entries((e.0, _)); } }
            /// Guess: it is not said to be atomic, so it may discard pairs that come meanwhile.
            may step { let other = 1 - keep; take Entries((other, _)); }
        }

        /// "Remove excess capacity to reduce memory usage."
        op shrink_to_fit(&Map) requires Ref + RefMut + Entry == 0 {}

        op len(&Map) requires RefMut + Entry == 0 {
            /// Guess: it is not said to be atomic, so it may look at the keys one by one.
            step { let n = if Entries.has(0) { 1 } else { 0 }; goto Counting(1, n); }
            /// Guess: no order of the keys is promised.
            step { let n = if Entries.has(1) { 1 } else { 0 }; goto Counting(0, n); }
            state Counting(other: usize, seen: usize) {
                /// "Fetches the total number of key-value pairs stored in the map."
                Done(total) { let total = if Entries.has(other) { seen + 1 } else { seen }; }
            }
        }

        op is_empty(&Map) requires RefMut + Entry == 0 {
            /// Guess: it is not said to be atomic, so it may look at the keys one by one.
            step { goto Looking(1, Entries.has(0)); }
            /// Guess: no order of the keys is promised.
            step { goto Looking(0, Entries.has(1)); }
            state Looking(other: usize, found: bool) {
                /// "Checks if the map is empty or not."
                Done(!found && !Entries.has(other)) {}
            }
        }

        op try_get(&Map, k: Key) {
            /// "Get an immutable reference to an entry in the map, if the shard is not locked."
            Present(Ref(k)) {
                when Entries.has(k);
                when !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// "The shard wasn't locked, and the value wasn't present in the map."
            Absent { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "If the shard is locked, the function will return [TryResult::Locked]."
            Locked { otherwise; }
            /// Guess: any reference may lock this shard, since the docs do not say which keys share one.
            may Locked { when Ref + RefMut + Entry > 0; }
            /// Guess: another call may lock the shard while it runs.
            contended Locked {}
        }

        op try_get_mut(&Map, k: Key) {
            /// "Get a mutable reference to an entry in the map, if the shard is not locked."
            Present(RefMut(k)) {
                when Entries.has(k);
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// "The shard wasn't locked, and the value wasn't present in the map."
            Absent { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "If the shard is locked, the function will return [TryResult::Locked]."
            Locked { otherwise; }
            /// Guess: any reference may lock this shard, since the docs do not say which keys share one.
            may Locked { when Ref + RefMut + Entry > 0; }
            /// Guess: another call may lock the shard while it runs.
            contended Locked {}
        }

        /// `Occupied` and `Vacant` tell the variant, and have the whole `Entry`. `None` is `Locked`.
        op try_entry(&Map, k: Key) {
            /// "Advanced entry API that tries to mimic `std::collections::HashMap`."
            Occupied(Entry(k)) {
                when Entries.has(k);
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// "Advanced entry API that tries to mimic `std::collections::HashMap`."
            Vacant(Entry(k)) { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "Returns None if the shard is currently locked."
            Locked { otherwise; }
            /// Guess: any reference may lock this shard, since the docs do not say which keys share one.
            may Locked { when Ref + RefMut + Entry > 0; }
            /// Guess: another call may lock the shard while it runs.
            contended Locked {}
        }

        /// `get`, which keeps the `Ref`.
        blocking op blocking_get(&Map, k: Key) {
            /// "Get an immutable reference to an entry in the map"
            Found(Ref(k)) {
                when Entries.has(k);
                when !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// Guess: `None` means that the key is absent, as in `HashMap`.
            Absent { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "May deadlock if called when holding a mutable reference into the map."
            Pending { when RefMut + Entry > 0; }
        }

        blocking op get_mut(&Map, k: Key) {
            /// "Get a mutable reference to an entry in the map"
            Found(RefMut(k)) {
                when Entries.has(k);
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// Guess: `None` means that the key is absent, as in `HashMap`.
            Absent { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "May deadlock if called when holding any sort of reference into the map."
            Pending { when Ref + RefMut + Entry > 0; }
        }

        /// `entry`. `Occupied` and `Vacant` tell the variant, and have the whole `Entry`.
        blocking op blocking_entry(&Map, k: Key) {
            /// "Advanced entry API that tries to mimic `std::collections::HashMap`."
            Occupied(Entry(k)) {
                when Entries.has(k);
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
            }
            /// "Advanced entry API that tries to mimic `std::collections::HashMap`."
            Vacant(Entry(k)) { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "May deadlock if called when holding any sort of reference into the map."
            Pending { when Ref + RefMut + Entry > 0; }
        }

        /// `insert`, where it may have to wait for a reference.
        blocking op blocking_insert(&Map, k: Key, m: Msg) {
            /// "Inserts a key and a value into the map."
            Inserted { when !Entries.has(k) && !Entry.any(|h| h.key == k); put Entries((k, m)); }
            /// "Returns the old value associated with the key if there was one."
            Replaced(Entries[k]) {
                when Entries.has(k);
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
                put Entries((k, m));
            }
            /// "May deadlock if called when holding any sort of reference into the map."
            Pending { when Ref + RefMut + Entry > 0; }
        }

        /// `remove`, where it may have to wait for a reference. `Removed` has the value, without the key.
        blocking op blocking_remove(&Map, k: Key) {
            /// "Removes an entry from the map, returning the key and value if they existed in the map."
            Removed(m) {
                when !Ref.any(|h| h.key == k) && !RefMut.any(|h| h.key == k) && !Entry.any(|h| h.key == k);
                take Entries((k, m));
            }
            /// "if they existed in the map"
            Absent { when !Entries.has(k) && !Entry.any(|h| h.key == k); }
            /// "May deadlock if called when holding any sort of reference into the map."
            Pending { when Ref + RefMut + Entry > 0; }
        }

        /// "Get an immutable reference to an entry in the map"
        /// A clone of `Ref::value`.
        op value(r: &Ref) -> Entries[r.key] {}

        /// "Get a mutable reference to an entry in the map"
        /// A clone of `RefMut::value`.
        op writer_value(w: &RefMut) -> Entries[w.key] {}

        /// "Get a mutable reference to an entry in the map"
        /// `mem::replace` of `RefMut::value_mut` with `m`. It gives the old value.
        op value_mut(w: &mut RefMut, m: Msg) -> Entries[w.key] { put Entries((w.key, m)); }

        /// Guess: it has no docs. As with a reader-writer lock, it lets readers in, and no writer between.
        op downgrade(w: RefMut) -> Ref(w.key) {}

        /// "Return a mutable reference to the element if it exists, otherwise a provided value and return a mutable reference to that."
        op or_insert(e: Entry, m: Msg) -> RefMut(e.key) {
            if !Entries.has(e.key) { put Entries((e.key, m)); }
        }

        /// "Sets the value of the entry, and returns a reference to the inserted value."
        /// `Entry::insert`.
        op entry_insert(e: Entry, m: Msg) -> RefMut(e.key) { put Entries((e.key, m)); }

        /// "Apply a function to the stored value if it exists."
        /// The closure overwrites the value with `m`.
        op and_modify(e: Entry, m: Msg) -> Entry(e.key) {
            if Entries.has(e.key) { put Entries((e.key, m)); }
        }

        /// `OccupiedEntry::remove` if the entry is `Occupied`. A `Vacant` one is only dropped.
        op entry_remove(e: Entry) {
            /// Guess: it has no docs, and the entry API mimics that of `HashMap`.
            Removed(m) { let k = e.key; take Entries((k, m)); }
            /// Guess: dropping a vacant entry leaves the map as it is, as in `HashMap`.
            Vacant { otherwise; }
        }

        scenario a_mutable_reference_excludes {
            insert(map, 0, m1);
            try_get_mut(map, 0) => Present(writer);
            try_get(map, 0) => Locked;
            value_mut(writer, m2) => m1;
            let reader = downgrade(writer);
            try_get_mut(map, 0) => Locked;
            value(reader) => m2;
            drop reader;
            remove(map, 0) => Removed(m2);
        }

        scenario a_vacant_entry_holds_its_key {
            try_entry(map, 0) => Vacant(slot);
            try_get(map, 0) => Locked;
            let writer = or_insert(slot, m1);
            drop writer;
            get(map, 0) => Found(m1);
        }
    }
}

#[syncpetri::scenarios(model = dash_map)]
mod drafted_map {}
