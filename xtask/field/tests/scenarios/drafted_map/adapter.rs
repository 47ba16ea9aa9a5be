syncpetri::cached! {
    format 1;
    by "claude";
    digest "5dee9100554a1b3b";
    adapter;
}

use dashmap::try_result::TryResult;

type Map = dashmap::DashMap<usize, Msg>;
type Ref<'a> = dashmap::mapref::one::Ref<'a, usize, Msg>;
type RefMut<'a> = dashmap::mapref::one::RefMut<'a, usize, Msg>;
type Entry<'a> = dashmap::Entry<'a, usize, Msg>;

fn new() -> Map {
    dashmap::DashMap::with_shard_amount(2)
}

fn insert(map: &Map, k: usize, m: Msg) -> Insert {
    match map.insert(k, m) {
        None => Insert::Inserted,
        Some(old) => Insert::Replaced(old),
    }
}

fn get(map: &Map, k: usize) -> Get {
    match map.get(&k) {
        Some(r) => Get::Found(r.value().clone()),
        None => Get::Absent,
    }
}

fn contains_key(map: &Map, k: usize) -> bool {
    map.contains_key(&k)
}

fn remove(map: &Map, k: usize) -> Remove {
    match map.remove(&k) {
        Some((_, m)) => Remove::Removed(m),
        None => Remove::Absent,
    }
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

fn view(map: &Map, k: usize) -> View {
    match map.view(&k, |_, v| v.clone()) {
        Some(m) => View::Found(m),
        None => View::Absent,
    }
}

fn remove_if(map: &Map, k: usize, agree: bool) -> RemoveIf {
    match map.remove_if(&k, |_, _| agree) {
        Some((_, m)) => RemoveIf::Removed(m),
        None => RemoveIf::Kept,
    }
}

fn remove_if_mut(map: &Map, k: usize, agree: bool) -> RemoveIfMut {
    match map.remove_if_mut(&k, |_, _| agree) {
        Some((_, m)) => RemoveIfMut::Removed(m),
        None => RemoveIfMut::Kept,
    }
}

fn alter(map: &Map, k: usize, m: Msg) -> Alter {
    // The call returns `()`. The outcome is what it gave to the closure.
    let mut old = None;
    match map.alter(&k, |_, v| {
        old = Some(v);
        m
    }) {
        () => match old {
            Some(v) => Alter::Replaced(v),
            None => Alter::Absent,
        },
    }
}

fn alter_all(map: &Map, k: usize, m: Msg) -> AlterAll {
    // The call returns `()`. The outcome is what it gave to the closure.
    let mut fresh = Some(m);
    let mut old = None;
    match map.alter_all(|key, v| {
        if *key == k {
            match fresh.take() {
                Some(m) => {
                    old = Some(v);
                    m
                }
                None => unreachable!(),
            }
        } else {
            v
        }
    }) {
        () => match old {
            Some(v) => AlterAll::Replaced(v),
            None => AlterAll::Absent,
        },
    }
}

fn iter(map: &Map, k: usize) -> Iter {
    match map.iter().find(|r| *r.key() == k) {
        Some(r) => Iter::Found(r.value().clone()),
        None => Iter::Absent,
    }
}

fn iter_mut(map: &Map, k: usize, m: Msg) -> IterMut {
    match map.iter_mut().find(|w| *w.key() == k) {
        Some(mut w) => IterMut::Replaced(std::mem::replace(w.value_mut(), m)),
        None => IterMut::Absent,
    }
}

fn retain(map: &Map, keep: usize) {
    map.retain(|key, _| *key == keep)
}

fn shrink_to_fit(map: &Map) {
    map.shrink_to_fit()
}

fn try_get<'a>(map: &'a Map, k: usize) -> TryGet<Ref<'a>> {
    match map.try_get(&k) {
        TryResult::Present(r) => TryGet::Present(r),
        TryResult::Absent => TryGet::Absent,
        TryResult::Locked => TryGet::Locked,
    }
}

fn try_get_mut<'a>(map: &'a Map, k: usize) -> TryGetMut<RefMut<'a>> {
    match map.try_get_mut(&k) {
        TryResult::Present(w) => TryGetMut::Present(w),
        TryResult::Absent => TryGetMut::Absent,
        TryResult::Locked => TryGetMut::Locked,
    }
}

fn try_entry<'a>(map: &'a Map, k: usize) -> TryEntry<Entry<'a>> {
    match map.try_entry(k) {
        Some(e @ dashmap::Entry::Occupied(_)) => TryEntry::Occupied(e),
        Some(e @ dashmap::Entry::Vacant(_)) => TryEntry::Vacant(e),
        None => TryEntry::Locked,
    }
}

fn blocking_get<'a>(map: &'a Map, k: usize) -> BlockingGet<Ref<'a>> {
    match map.get(&k) {
        Some(r) => BlockingGet::Found(r),
        None => BlockingGet::Absent,
    }
}

fn get_mut<'a>(map: &'a Map, k: usize) -> GetMut<RefMut<'a>> {
    match map.get_mut(&k) {
        Some(w) => GetMut::Found(w),
        None => GetMut::Absent,
    }
}

fn blocking_entry<'a>(map: &'a Map, k: usize) -> BlockingEntry<Entry<'a>> {
    match map.entry(k) {
        e @ dashmap::Entry::Occupied(_) => BlockingEntry::Occupied(e),
        e @ dashmap::Entry::Vacant(_) => BlockingEntry::Vacant(e),
    }
}

fn blocking_insert(map: &Map, k: usize, m: Msg) -> BlockingInsert {
    match map.insert(k, m) {
        None => BlockingInsert::Inserted,
        Some(old) => BlockingInsert::Replaced(old),
    }
}

fn blocking_remove(map: &Map, k: usize) -> BlockingRemove {
    match map.remove(&k) {
        Some((_, m)) => BlockingRemove::Removed(m),
        None => BlockingRemove::Absent,
    }
}

fn value(r: &Ref<'_>) -> Msg {
    r.value().clone()
}

fn writer_value(w: &RefMut<'_>) -> Msg {
    w.value().clone()
}

fn value_mut(w: &mut RefMut<'_>, m: Msg) -> Msg {
    std::mem::replace(w.value_mut(), m)
}

fn downgrade<'a>(w: RefMut<'a>) -> Ref<'a> {
    w.downgrade()
}

fn or_insert<'a>(e: Entry<'a>, m: Msg) -> RefMut<'a> {
    e.or_insert(m)
}

fn entry_insert<'a>(e: Entry<'a>, m: Msg) -> RefMut<'a> {
    e.insert(m)
}

fn and_modify<'a>(e: Entry<'a>, m: Msg) -> Entry<'a> {
    e.and_modify(|v| *v = m)
}

fn entry_remove(e: Entry<'_>) -> EntryRemove {
    match e {
        dashmap::Entry::Occupied(e) => EntryRemove::Removed(e.remove()),
        dashmap::Entry::Vacant(_) => EntryRemove::Vacant,
    }
}
