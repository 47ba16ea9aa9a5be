//! leaky-bucket's rate limiter. It is not fair, and gets no new token while a test runs.

use std::time::Duration;

use leaky_bucket::RateLimiter;

fn limiter(tokens: usize) -> RateLimiter {
    RateLimiter::builder()
        .fair(false)
        .max(tokens)
        .initial(tokens)
        .interval(Duration::from_secs(1_000_000))
        .build()
}

#[syncpetri::scenarios]
mod unfair {
    type Limiter = leaky_bucket::RateLimiter;

    fn new() -> Limiter {
        super::limiter(2)
    }
    fn try_acquire(limiter: &Limiter, tokens: usize) -> bool {
        limiter.try_acquire(tokens)
    }

    syncpetri::accept! {
        "a call that finds too few tokens writes back the count that it has read, which may be out of date";
        scenario beside_a_refusal {
            try_acquire(limiter, 1);
            par { { try_acquire(limiter, 2); } { try_acquire(limiter, 1); } }
        }
    }
}

mod plain {
    use std::sync::Arc;

    #[test]
    #[ignore = "it fails, and shows a fault of leaky-bucket's without SyncPetri"]
    fn a_token_is_given_out_once() {
        field::repeat_race(
            || {
                let limiter = Arc::new(super::limiter(1));
                ((limiter.clone(), false), limiter)
            },
            |(limiter, has_token)| *has_token = limiter.try_acquire(1),
            |limiter| assert!(!limiter.try_acquire(2)),
            |(limiter, has_token), _| {
                assert!(!(has_token && limiter.try_acquire(1)), "one token, twice");
            },
        );
    }
}
