//! async-event's eventcount, whose waiters take tokens.

#[syncpetri::scenarios]
mod event {
    use crate::support::{Tokens, after_a_yield};

    #[derive(Default)]
    struct Event {
        event: async_event::Event,
        tokens: Tokens,
    }

    fn new() -> Event {
        Event::default()
    }
    fn notify_one(event: &Event) {
        event.tokens.add(1);
        event.event.notify_one()
    }
    fn notify(event: &Event, count: usize) {
        event.tokens.add(count);
        event.event.notify(count)
    }
    fn notify_all(event: &Event) {
        event.tokens.add(2);
        event.event.notify_all()
    }
    async fn wait_until(event: &Event) {
        event.event.wait_until(|| event.tokens.take()).await
    }
    async fn wait_until_or_timeout(event: &Event) -> Option<()> {
        event
            .event
            .wait_until_or_timeout(|| event.tokens.take(), after_a_yield(()))
            .await
    }
}
