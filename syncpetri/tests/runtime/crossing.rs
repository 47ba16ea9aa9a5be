//! Blocking calls on real threads, with a handle that must stay on its thread.

use crate::child;

syncpetri::petri_net! {
    net careless {
        handle Mutex = 1;
        handle Guard borrows Mutex;
        place Free = 1;

        reserve try_lock(&Mutex) -> Guard { from Free else Busy; }
        blocking op lock = try_lock waits Busy;

        scenario both_get_their_turn {
            par {
                { let a = lock(mutex); drop a; }
                { let b = lock(mutex); drop b; }
            }
        }
        scenario another_task_unlocks {
            try_lock(mutex) => Reserved(a);
            par {
                { try_lock(mutex) => Reserved(b) | Busy; drop b?; }
                { drop a; }
            }
        }
    }
    net careful extends careless {
        handle Guard borrows Mutex, !Send;
    }
}

macro_rules! mutex_suite {
    ($name:ident for $net:ident) => {
        #[syncpetri::scenarios(model = $net, budget = 400)]
        mod $name {
            type Mutex = std::sync::Mutex<()>;
            type Guard<'a> = std::sync::MutexGuard<'a, ()>;

            fn new() -> Mutex {
                Mutex::new(())
            }
            fn try_lock(mutex: &Mutex) -> TryLock<Guard<'_>> {
                mutex.try_lock().map_or(TryLock::Busy, TryLock::Reserved)
            }
            fn lock(mutex: &Mutex) -> Guard<'_> {
                mutex.lock().unwrap()
            }
        }
    };
}

mutex_suite!(unmarked_guard for careless);
mutex_suite!(pinned_guard for careful);

#[test]
fn a_handle_that_is_not_send_is_refused_on_another_thread() {
    let test = child::tests("unmarked_guard::another_task_unlocks");
    let refused = test.env("SYNCPETRI_ENGINE", "threads").fails();
    refused
        .says("`handle Guard …, !Send`")
        .never_says("SemanticFailure");
}

#[test]
fn exploration_learns_what_the_net_does_not_mark() {
    child::tests("unmarked_guard::explore_")
        .passes()
        .says("unmarked_guard left out: races that move a `Guard`, which is not `Send`");
}
