//! Programs on `Condvar` and channels.

use crate::on_threads;
use crate::sync::{Condvar, Mutex};

/// Two producers and two consumers share one slot. The faulty one wakes one thread, which may be of the wrong kind.
pub fn bounded_buffer(is_faulty: bool) {
    let state = (Mutex::new(None), Condvar::new(), is_faulty);
    on_threads(4, state, |(slot, changed, is_faulty), number| {
        let produces = number < 2;
        for item in 0..2 {
            let mut held = slot.lock().unwrap();
            while held.is_some() == produces {
                held = changed.wait(held).unwrap();
            }
            *held = produces.then_some(item);
            if *is_faulty {
                changed.notify_one();
            } else {
                changed.notify_all();
            }
        }
    });
}
