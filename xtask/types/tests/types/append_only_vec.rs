//! append-only-vec's vector.

#[syncpetri::scenarios]
mod vector {
    type Vector = append_only_vec::AppendOnlyVec<Msg>;

    fn new() -> Vector {
        Vector::new()
    }
    fn push(vector: &Vector, m: Msg) -> usize {
        vector.push(m)
    }
    fn push_mut(vector: &mut Vector, m: Msg) -> usize {
        vector.push_mut(m)
    }
    fn len(vector: &Vector) -> usize {
        vector.len()
    }
    fn get(vector: &Vector, index: usize) -> Option<Msg> {
        (index < vector.len()).then(|| vector[index].clone())
    }
    fn last(vector: &Vector) -> Option<Msg> {
        vector.iter().next_back().cloned()
    }
    fn into_vec(vector: Vector) -> Vec<Msg> {
        vector.into_vec()
    }
}
