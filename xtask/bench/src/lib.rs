//! What the benchmarks share. Each is a test that prints its measurement, and `cargo test` runs none.

use std::time::Duration;

use cpu_time::ProcessTime;

/// How many calls each of the three tasks makes.
pub const CALLS: [usize; 3] = [2, 2, 3];

/// Makes its first, second or third call.
pub type Task = Box<dyn FnMut(usize) + Send>;

/// Prints the executions that `run` gives, and the seconds of CPU time that it takes once warm.
pub fn measure(run: impl Fn() -> usize) {
    measure_own_time(|| {
        let start = ProcessTime::now();
        (run(), start.elapsed())
    });
}

/// The same for a run in another process, which tells its own time.
pub fn measure_own_time(run: impl Fn() -> (usize, Duration)) {
    let (executions, _) = run();
    let mut spent = Duration::ZERO;
    let mut runs = 0;
    while spent < Duration::from_millis(200) {
        spent += run().1;
        runs += 1;
    }
    let seconds = spent.as_secs_f64() / f64::from(runs);
    println!("\nmeasured: {executions} {seconds}");
}

/// The tasks of the scenario, on the channel that `$channel` makes.
#[macro_export]
macro_rules! tasks {
    ($channel:expr) => {{
        let (tx, mut rx) = $channel;
        let mut tx2 = Some(tx.clone());
        let tasks: [$crate::Task; 3] = [
            Box::new(move |call| _ = tx.try_send(call)),
            Box::new(move |call| match call {
                0 => _ = tx2.as_ref().map(|tx2| tx2.try_send(2)),
                _ => tx2 = None,
            }),
            Box::new(move |call| match call {
                1 => rx.close(),
                _ => _ = rx.try_recv(),
            }),
        ];
        tasks
    }};
}

/// A suite with the scenario's calls, for a channel with the interface of tokio's. `channel` makes one.
#[macro_export]
macro_rules! suite {
    ($library:path, $errors:path) => {
        #[syncpetri::scenarios(model = syncpetri::nets::mpsc<2>)]
        mod suite {
            use {$errors as errors, $library as library};

            type Sender = library::Sender<Msg>;
            type Receiver = library::Receiver<Msg>;

            fn new(capacity: usize) -> (Sender, Receiver) {
                super::channel(capacity)
            }
            fn clone(tx: &Sender) -> Sender {
                tx.clone()
            }
            fn try_send(tx: &Sender, m: Msg) -> TrySend {
                match tx.try_send(m) {
                    Ok(()) => TrySend::Sent,
                    Err(errors::TrySendError::Closed(m)) => TrySend::Closed(m),
                    Err(errors::TrySendError::Full(m)) => TrySend::Full(m),
                }
            }
            fn try_recv(rx: &mut Receiver) -> TryRecv {
                match rx.try_recv() {
                    Ok(m) => TryRecv::Got(m),
                    Err(errors::TryRecvError::Empty) => TryRecv::Empty,
                    Err(errors::TryRecvError::Disconnected) => TryRecv::Disconnected,
                }
            }
            fn close(rx: &mut Receiver) {
                rx.close()
            }
        }

        /// A scenario that xtask passes in `SYNCPETRI_REPLAY`, on the engine that it names.
        #[test]
        fn ours() {
            let scenario = std::env::var("BENCH_SCENARIO").unwrap();
            $crate::measure_own_time(|| {
                let report = suite::SUITE.run(&scenario);
                assert!(report.finding().is_none(), "{report}");
                // Only the rate counts on `preempt`, where the limit on executions comes first.
                assert!(
                    report.is_complete() || report.executions() > 10_000,
                    "{report}"
                );
                (report.executions(), report.time())
            });
        }
    };
}
