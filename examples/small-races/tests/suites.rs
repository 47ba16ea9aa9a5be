//! The faulty suites pass under `cargo test`, which switches only between calls. To see them fail, run
//! `cargo syncpetri test --engine preempt -p small-races`.

syncpetri::petri_net! {
    net counter {
        handle Counter = 1;
        place Count;
        op increment(&Counter) -> Count { put Count; }
    }
    net bank {
        handle Bank = 1;
        op pay_left(&Bank) {}
        op pay_right(&Bank) {}
    }
    net doorway {
        handle Doorway = 1;
        op pass(&Doorway, side: 0..=1) {}
    }
    net latch {
        handle Latch = 1;
        place Open;
        op open(&Latch) { Open = 1; }
        blocking op wait(&Latch) { when Open > 0; }
        op wait_a_while(&Latch) -> Open > 0 {}
    }
}

macro_rules! suites {
    ($faulty:literal, $counter:ident $bank:ident $doorway:ident $latch:ident) => {
        #[syncpetri::scenarios(model = counter, budget = 200)]
        mod $counter {
            type Counter = small_races::Counter<$faulty>;
            fn new() -> Counter {
                Counter::default()
            }
            fn increment(counter: &Counter) -> usize {
                counter.increment()
            }
        }

        #[syncpetri::scenarios(model = bank, budget = 200)]
        mod $bank {
            type Bank = small_races::Bank<$faulty>;
            fn new() -> Bank {
                Bank::default()
            }
            fn pay_left(bank: &Bank) {
                bank.pay_left()
            }
            fn pay_right(bank: &Bank) {
                bank.pay_right()
            }
        }

        #[syncpetri::scenarios(model = doorway, budget = 200)]
        mod $doorway {
            type Doorway = small_races::Doorway<$faulty>;
            fn new() -> Doorway {
                Doorway::default()
            }
            fn pass(doorway: &Doorway, side: usize) {
                doorway.pass(side)
            }
        }

        #[syncpetri::scenarios(model = latch, budget = 400)]
        mod $latch {
            type Latch = small_races::Latch<$faulty>;
            fn new() -> Latch {
                Latch::default()
            }
            fn open(latch: &Latch) {
                latch.open()
            }
            fn wait(latch: &Latch) {
                latch.wait()
            }
            fn wait_a_while(latch: &Latch) -> bool {
                latch.wait_a_while()
            }
        }
    };
}

suites!(true, faulty_counter faulty_bank faulty_doorway faulty_latch);
suites!(false, sound_counter sound_bank sound_doorway sound_latch);
