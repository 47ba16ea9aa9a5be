//! want's signal, which hyper uses for back pressure.

#[syncpetri::scenarios]
mod signal {
    type Giver = want::Giver;
    type Taker = want::Taker;

    fn new() -> (Giver, Taker) {
        want::new()
    }
    async fn wanted(giver: &mut Giver) -> bool {
        giver.want().await.is_ok()
    }
    fn give(giver: &Giver) -> bool {
        giver.give()
    }
    fn is_wanting(giver: &Giver) -> bool {
        giver.is_wanting()
    }
    fn is_canceled(giver: &Giver) -> bool {
        giver.is_canceled()
    }
    fn want(taker: &mut Taker) {
        taker.want()
    }
    fn unwant(taker: &mut Taker) {
        taker.unwant()
    }
    // It takes the handle, since `want` asserts that it does not follow `cancel`.
    fn cancel(mut taker: Taker) {
        taker.cancel()
    }
}
