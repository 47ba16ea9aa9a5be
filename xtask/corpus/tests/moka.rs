//! One key of a cache with no bound. Of the calls that find it absent, one runs its initialiser.
syncpetri::petri_net! {
    net entry {
        handle Cache = 1;
        place Present;

        blocking op get_with(&Cache) {
            Initialised { when Present == 0; Present = 1; }
            Cached { otherwise; }
        }
    }
}

#[syncpetri::scenarios(model = entry)]
mod cache {
    type Cache = moka::sync::Cache<u8, u8>;

    fn new() -> Cache {
        Cache::builder().build()
    }
    fn get_with(c: &Cache) -> GetWith {
        let mut outcome = GetWith::Cached;
        c.get_with(0, || {
            outcome = GetWith::Initialised;
            1
        });
        outcome
    }
}
