//! Programs on `Condvar` and channels.

use crate::sync::{Condvar, Mutex, mpsc};
use crate::{on_threads, thread};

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

/// Three threads pass a barrier three times. The faulty one waits for a count of zero, not for the next round.
pub fn barrier(is_faulty: bool) {
    let state = (Mutex::new((0, 0)), Condvar::new(), is_faulty);
    on_threads(3, state, |(counts, opened, is_faulty), _| {
        for round in 0..3 {
            let mut held = counts.lock().unwrap();
            held.0 += 1;
            if held.0 == 3 {
                *held = (0, round + 1);
                opened.notify_all();
            }
            while if *is_faulty {
                held.0 != 0
            } else {
                held.1 == round
            } {
                held = opened.wait(held).unwrap();
            }
        }
    });
}

/// Two producers send through a stage, on each tool's own `mpsc`. The faulty consumer relies on the second never leading while they alternate.
pub fn pipeline(is_faulty: bool) {
    let (to_stage, inputs) = mpsc::channel();
    let (to_consumer, outputs) = mpsc::channel();
    let produce = |number: usize| {
        let sender = to_stage.clone();
        thread::spawn(move || (0..2).for_each(|item| sender.send((number, item)).unwrap()))
    };
    let producers = [0, 1].map(produce);
    let stage = thread::spawn(move || {
        (0..4).for_each(|_| to_consumer.send(inputs.recv().unwrap()).unwrap())
    });
    let received = [(); 4].map(|()| outputs.recv().unwrap());
    assert!(!is_faulty || received != [(1, 0), (0, 0), (1, 1), (0, 1)]);
    for thread in producers.into_iter().chain([stage]) {
        thread.join().unwrap();
    }
}

/// Three clients ask a server for two tickets each. The faulty ones take their tickets to be in a row.
pub fn tickets(is_faulty: bool) {
    let (to_server, requests) = mpsc::channel::<mpsc::Sender<u8>>();
    let ask = |()| {
        let to_server = to_server.clone();
        thread::spawn(move || {
            let (to_client, replies) = mpsc::channel();
            (0..2).for_each(|_| to_server.send(to_client.clone()).unwrap());
            let [first, second] = [(); 2].map(|()| replies.recv().unwrap());
            assert!(first < second && (second == first + 1 || !is_faulty));
        })
    };
    let clients = [(); 3].map(ask);
    for ticket in 0..6 {
        requests.recv().unwrap().send(ticket).unwrap();
    }
    for client in clients {
        client.join().unwrap();
    }
}
