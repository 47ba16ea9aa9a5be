//! Nets that must compile, however they are reached, and what their modules hold.

use syncpetri::__private::{Observe, Observed, ToValue};
use syncpetri_syntax::Instance;
use ui_tests::awkward;
use ui_tests::pool as renamed;

macro_rules! load {
    ($source:literal) => {
        syncpetri_syntax::load($source).unwrap()
    };
}

macro_rules! instance {
    ($($net:ident)::+) => {{
        let instance: Instance = $($net)::+::__net! { [load] };
        instance
    }};
}

syncpetri::petri_net! {
    net builds_on_an_import extends by_path {
        probe free(&Pool) = Free;
    }
    net by_path = ui_tests::pool<2>;
    net by_new_name = renamed<1>;
    net before_its_base = later::counter<3>;

    net lockable<const N: u32> extends ui_tests::pool<N> {
        flag lock / is_locked (Pool) { Locked }
        op try_acquire(&Pool) {
            Reserved(Permit) { when Locked == 0; take Free; }
            Locked { when Locked > 0; }
            Empty { otherwise; }
        }
        scenario refuses for lockable<1> {
            lock(pool);
            try_acquire(pool) => Locked;
        }
    }
}

include!("../../syncpetri-syntax/tests/nets/semaphore.rs");
include!("../../syncpetri-syntax/tests/nets/broadcast.rs");
include!("../../syncpetri-syntax/tests/nets/notify.rs");
include!("../../syncpetri-syntax/tests/nets/everything.rs");

macro_rules! counter {
    ($name:ident, $start:expr) => {
        syncpetri::petri_net! {
            pub(crate) net $name<const STEP: u32> {
                handle Counter = 1;
                probe get(&Counter) = $start * STEP;
                scenario keeps_precedence for $name<3> { get(counter) => 6; }
            }
        }
    };
}

mod later {
    counter!(counter, 1 + 1);
}

mod same_again {
    counter!(counter, 1 + 1);
}

#[test]
fn a_base_may_be_anywhere() {
    let summary = |Instance { net, args }| (net.name, args);
    assert_eq!(summary(instance!(by_path)), ("pool".into(), vec![2]));
    assert_eq!(summary(instance!(by_new_name)), ("pool".into(), vec![1]));
    assert_eq!(summary(instance!(renamed)), ("pool".into(), vec![]));
    assert_eq!(
        summary(instance!(before_its_base)),
        ("counter".into(), vec![3])
    );
    assert_eq!(instance!(later::counter), instance!(same_again::counter));
    assert!(
        instance!(builds_on_an_import)
            .net
            .op_named("free")
            .is_some()
    );
}

#[test]
fn docs_schemas_and_scenarios_cross_crates() {
    let pool = instance!(by_path).net;
    assert_eq!(pool.doc, "A pool of permits.");
    assert_eq!(pool.ops.raw[0].doc, "Takes a permit, if one is free.");
    let lockable = instance!(lockable).net;
    assert!(lockable.op_named("is_locked").is_some());
    let scenarios: Vec<_> = lockable.scenarios.iter().map(|it| &it.name).collect();
    assert_eq!(scenarios, ["runs_dry", "refuses"]);
}

#[test]
fn accessors_give_just_the_handles() {
    assert_eq!(by_path::TryAcquire::Reserved('p').reserved(), Some('p'));
    assert_eq!(lockable::TryAcquire::<char>::Locked.reserved(), None);
    assert_eq!(awkward::Default::Done('b', 1, true).done(), Some(('b', 1)));
    assert_eq!(awkward::Permit::Ref('p').ref_(), Some('p'));
}

#[test]
fn an_outcome_is_observed_without_its_handles() {
    assert_eq!(<awkward::Option<char> as Observe>::OP, "option");
    let seen = awkward::Option::Some('b', awkward::Result::Err).observe();
    assert_eq!(
        seen,
        Observed::new("Some", [awkward::Result::Err.to_value()])
    );
    assert_ne!(
        awkward::Result::Ok.to_value(),
        awkward::Result::Err.to_value()
    );
}
