//! What the macros generate passes strict lints. `edition-2021` builds this file too.

#![deny(
    warnings,
    missing_debug_implementations,
    missing_docs,
    rust_2018_idioms
)]
#![deny(
    trivial_casts,
    trivial_numeric_casts,
    unreachable_pub,
    unused_qualifications
)]
#![deny(unused_lifetimes, unused_results, clippy::pedantic)]
#![forbid(unsafe_code)]

syncpetri::petri_net! {
    net shelf<const SIZE: u32> extends ui_tests::pool<SIZE> {
        color Msg: fresh;
        color Side: enum { Left, Right };
        place Notes: fifo<Msg>;

        op write(&mut Pool, side: Side, m: Msg) -> side { put Notes(m); }
        op read_all(&mut Pool) -> (n, notes) { let n = Notes; take Notes(notes) * n; }
        async op size(&Pool) -> SIZE {}
        op unused(&Pool) { Yes { when Marked > 0; } No { otherwise; } }
    }
}

#[syncpetri::scenarios(model = shelf<{1, 2}>, budget = 80)]
mod suite {
    use std::future::{self, Future};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicU32};

    #[derive(Default)]
    struct Pool {
        size: u32,
        out: AtomicU32,
        marked: AtomicBool,
        notes: Vec<Msg>,
    }

    struct Permit<'a>(&'a Pool);

    impl Drop for Permit<'_> {
        fn drop(&mut self) {
            _ = self.0.out.fetch_sub(1, SeqCst);
        }
    }

    fn new(size: u32) -> Pool {
        Pool {
            size,
            ..Pool::default()
        }
    }
    fn try_acquire(pool: &Pool) -> TryAcquire<Permit<'_>> {
        let take = |out| (out < pool.size).then_some(out + 1);
        match pool.out.fetch_update(SeqCst, SeqCst, take) {
            Ok(_) => TryAcquire::Reserved(Permit(pool)),
            Err(_) => TryAcquire::Empty,
        }
    }
    fn mark(pool: &Pool) {
        pool.marked.store(true, SeqCst);
    }
    fn is_marked(pool: &Pool) -> bool {
        pool.marked.load(SeqCst)
    }
    fn write(pool: &mut Pool, side: Side, m: Msg) -> Side {
        pool.notes.push(m);
        side
    }
    fn read_all(pool: &mut Pool) -> (usize, Vec<Msg>) {
        (pool.notes.len(), std::mem::take(&mut pool.notes))
    }
    fn size(pool: &Pool) -> impl Future<Output = u32> + '_ {
        future::ready(pool).outcome(|pool| pool.size)
    }
    #[cfg(target_os = "none")]
    fn unused(_: &Pool) -> Unused {
        Unused::No
    }
}
