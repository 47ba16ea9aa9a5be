//! The mailbox's net, and its suites. They share one adapter, through a macro.

use crate::child::is_chosen;
use crate::mailbox::{FAULTS, Fault};

syncpetri::petri_net! {
    pub net post<const CAP: usize> {
        color Msg: fresh;

        handle Mailbox as mb = 1;
        handle Slot borrows Mailbox;
        place Open = 1;
        place Free = CAP;
        place Letters: fifo<Msg>;

        reserve try_reserve(&Mailbox) -> Slot { while Open else Closed; from Free else Full; }
        consume fill(Slot, m: Msg) { into Letters; }
        op close(&Mailbox) { Open = 0; }
        op try_read(&Mailbox) {
            Got(m) { take Letters(m); put Free; }
            Empty { otherwise; }
        }
        async op read = try_read waits Empty;

        op ring(&Mailbox) { for call in Listening { call.goto Rung; } }
        async op listen(&Mailbox) {
            create { goto Listening; }
            state Listening {}
            state Rung { Heard {} }
        }

        probe free(&Mailbox) = Free in 0..=CAP;
        invariant room: Free + Slot + Letters == CAP;
    }
}

pub fn chosen(fault: Fault) -> bool {
    is_chosen(FAULTS, fault)
}

/// A suite whose mailbox has the faults that `$faults` picks. `try_read` has no step.
macro_rules! suite {
    (mod $name:ident($($argument:tt)*) with $faults:path; $($item:item)*) => {
        #[syncpetri::scenarios(model = crate::suites::post<{1, 2}>, $($argument)*)]
        pub mod $name {
            use crate::mailbox::{Mailbox, Refusal, Slot};

            fn new(capacity: usize) -> Mailbox {
                Mailbox::new(capacity, $faults)
            }
            fn try_reserve(mb: &Mailbox) -> TryReserve<Slot<'_>> {
                match mb.try_reserve() {
                    Ok(slot) => TryReserve::Reserved(slot),
                    Err(Refusal::Closed) => TryReserve::Closed,
                    Err(Refusal::Full) => TryReserve::Full,
                }
            }
            fn fill(slot: Slot<'_>, m: Msg) {
                slot.fill(m);
            }
            fn close(mb: &Mailbox) {
                mb.close();
            }
            fn read(mb: &Mailbox) -> impl Future<Output = Msg> {
                mb.read()
            }
            fn ring(mb: &Mailbox) {
                mb.ring();
            }
            fn listen(mb: &Mailbox) -> impl Future<Output = ()> {
                mb.listen()
            }
            fn free(mb: &Mailbox) -> usize {
                mb.free()
            }

            $($item)*
        }
    };
}

pub(crate) use suite;

suite! {
    mod plain(budget = 1600, cache = "tests/runtime/cache") with super::chosen;

    // As a report prints it.
    syncpetri::scenario! {
        scenario pasted for post<1> {
            1: let Reserved(slot) = try_reserve(mb);
            2: let f = read(mb);
            3: poll f;
            4: poll f with new_waker;
            5: fill(slot, m1);
        }
    }
}

/// Part of the adapter is written here, and part by the macro's caller.
macro_rules! with_a_bell {
    ($($step:item)*) => {
        #[syncpetri::scenarios(model = post<1>, budget = 16, engines = [steps])]
        mod written_by_two {
            use crate::mailbox::Mailbox;

            fn new(capacity: usize) -> Mailbox {
                Mailbox::new(capacity, |_| false)
            }
            fn ring(mb: &Mailbox) {
                mb.ring();
            }
            $($step)*
        }
    };
}

with_a_bell! {
    fn free(mb: &Mailbox) -> usize {
        mb.free()
    }
}
