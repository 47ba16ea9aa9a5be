#[syncpetri::scenarios]
mod hash_map {
    use std::hash::{BuildHasherDefault, DefaultHasher};

    type Map = scc::HashMap<u8, Msg, BuildHasherDefault<DefaultHasher>>;

    fn new() -> Map { Map::default() }
    fn insert(map: &Map, key: u8, m: Msg) -> bool { map.insert(key, m).is_ok() }
    fn upsert(map: &Map, key: u8, m: Msg) -> Option<Msg> { map.upsert(key, m) }
    fn read(map: &Map, key: u8) -> Option<Msg> { map.read(&key, |_, m| m.clone()) }
    fn remove(map: &Map, key: u8) -> Option<(u8, Msg)> { map.remove(&key) }
}
