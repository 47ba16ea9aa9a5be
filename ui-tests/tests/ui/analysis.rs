syncpetri::petri_net! {
    net leaky<const CAP: u32> {
        handle Sender as tx = 1;
        handle Permit borrows Sender;
        place Cap = CAP;

        op try_reserve(&Sender) { Reserved(Permit) { take Cap; } Full { otherwise; } }
        invariant slots: Cap + Permit == CAP;
    }
    net leaky1 = leaky<1>;
    net leaky2 = leaky<2>;

    net no_outcome {
        handle Lock = 1;
        place Free = 1;
        op try_lock(&Lock) { Locked { take Free; } }
    }

    net below_zero {
        handle Counter = 1;
        place Count = 1;
        op decrement(&Counter) { Count -= 1; }
    }

    net dead_case {
        handle Flag = 1;
        place Set;
        op set(&Flag) { Set = 1; }
        op get(&Flag) { Twice { when Set == 2; } AtMostOnce { otherwise; } }
    }

    net share<const N: u32> { place Each = 6 / N; }
    net among_none = share<0>;
}

fn main() {}
