syncpetri::petri_net! {
    net rules {
        handle Lock = 1;
        place Free = 1;

        op idle(&Lock) { step { when Free > 0; } Done {} }
        op sync(&Lock) { cancel { put Free; } Done {} }
        op late(&Lock) { Got { take Free; } Busy { when Free == 0; otherwise; } }
        op weak(&Lock) { stale Got { take Free; } }
        op try_lock(&Lock) { Got { take Free; } Busy { otherwise; } }
        async op lock = try_lock waits Got;
        async op endless(&Lock) { step { put Free; } }
        async op wait(&Lock) {
            Early { goto Queue(0); }
            state Queue(got: u32) { Done {} }
        }
        op wake(&Lock) { for w in first Queue { put Free; } }
        op reset(&Lock) { for w in Queue { w.goto New; put Free * w.got; } }
        op newest(&Lock) { Got { take last Free; } Busy { otherwise; } }
    }
}

fn main() {}
