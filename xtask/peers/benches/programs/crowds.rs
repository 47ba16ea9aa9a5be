//! Programs with 10 to 100 threads.

use crate::on_threads;
use crate::sync::Mutex;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::SeqCst;

/// 49 writers each fill two fields, under a lock for each. The faulty reader takes the first to mean that the second is there.
pub fn two_stages(is_faulty: bool) {
    let fields = [false; 2].map(Mutex::new);
    on_threads(
        50,
        (fields, is_faulty),
        |([first, second], is_faulty), number| {
            if number < 49 {
                *first.lock().unwrap() = true;
                *second.lock().unwrap() = true;
            } else if *first.lock().unwrap() {
                assert!(*second.lock().unwrap() || !is_faulty);
            }
        },
    );
}

/// 19 writers each set two atomics. The faulty reader expects to see both or neither.
pub fn reorder(is_faulty: bool) {
    let words = [0; 2].map(AtomicUsize::new);
    on_threads(
        20,
        (words, is_faulty),
        |([first, second], is_faulty), number| {
            if number < 19 {
                first.store(1, SeqCst);
                second.store(1, SeqCst);
            } else {
                assert!(first.load(SeqCst) <= second.load(SeqCst) || !is_faulty);
            }
        },
    );
}
