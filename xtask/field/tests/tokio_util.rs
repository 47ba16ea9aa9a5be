//! tokio-util's `CancellationToken`, on the stock net.

#[syncpetri::scenarios(model = syncpetri::nets::cancellation)]
mod tokio_util_token {
    type Token = tokio_util::sync::CancellationToken;
    type Guard = tokio_util::sync::DropGuard;

    fn new() -> Token {
        Token::new()
    }
    fn clone(token: &Token) -> Token {
        token.clone()
    }
    fn child_token(token: &Token) -> Token {
        token.child_token()
    }
    fn cancel(token: &Token) {
        token.cancel()
    }
    fn cancelled(token: &Token) -> impl Future<Output = ()> {
        token.cancelled()
    }
    fn is_cancelled(token: &Token) -> bool {
        token.is_cancelled()
    }
    fn drop_guard(token: Token) -> Guard {
        token.drop_guard()
    }
    fn disarm(guard: Guard) -> Token {
        guard.disarm()
    }
}
