//! The store on real threads: it allows what `Send` and `Sync` allow, and nothing else.

use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::MutexGuard;
use std::task::{Context, Poll, Waker};

use syncpetri_model::{Value, VarId};

use super::future::StoredFuture;
use super::store::{Store, Vars};
use super::{Args, Held, Plain, Probed, Produced, Step, StepFuture, Unproven};
use crate::Message;
use crate::record::log::{Crash, Exit};
use crate::record::message::Messages;
use crate::record::panics::catch;

/// A handle that is `Send` and `Sync` as far as `T` is. Its message counts its drops.
struct Handle<T>(#[expect(dead_code)] Message, PhantomData<T>);

type Free = Handle<()>;
type OnlySend = Handle<Cell<()>>;
type OnlySync = Handle<MutexGuard<'static, ()>>;
type Neither = Handle<Rc<()>>;

const VAR: VarId = VarId::from_raw(0);

struct Bench {
    store: Store,
    messages: Messages,
}

/// A bench whose one variable holds a handle of this type, made on this thread.
macro_rules! bench {
    ($handle:ty) => {{
        let bench = Bench {
            store: Store::default(),
            messages: Messages::new(),
        };
        let make = Step::Sync(|args| {
            let handle: $handle = Handle(args.value(0), PhantomData);
            let probed = Probed::new("H", handle).note_send().note_sync();
            Produced::constructed().with(Held::plain(probed))
        });
        let bind = |_: &Exit| Vars::from_slice(&[VAR]);
        bench
            .store
            .call(make, &[Value::Fresh(1)], &bench.messages, bind);
        bench
    }};
}

/// A step whose future keeps a shared reference to a handle of this type.
macro_rules! borrowing_future {
    ($handle:ty) => {
        Step::Async(|args| {
            let future = std::future::ready(args.shared::<Plain<$handle>>(0));
            let probed = Probed::new("wait", future).note_send();
            StepFuture::new(probed, |_| Produced::constructed())
        })
    };
}

fn share<'keep, H: 'static>(args: &Args<'_, 'keep, '_>) -> Produced<'keep> {
    args.shared::<Plain<H>>(0);
    Produced::constructed()
}

fn change<'keep, H: 'static>(args: &Args<'_, 'keep, '_>) -> Produced<'keep> {
    args.exclusive::<Plain<H>>(0);
    Produced::constructed()
}

fn consume<'keep, H: 'static>(args: &Args<'_, 'keep, '_>) -> Produced<'keep> {
    drop(args.moved::<Plain<H>>(0));
    Produced::constructed()
}

impl Bench {
    fn call(&self, step: Step) {
        self.store
            .call(step, &[Value::Handle(VAR)], &self.messages, |_| Vars::new());
    }

    fn create(&self, step: Step) -> StoredFuture<'_> {
        self.store
            .create(step, &[Value::Handle(VAR)], &self.messages)
    }

    fn is_dropped(&self) -> bool {
        self.messages.first_unbalanced().is_none()
    }
}

/// Runs `code` on another thread, and gives the reason if the store refuses.
fn elsewhere(code: impl FnOnce() + Send) -> Option<String> {
    let caught = std::thread::scope(|scope| scope.spawn(|| catch(code)).join().unwrap());
    caught.err().map(|crash| match crash {
        Crash::Refused(why) => why,
        Crash::Confined(why) => why.to_string(),
        other => panic!("{other:?}"),
    })
}

/// The mark that the store asks for when another thread shares, changes and consumes the handle.
fn marks<H: 'static>(bench: &Bench) -> [Option<String>; 3] {
    [
        Step::Sync(share::<H>),
        Step::Sync(change::<H>),
        Step::Sync(consume::<H>),
    ]
    .map(|step| {
        let why = elsewhere(|| bench.call(step))?;
        Some(why.split_once("`handle H …, ").unwrap().1.replace('`', ""))
    })
}

#[test]
fn another_thread_may_do_what_the_type_allows() {
    let send = || Some("!Send".to_owned());
    let both = || Some("!Send, !Sync".to_owned());
    assert_eq!(marks::<Free>(&bench!(Free)), [None, None, None]);
    assert_eq!(marks::<OnlySend>(&bench!(OnlySend)), [None, None, None]);
    assert_eq!(marks::<OnlySync>(&bench!(OnlySync)), [None, send(), send()]);
    assert_eq!(marks::<Neither>(&bench!(Neither)), [both(), send(), send()]);
}

#[test]
fn what_is_not_sync_is_lent_to_one_thread_at_a_time() {
    let bench = bench!(OnlySend);
    let share = || bench.call(Step::Sync(share::<OnlySend>));
    let loan = bench.create(borrowing_future!(OnlySend));
    share();
    assert!(elsewhere(share).unwrap().contains("!Sync"));
    drop(loan);
    assert_eq!(elsewhere(share), None);
}

#[test]
fn what_is_not_sync_is_lent_to_one_task_of_a_race() {
    let bench = bench!(OnlySend);
    let share = || bench.call(Step::Sync(share::<OnlySend>));
    share();
    bench.store.during_race(|| {
        assert_eq!(elsewhere(|| (0..2).for_each(|_| share())), None);
        assert!(elsewhere(share).unwrap().contains("!Sync"));
    });
    share();
}

#[test]
fn only_its_own_thread_drops_what_is_not_send() {
    let bench = bench!(Neither);
    assert!(
        elsewhere(|| bench.store.drop_handle(VAR))
            .unwrap()
            .contains("!Send")
    );
    assert!(elsewhere(|| bench.store.clear()).unwrap().contains("!Send"));
    assert_eq!(elsewhere(|| bench.store.clear_confined()), None);
    assert!(!bench.is_dropped());
    bench.store.clear_confined();
    assert!(bench.is_dropped());

    let bench = bench!(Free);
    bench.store.clear_confined();
    assert!(!bench.is_dropped());
    assert_eq!(elsewhere(|| bench.store.clear()), None);
    assert!(bench.is_dropped());
}

#[test]
fn a_future_changes_thread_only_if_it_is_send() {
    let poll = |future: &mut StoredFuture<'_>| {
        let polled = future.poll(&mut Context::from_waker(Waker::noop()), |_| Vars::new());
        assert!(matches!(polled, Poll::Ready(Exit::Done)));
    };
    let bench = bench!(Free);
    let mut future = bench.create(borrowing_future!(Free));
    assert_eq!(elsewhere(move || poll(&mut future)), None);
    bench.store.clear();
    assert!(bench.is_dropped());

    let bench = bench!(OnlySend);
    let mut future = bench.create(borrowing_future!(OnlySend));
    assert!(elsewhere(|| poll(&mut future)).unwrap().contains("`wait`"));
    assert!(elsewhere(|| drop(future)).unwrap().contains("`wait`"));
    bench.store.clear();
    assert!(!bench.is_dropped(), "the leaked future still borrows it");
}

#[test]
fn the_table_is_free_while_a_step_runs() {
    static BOTH_INSIDE: std::sync::Barrier = std::sync::Barrier::new(2);
    let bench = bench!(Free);
    let meet = || {
        bench.call(Step::Sync(|args| {
            args.shared::<Plain<Free>>(0);
            BOTH_INSIDE.wait();
            Produced::constructed()
        }));
    };
    std::thread::scope(|scope| {
        scope.spawn(meet);
        meet();
    });
    bench.store.clear();
    assert!(bench.is_dropped());
}
