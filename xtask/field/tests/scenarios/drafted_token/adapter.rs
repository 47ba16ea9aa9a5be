syncpetri::cached! {
    format 1;
    by "claude";
    digest "c55f9b2d5ca96e32";
    adapter;
}

use tokio_util::sync;

type Token = sync::CancellationToken;
type Guard = sync::DropGuard;
type DropGuardRef<'a> = sync::DropGuardRef<'a>;

fn new() -> Token {
    sync::CancellationToken::new()
}

fn clone(original: &Token) -> Token {
    original.clone()
}

fn child_token(t: &Token) -> Token {
    t.child_token()
}

fn cancel(t: &Token) {
    t.cancel()
}

fn cancelled(t: &Token) -> impl Future<Output = ()> {
    t.cancelled()
}

fn is_cancelled(t: &Token) -> bool {
    t.is_cancelled()
}

fn drop_guard(t: Token) -> Guard {
    t.drop_guard()
}

fn disarm(g: Guard) -> Token {
    g.disarm()
}

fn token_eq(a: &Token, b: &Token) -> bool {
    a.eq(b)
}

fn cancelled_owned(t: Token) -> impl Future<Output = ()> {
    t.cancelled_owned()
}

fn guard_token(g: &Guard) -> Token {
    g.token().clone()
}

fn drop_guard_ref<'a>(t: &'a Token) -> DropGuardRef<'a> {
    t.drop_guard_ref()
}

fn ref_token(g: &DropGuardRef<'_>) -> Token {
    g.token().clone()
}

fn ref_disarm(g: DropGuardRef<'_>) -> Token {
    g.disarm().clone()
}

fn run_until_cancelled(t: &Token, other: &Token) -> impl Future<Output = RunUntilCancelled> {
    t.run_until_cancelled(other.cancelled())
        .outcome(|result| match result {
            Some(()) => RunUntilCancelled::Completed,
            None => RunUntilCancelled::Cancelled,
        })
}

fn run_until_cancelled_owned(
    t: Token,
    other: &Token,
) -> impl Future<Output = RunUntilCancelledOwned> {
    t.run_until_cancelled_owned(other.cancelled())
        .outcome(|result| match result {
            Some(()) => RunUntilCancelledOwned::Completed,
            None => RunUntilCancelledOwned::Cancelled,
        })
}
