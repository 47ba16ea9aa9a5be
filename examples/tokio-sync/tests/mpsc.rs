//! tokio's bounded channel.

#[syncpetri::scenarios(
    model = syncpetri::nets::mpsc<{1, 2, 3}>,
    frees_wakers = [Receiver],
    unwind_safe = [Receiver]
)]
mod tokio_mpsc {}

#[test]
fn the_papers_example_sees_both_orders_of_its_race() {
    let report = tokio_mpsc::SUITE.run("permit_survives_close");
    assert!(report.finding().is_none(), "{report}");
    assert!(report.is_complete());
    assert_eq!(report.events(), 7);
    assert_eq!(report.markers_per_execution(), 14..=14);
    let (commit, close) = (4, 5);
    assert!(report.saw_order(commit, close) && report.saw_order(close, commit));
    assert_eq!(report.fidelity(), 1.0);
}
