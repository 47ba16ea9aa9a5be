//! A mistake that shows only with the arguments that the attribute gives.

syncpetri::petri_net! {
    net counter<const LIMIT: u32> {
        handle Counter = 1;
        place Count;

        op add(&Counter) { Added { when Count < LIMIT; put Count; } }
    }
}

#[syncpetri::scenarios(model = counter<{1, 2}>)]
mod suite {}

fn main() {}
