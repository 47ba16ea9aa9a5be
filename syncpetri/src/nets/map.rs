//! The map that tasks share.

crate::petri_net! {
    /// A concurrent map that starts empty, such as `dashmap::DashMap`, with the keys `0..KEYS`. A step
    /// returns a clone of a value that its method only lends. Calls on one key are atomic.
    pub net map<const KEYS: usize> {
        color Msg: fresh + Clone;
        color Key: 0..=KEYS - 1;

        handle Map = 1;
        place Entries: map<Key, Msg>;

        op insert(&Map, k: Key, m: Msg) {
            Inserted { when !Entries.has(k); put Entries((k, m)); }
            Replaced(Entries[k]) { otherwise; put Entries((k, m)); }
        }
        /// Inserts only if the key is absent.
        op try_insert(&Map, k: Key, m: Msg) {
            Inserted { when !Entries.has(k); put Entries((k, m)); }
            Occupied(m) { otherwise; }
        }
        /// Replaces only if the key is present.
        op update(&Map, k: Key, m: Msg) {
            Replaced(Entries[k]) { when Entries.has(k); put Entries((k, m)); }
            Absent { otherwise; }
        }
        op get_or_insert(&Map, k: Key, m: Msg) {
            Got(m) { when !Entries.has(k); put Entries((k, m)); }
            Got(Entries[k]) { otherwise; }
        }
        op get(&Map, k: Key) {
            Found(Entries[k]) { when Entries.has(k); }
            Absent { otherwise; }
        }
        op contains_key(&Map, k: Key) -> Entries.has(k) {}
        op remove(&Map, k: Key) {
            Removed(m) { take Entries((k, m)); }
            Absent { otherwise; }
        }
        /// It removes the keys one by one, in any order, and may remove those that come meanwhile.
        op clear(&Map) requires Entries <= 4 {
            each e in Entries { if Entries.has(e.0) { take Entries((e.0, _)); } }
            may step { take Entries(_); }
        }

        probe len(&Map) = Entries;
        probe is_empty(&Map) = Entries == 0;

        scenario a_clear_is_not_atomic for map<2> {
            insert(map, 0, m1);
            insert(map, 1, m2);
            par {
                { clear(map); }
                { get(map, 0) => Found(m1) | Absent; get(map, 1) => Found(m2) | Absent; }
            }
            len(map) => 0;
        }
    }
}
