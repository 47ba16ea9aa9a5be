//! boxcar's append-only vector.

#[syncpetri::scenarios]
mod vector {
    type Vector = boxcar::Vec<Msg>;

    fn new() -> Vector {
        Vector::new()
    }
    fn push(vector: &Vector, m: Msg) -> usize {
        vector.push(m)
    }
    fn push_with(vector: &Vector, m: Msg) -> usize {
        vector.push_with(|_| m)
    }
    fn reserve(vector: &Vector, additional: usize) {
        vector.reserve(additional * 32)
    }
    // The docs say that an element below `count` may not be there yet, and that `iter` may skip it.
    #[not_atomic]
    fn get(vector: &Vector, index: usize) -> Option<Msg> {
        vector.get(index).cloned()
    }
    #[not_atomic]
    fn count(vector: &Vector) -> usize {
        vector.count()
    }
    #[not_atomic]
    fn iter(vector: &Vector) -> Vec<(usize, Msg)> {
        vector.iter().map(|(index, m)| (index, m.clone())).collect()
    }
    fn clear(vector: &mut Vector) {
        vector.clear()
    }
    fn into_iter(vector: Vector) -> Option<Msg> {
        vector.into_iter().next()
    }
}
