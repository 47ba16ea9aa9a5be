//! The same calls on the seeded channel, with switches inside them: on `preempt`, or built on loom.

use seeded_channel::{Receiver, Sender};

bench::suite!(seeded_channel, seeded_channel);

fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    seeded_channel::channel(capacity, Default::default())
}

#[test]
#[cfg(feature = "on-loom")]
fn plain_loom() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    bench::measure(|| {
        let executions = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&executions);
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = Some(2);
        builder.check(move || {
            count.fetch_add(1, Relaxed);
            let tasks = bench::tasks!(channel(2));
            for (mut task, calls) in tasks.into_iter().zip(bench::CALLS) {
                loom::thread::spawn(move || (0..calls).for_each(&mut task));
            }
        });
        executions.load(Relaxed)
    });
}
