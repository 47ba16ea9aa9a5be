//! The store alone, asked for what no correct net would ask.
//!
//! A borrower checks on every use that its lender lives, and then reads it, so that valgrind sees it too.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use syncpetri_model::{Value, VarId};

use super::future::StoredFuture;
use super::store::{Store, Vars};
use super::{Held, Kind, Plain, Probed, Produced, Step, StepFuture};
use crate::record::log::{Crash, Exit};
use crate::record::message::Messages;
use crate::record::panics::catch;

const BORROWED: &str = "a handle is used while it is borrowed";

/// It swaps its token whenever it is changed or moved, and gives it up when it is dropped.
#[derive(Default)]
struct Owner(Rc<()>);

struct Loan<'a>(&'a Owner, std::rc::Weak<()>);

/// Holds loans that it may be given after it was made.
#[derive(Default)]
struct Purse<'a>(Cell<Vec<Loan<'a>>>);

enum Purses {}

impl Kind for Purses {
    type Of<'a> = Purse<'a>;
}

impl Owner {
    fn lend(&self) -> Purse<'_> {
        Purse(Cell::new(vec![Loan(self, Rc::downgrade(&self.0))]))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        assert!(self.1.strong_count() > 0, "its lender has changed or gone");
        assert_eq!(Rc::as_ptr(&self.0.0), self.1.as_ptr());
    }
}

impl<'a> Purse<'a> {
    fn absorb(&self, other: Purse<'a>) {
        let mut loans = self.0.take();
        loans.extend(other.0.take());
        self.0.set(loans);
    }
}

fn nothing<'keep>() -> Produced<'keep> {
    Produced::constructed()
}

fn owner<'keep>() -> Produced<'keep> {
    nothing().with(Held::plain(Probed::new("Owner", Owner::default())))
}

fn purse(purse: Purse<'_>) -> Produced<'_> {
    nothing().with(Held::borrowing::<Purses>(Probed::new("Purse", purse)))
}

type Owners = Plain<Owner>;

const NEW_OWNER: Step = Step::Sync(|_| owner());
const NEW_PURSE: Step = Step::Sync(|_| purse(Purse::default()));
const LEND: Step = Step::Sync(|args| purse(args.lent::<Owners>(0).lend()));
const LEND_ONLY: Step = Step::Sync(|args| purse(args.lent_exclusive::<Owners>(0).lend()));
const PASS_ON: Step = Step::Sync(|args| purse(args.moved::<Purses>(0)));
const CONSUME: Step = Step::Sync(|args| {
    drop(args.moved::<Owners>(0));
    owner()
});
const CHANGE: Step = Step::Sync(|args| {
    *args.exclusive::<Owners>(0) = Owner::default();
    nothing()
});
const CHANGE_WHILE_READING: Step = Step::Sync(|args| {
    let _reading = args.shared::<Owners>(0).lend();
    *args.exclusive::<Owners>(1) = Owner::default();
    nothing()
});
/// Leaves a loan in an argument, where the results do not show it.
const STASH: Step = Step::Sync(|args| {
    args.shared::<Purses>(0)
        .absorb(args.lent::<Owners>(1).lend());
    nothing()
});
const POUR: Step = Step::Sync(|args| {
    args.exclusive::<Purses>(0).absorb(args.moved::<Purses>(1));
    nothing()
});
/// Makes a purse that borrows what another purse does, through a loan of that purse.
const REBORROW: Step = Step::Sync(|args| purse(Purse(args.lent::<Purses>(0).0.take().into())));
const WAIT: Step = Step::Async(|args| {
    let reading = args.shared::<Owners>(0).lend();
    let future = poll_fn(move |_| {
        let _still = &reading;
        Poll::Pending
    });
    StepFuture::new(Probed::new("wait", future), |()| nothing())
});
const LEND_LATER: Step = Step::Async(|args| {
    let owner = args.lent::<Owners>(0);
    StepFuture::new(Probed::new("lend_later", async { owner.lend() }), purse)
});

/// A store whose variables are numbered in the order that calls are made.
struct Bench {
    store: Store,
    messages: Messages,
    calls: Cell<usize>,
}

impl Bench {
    fn new() -> Self {
        Self {
            store: Store::default(),
            messages: Messages::new(),
            calls: Cell::new(0),
        }
    }

    fn call(&self, step: Step, args: &[VarId]) -> Result<VarId, String> {
        let (var, bind) = self.next_var();
        refusal(|| self.store.call(step, &handles(args), &self.messages, bind)).map(|_| var)
    }

    fn create(&self, step: Step, args: &[VarId]) -> Result<StoredFuture<'_>, String> {
        refusal(|| self.store.create(step, &handles(args), &self.messages))
    }

    /// Polls a future once and drops it.
    fn finish(&self, mut future: StoredFuture<'_>) -> VarId {
        let (var, bind) = self.next_var();
        let _ = future.poll(&mut Context::from_waker(Waker::noop()), bind);
        var
    }

    fn drop(&self, var: VarId) -> Result<(), String> {
        refusal(|| self.store.drop_handle(var))
    }

    fn next_var(&self) -> (VarId, impl FnOnce(&Exit) -> Vars) {
        let var = VarId::new(self.calls.replace(self.calls.get() + 1));
        (var, move |_: &Exit| Vars::from_iter([var]))
    }

    #[track_caller]
    fn assert_lent(&self, owner: VarId) {
        assert_eq!(self.drop(owner).unwrap_err(), BORROWED);
        for step in [CONSUME, CHANGE, LEND_ONLY] {
            assert_eq!(self.call(step, &[owner]).unwrap_err(), BORROWED);
        }
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.store.clear();
    }
}

fn handles(vars: &[VarId]) -> Vec<Value> {
    vars.iter().copied().map(Value::Handle).collect()
}

fn refusal<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch(code).map_err(|crash| match crash {
        Crash::Refused(why) => why,
        Crash::Confined(why) => why.to_string(),
        other => panic!("{other:?}"),
    })
}

#[test]
fn a_lender_stays_put_until_its_last_borrower_has_gone() -> Result<(), String> {
    let bench = Bench::new();
    let owner = bench.call(NEW_OWNER, &[])?;
    let first = bench.call(LEND, &[owner])?;
    let second = bench.call(LEND, &[owner])?;
    bench.drop(first)?;
    let second = bench.call(PASS_ON, &[second])?;
    let third = bench.call(REBORROW, &[second])?;
    assert_eq!(bench.drop(second).unwrap_err(), BORROWED);
    bench.drop(third)?;
    bench.assert_lent(owner);
    bench.drop(second)?;
    bench.drop(owner)
}

#[test]
fn an_exclusive_loan_keeps_out_readers() -> Result<(), String> {
    let bench = Bench::new();
    let owner = bench.call(NEW_OWNER, &[])?;
    assert_eq!(
        bench
            .call(CHANGE_WHILE_READING, &[owner, owner])
            .unwrap_err(),
        BORROWED
    );
    let only = bench.call(LEND_ONLY, &[owner])?;
    assert_eq!(bench.call(LEND, &[owner]).unwrap_err(), BORROWED);
    bench.drop(only)?;
    bench.call(LEND, &[owner]).map(drop)
}

#[test]
fn a_pending_future_keeps_its_loan_and_hands_it_to_its_result() -> Result<(), String> {
    let bench = Bench::new();
    let owner = bench.call(NEW_OWNER, &[])?;
    let waiting = bench.create(WAIT, &[owner])?;
    bench.assert_lent(owner);
    drop(waiting);
    bench.call(CHANGE, &[owner])?;
    let result = bench.finish(bench.create(LEND_LATER, &[owner])?);
    bench.assert_lent(owner);
    bench.drop(result)?;
    bench.drop(owner)
}

#[test]
fn a_loan_left_in_an_older_handle_is_kept_and_cleared_first() -> Result<(), String> {
    let bench = Bench::new();
    let purse = bench.call(NEW_PURSE, &[])?;
    let owner = bench.call(NEW_OWNER, &[])?;
    bench.call(STASH, &[purse, owner])?;
    bench.assert_lent(owner);
    bench.store.clear();
    assert!(!bench.store.holds(purse) && !bench.store.holds(owner));
    Ok(())
}

#[test]
fn a_handle_of_another_type_or_one_that_has_gone_is_refused() -> Result<(), String> {
    let bench = Bench::new();
    let purse = bench.call(NEW_PURSE, &[])?;
    assert_eq!(
        bench.call(LEND, &[purse]).unwrap_err(),
        "a step takes a handle of another type"
    );
    assert!(bench.store.holds(purse));
    bench.drop(purse)?;
    assert_eq!(
        bench.drop(purse).unwrap_err(),
        "a handle is used after it has gone"
    );
    Ok(())
}

#[test]
fn no_sequence_of_requests_leaves_a_loan_dangling() {
    let steps = [
        NEW_OWNER,
        NEW_PURSE,
        LEND,
        LEND_ONLY,
        PASS_ON,
        CONSUME,
        CHANGE,
        CHANGE_WHILE_READING,
        STASH,
        POUR,
        REBORROW,
        WAIT,
        LEND_LATER,
    ];
    let mut granted = 0;
    let mut refused = 0;
    for mut rng in (0..300).map(Rng::with_seed) {
        let bench = Bench::new();
        let mut futures = Vec::new();
        for _ in 0..80 {
            let vars = (0..bench.calls.get()).map(VarId::new);
            let live: Vec<_> = vars.filter(|var| bench.store.holds(*var)).collect();
            let args = [(); 2].map(|()| *rng.choice(&live).unwrap_or(&VarId::new(0)));
            let result = match steps.get(rng.usize(..steps.len() + 5)) {
                Some(step @ Step::Async(_)) => {
                    bench.create(*step, &args).map(|new| futures.push(new))
                }
                Some(step) => bench.call(*step, &args).map(drop),
                None if futures.is_empty() || rng.bool() => bench.drop(args[0]),
                None => Ok(_ = bench.finish(futures.remove(rng.usize(..futures.len())))),
            };
            granted += usize::from(result.is_ok());
            refused += usize::from(result.is_err_and(|why| why == BORROWED));
        }
    }
    assert!(granted > 5_000 && refused > 1_000, "{granted}, {refused}");
}
