//! papaya's map, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::map<{2, 4}>)]
mod papaya_map {
    type Map = papaya::HashMap<usize, Msg>;

    fn new(_: usize) -> Map {
        Map::new()
    }
    fn insert(map: &Map, k: usize, m: Msg) -> Insert {
        map.pin()
            .insert(k, m)
            .cloned()
            .map_or(Insert::Inserted, Insert::Replaced)
    }
    fn try_insert(map: &Map, k: usize, m: Msg) -> TryInsert {
        map.pin().try_insert(k, m).map_or_else(
            |it| TryInsert::Occupied(it.not_inserted),
            |_| TryInsert::Inserted,
        )
    }
    fn get_or_insert(map: &Map, k: usize, m: Msg) -> Msg {
        map.pin().get_or_insert(k, m).clone()
    }
    fn get(map: &Map, k: usize) -> Get {
        map.pin().get(&k).cloned().map_or(Get::Absent, Get::Found)
    }
    fn contains_key(map: &Map, k: usize) -> bool {
        map.pin().contains_key(&k)
    }
    fn remove(map: &Map, k: usize) -> Remove {
        map.pin()
            .remove(&k)
            .cloned()
            .map_or(Remove::Absent, Remove::Removed)
    }
    fn clear(map: &Map) {
        map.pin().clear()
    }
    fn len(map: &Map) -> usize {
        map.len()
    }
    fn is_empty(map: &Map) -> bool {
        map.is_empty()
    }
}
