//! diatomic-waker's sink and source, whose waiter takes tokens.

#[syncpetri::scenarios]
mod waker {
    use std::sync::Arc;

    use crate::support::Tokens;

    struct Sink(diatomic_waker::WakeSink, Arc<Tokens>);
    struct Source(diatomic_waker::WakeSource, Arc<Tokens>);

    fn new() -> (Sink, Source) {
        let sink = Sink(diatomic_waker::WakeSink::new(), Arc::default());
        let source = Source(sink.0.source(), sink.1.clone());
        (sink, source)
    }
    fn notify(source: &Source) {
        source.1.add(1);
        source.0.notify()
    }
    fn notify_for_nothing(source: &Source) {
        source.0.notify()
    }
    fn unregister(sink: &mut Sink) {
        sink.0.unregister()
    }
    async fn wait_until(sink: &mut Sink) {
        sink.0.wait_until(|| sink.1.take()).await
    }
}
