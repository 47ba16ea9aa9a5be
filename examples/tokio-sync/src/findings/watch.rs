use std::task::Poll;

use plain_threads::Task;
use tokio::sync::watch;

#[syncpetri::scenarios(model = syncpetri::nets::watch, budget = 200)]
mod stock_watch {
    type Sender = super::watch::Sender<Msg>;
    type Receiver = super::watch::Receiver<Msg>;

    fn new(m: Msg) -> (Sender, Receiver) {
        super::watch::channel(m)
    }
    fn send_replace(tx: &Sender, m: Msg) -> Msg {
        tx.send_replace(m)
    }
    #[allow(clippy::manual_async_fn)]
    fn wait_for(rx: &mut Receiver, skip: usize) -> impl Future<Output = WaitFor> {
        async move {
            let mut calls = 0;
            let waited = rx.wait_for(|_| {
                calls += 1;
                calls > skip
            });
            match waited.await {
                Ok(value) => WaitFor::Matched(value.clone(), value.has_changed()),
                Err(_) => WaitFor::Closed(calls),
            }
        }
    }

    syncpetri::accept! {
        "`wait_for` marks a change as seen when it wakes, before it makes the `Ref`";
        scenario an_awaited_change_has_not_changed {
            let f = wait_for(rx, 1);
            poll f;
            send_replace(tx, m1);
            poll f;
        }
    }
}

#[test]
#[ignore = "it fails, and shows the fault without SyncPetri"]
fn an_awaited_change_has_not_changed_in_plain_code() {
    let (tx, mut rx) = watch::channel(0);
    let mut task = Task::waiting(async move {
        let value = rx.wait_for(|value| *value == 1).await;
        value.unwrap().has_changed()
    });
    tx.send(1).unwrap();
    task.poll();
    assert_eq!(task.output, Poll::Ready(true));
}
