#[syncpetri::scenarios]
mod cache {
    type Cache = moka::sync::Cache<u8, u8>;
    #[derive(Debug, PartialEq)]
    enum Source { Initialised, Cached }

    fn new() -> Cache { Cache::builder().build() }
    #[blocking]
    fn get_with(cache: &Cache, key: u8) -> Source {
        let mut source = Source::Cached;
        cache.get_with(key, || { source = Source::Initialised; 1 });
        source
    }
}
