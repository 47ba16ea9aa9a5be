//! dashmap's map, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::map<{2, 4}>)]
mod dashmap_map {
    use dashmap::Entry;

    type Map = dashmap::DashMap<usize, Msg>;

    // With two shards, keys meet.
    fn new(_: usize) -> Map {
        Map::with_shard_amount(2)
    }
    fn insert(map: &Map, k: usize, m: Msg) -> Insert {
        map.insert(k, m).map_or(Insert::Inserted, Insert::Replaced)
    }
    fn try_insert(map: &Map, k: usize, m: Msg) -> TryInsert {
        let Entry::Vacant(entry) = map.entry(k) else {
            return TryInsert::Occupied(m);
        };
        entry.insert(m);
        TryInsert::Inserted
    }
    fn update(map: &Map, k: usize, m: Msg) -> Update {
        map.get_mut(&k).map_or(Update::Absent, |mut old| {
            Update::Replaced(std::mem::replace(&mut old, m))
        })
    }
    fn get_or_insert(map: &Map, k: usize, m: Msg) -> Msg {
        map.entry(k).or_insert(m).clone()
    }
    fn get(map: &Map, k: usize) -> Get {
        map.get(&k).map_or(Get::Absent, |m| Get::Found(m.clone()))
    }
    fn contains_key(map: &Map, k: usize) -> bool {
        map.contains_key(&k)
    }
    fn remove(map: &Map, k: usize) -> Remove {
        map.remove(&k)
            .map_or(Remove::Absent, |(_, m)| Remove::Removed(m))
    }
    fn clear(map: &Map) {
        map.clear()
    }
    fn len(map: &Map) -> usize {
        map.len()
    }
    fn is_empty(map: &Map) -> bool {
        map.is_empty()
    }
}
