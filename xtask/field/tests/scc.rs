//! scc's map, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::map<{2, 4}>)]
mod scc_map {
    type Map = scc::HashMap<usize, Msg>;

    fn new(_: usize) -> Map {
        Map::new()
    }
    fn insert(map: &Map, k: usize, m: Msg) -> Insert {
        map.upsert_sync(k, m)
            .map_or(Insert::Inserted, Insert::Replaced)
    }
    fn try_insert(map: &Map, k: usize, m: Msg) -> TryInsert {
        map.insert_sync(k, m)
            .map_or_else(|(_, m)| TryInsert::Occupied(m), |()| TryInsert::Inserted)
    }
    fn update(map: &Map, k: usize, m: Msg) -> Update {
        map.update_sync(&k, |_, old| std::mem::replace(old, m))
            .map_or(Update::Absent, Update::Replaced)
    }
    fn get_or_insert(map: &Map, k: usize, m: Msg) -> Msg {
        map.entry_sync(k).or_insert(m).get().clone()
    }
    fn get(map: &Map, k: usize) -> Get {
        map.read_sync(&k, |_, m| m.clone())
            .map_or(Get::Absent, Get::Found)
    }
    fn contains_key(map: &Map, k: usize) -> bool {
        map.contains_sync(&k)
    }
    fn remove(map: &Map, k: usize) -> Remove {
        map.remove_sync(&k)
            .map_or(Remove::Absent, |(_, m)| Remove::Removed(m))
    }
    fn clear(map: &Map) {
        map.clear_sync()
    }
    fn len(map: &Map) -> usize {
        map.len()
    }
    fn is_empty(map: &Map) -> bool {
        map.is_empty()
    }
}
