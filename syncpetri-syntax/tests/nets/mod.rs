//! Sample nets. `ui-tests` passes the same files through the real macro.

const FILES: [&str; 4] = [
    include_str!("semaphore.rs"),
    include_str!("broadcast.rs"),
    include_str!("notify.rs"),
    include_str!("everything.rs"),
];

/// The input of each file's `petri_net!`.
pub fn samples() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().flat_map(inputs)
}

/// The input of each `petri_net!` in `text` that starts and ends at the left margin.
pub fn inputs(text: &str) -> impl Iterator<Item = &str> {
    let rests = text.split("syncpetri::petri_net! {").skip(1);
    rests.map(|rest| rest.split_once("\n}").unwrap().0)
}
