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

/// 100 threads count under a lock. One faulty thread takes another lock.
pub fn wrong_lock(is_faulty: bool) {
    let state = ([(); 2].map(Mutex::new), AtomicUsize::new(0), is_faulty);
    let state = on_threads(100, state, |(locks, count, is_faulty), number| {
        let _held = locks[usize::from(*is_faulty && number == 70)]
            .lock()
            .unwrap();
        count.store(count.load(SeqCst) + 1, SeqCst);
    });
    assert_eq!(state.1.load(SeqCst), 100);
}

/// 30 threads leave, and the last one cleans up. The faulty ones look at the count again after they have lowered it.
pub fn last_one_out(is_faulty: bool) {
    let words = [30, 0].map(AtomicUsize::new);
    let state = on_threads(
        30,
        (words, is_faulty),
        |([inside, cleanings], is_faulty), _| {
            let left = inside.fetch_sub(1, SeqCst) - 1;
            if left == 0 || *is_faulty && inside.load(SeqCst) == 0 {
                cleanings.fetch_add(1, SeqCst);
            }
        },
    );
    assert_eq!(state.0[1].load(SeqCst), 1);
}

/// Two threads go through four phases, while eight others count. The faulty observer expects not to see each phase in turn.
pub fn handshake(is_faulty: bool) {
    let words = [0; 2].map(AtomicUsize::new);
    on_threads(
        10,
        (words, is_faulty),
        |([phase, count], is_faulty), number| match number {
            3 => (1..=4).for_each(|next| phase.store(next, SeqCst)),
            7 => assert!([(); 4].map(|()| phase.load(SeqCst)) != [0, 1, 2, 3] || !is_faulty),
            _ => (0..10).for_each(|_| _ = count.fetch_add(1, SeqCst)),
        },
    );
}
