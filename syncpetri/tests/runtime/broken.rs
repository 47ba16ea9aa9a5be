//! A library in which every call spins, each in a way of its own.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::child;

const BROKEN: &str = "EVERY_CALL_SPINS";

macro_rules! suite {
    ($($call:ident)*) => {
        syncpetri::petri_net! {
            net many_calls {
                handle Flag = 1;
                $(op $call(&Flag) {})*
            }
        }

        #[syncpetri::scenarios(model = many_calls, budget = 800, engines = [steps])]
        mod spinning {
            use super::*;

            type Flag = AtomicBool;

            fn new() -> Flag {
                Flag::new(std::env::var_os(BROKEN).is_some())
            }
            $(fn $call(flag: &Flag) {
                while flag.load(SeqCst) {
                    std::hint::spin_loop();
                }
            })*
        }
    };
}

suite!(a b c d e f g h i j k l m n o p q r s t u v w x);

#[test]
fn a_part_stops_with_what_it_has_found_once_failures_have_cost_too_much() {
    let output = child::tests("spinning::explore_1").env(BROKEN, "1").fails();
    output
        .says("never returns: it spins")
        .says("exploration stopped before the end of its budget");
    let witnesses = output.witnesses();
    assert!((2..12).contains(&witnesses.len()), "{witnesses:?}");
    assert_eq!(witnesses[0].len(), 1);
}
