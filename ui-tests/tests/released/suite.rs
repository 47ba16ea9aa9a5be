//! The attribute's arguments, the adapter's form, `scenario!`, `accept!`, and the documented items.

use syncpetri::{BugFamily, Finding, Layer, Report, Suite, Verdict};

syncpetri::petri_net! {
    net counter<const START: usize> {
        handle Counter as counter = 1;
        place Count = START;

        op add(&Counter) { put Count; }
        op clear(&Counter) { Count = 0; }
        async op read(&Counter) { Value(Count) {} Never { when Count > 100; } }
    }
}

#[syncpetri::scenarios(model = counter<{0, 1}>, budget = 80, cache = "tests/released/no-cache")]
mod atomic {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    type Counter = AtomicUsize;

    fn new(start: usize) -> Counter {
        AtomicUsize::new(start)
    }
    fn add(counter: &Counter) {
        counter.fetch_add(1, SeqCst);
    }
    fn clear(_: &Counter) {}
    fn read(counter: &Counter) -> impl Future<Output = Read> {
        async { counter.load(SeqCst) }.outcome(Read::Value)
    }

    syncpetri::scenario! {
        scenario both_count for counter<0> {
            par {
                { add(counter); }
                { add(counter); }
            }
            read(counter).await => Value(2);
        }
    }
    syncpetri::accept! {
        "`clear` does nothing";
        scenario stays for counter<1> {
            clear(counter);
            read(counter).await;
        }
    }
}

#[test]
fn a_report_tells_what_ran() {
    let suite: &Suite = &atomic::SUITE;
    let report: Report = suite.run("both_count");
    assert!(report.is_complete() && report.finding().is_none());
    assert_eq!((report.events(), report.fidelity()), (3, 1.0));
    assert!(report.executions() >= 2 && report.saw_order(2, 1));
    assert!(report.markers_per_execution().contains(&6));
}

#[test]
fn a_finding_tells_its_kind() {
    let report = atomic::SUITE.run("stays");
    let finding: &Finding = report.finding().unwrap();
    assert_eq!(finding.verdict(), Verdict::SemanticFailure);
    assert_eq!(finding.layer(), Some(Layer::Outcome));
    assert_eq!(finding.family(), Some(BugFamily::State));
}

syncpetri::petri_net! {
    net sink {
        color Msg: fresh;
        handle Sink = 1;
        async op swallow(&Sink, _m: Msg) { Done {} }
    }
}

#[syncpetri::scenarios(model = sink, budget = 8, frees_wakers = [Sink], unwind_safe = [Sink])]
mod promising {
    pub struct Sink;

    fn new() -> Sink {
        Sink
    }
    fn swallow(_: &Sink, _: Msg) -> impl Future<Output = ()> {
        std::future::ready(())
    }
}
