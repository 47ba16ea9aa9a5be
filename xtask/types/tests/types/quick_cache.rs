//! quick_cache's concurrent cache, with its placeholders. It has room for all keys, so nothing is evicted.

type Hasher = std::hash::BuildHasherDefault<std::hash::DefaultHasher>;

#[syncpetri::scenarios]
mod cache {
    use quick_cache::sync::{
        DefaultLifecycle, EntryAction, EntryResult, GuardResult, PlaceholderGuard,
    };
    use quick_cache::{OptionsBuilder, UnitWeighter};

    use super::Hasher;

    type Cache = quick_cache::sync::Cache<bool, Msg, UnitWeighter, Hasher>;
    type Guard<'a> =
        PlaceholderGuard<'a, bool, Msg, UnitWeighter, Hasher, DefaultLifecycle<bool, Msg>>;

    fn new() -> Cache {
        let mut options = OptionsBuilder::new();
        options
            .shards(1)
            .estimated_items_capacity(8)
            .weight_capacity(8);
        Cache::with_options(
            options.build().unwrap(),
            UnitWeighter,
            Hasher::default(),
            DefaultLifecycle::default(),
        )
    }
    fn insert(cache: &Cache, key: bool, m: Msg) {
        cache.insert(key, m)
    }
    fn replace(cache: &Cache, key: bool, m: Msg) -> bool {
        cache.replace(key, m, false).is_ok()
    }
    fn get(cache: &Cache, key: bool) -> Option<Msg> {
        cache.get(&key)
    }
    fn remove(cache: &Cache, key: bool) -> Option<(bool, Msg)> {
        cache.remove(&key)
    }
    fn clear(cache: &Cache) {
        cache.clear()
    }
    fn len(cache: &Cache) -> usize {
        cache.len()
    }
    async fn get_or_guard_async(cache: &Cache, key: bool) -> Result<Msg, Guard<'_>> {
        cache.get_value_or_guard_async(&key).await
    }
    #[blocking]
    fn get_or_guard(cache: &Cache, key: bool) -> Result<Msg, Guard<'_>> {
        match cache.get_value_or_guard(&key, None) {
            GuardResult::Value(m) => Ok(m),
            GuardResult::Guard(guard) => Err(guard),
            GuardResult::Timeout => unreachable!("there is no time limit"),
        }
    }
    async fn take_for_guard(cache: &Cache, key: bool) -> (Guard<'_>, Option<Msg>) {
        match cache
            .entry_async(&key, |_, _| EntryAction::<()>::ReplaceWithGuard)
            .await
        {
            EntryResult::Replaced(guard, m) => (guard, Some(m)),
            EntryResult::Vacant(guard) => (guard, None),
            _ => unreachable!("the action is to replace"),
        }
    }
    fn fill(guard: Guard<'_>, m: Msg) -> Result<(), Msg> {
        guard.insert(m)
    }
}
