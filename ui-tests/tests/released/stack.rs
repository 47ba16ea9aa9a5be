//! Taking the newest tokens of a place.

syncpetri::petri_net! {
    pub net stack {
        color Msg: fresh;
        handle Stack = 1;
        place Buf: fifo<Msg>;

        op push(&Stack, m: Msg) { put Buf(m); }
        op pop(&Stack) { Got(m) { take last Buf(m); } Empty { otherwise; } }
        op split_off(&Stack) -> top { take last Buf(top) * min(Buf, 2); }

        scenario the_newest_go_first {
            push(stack, m1);
            push(stack, m2);
            push(stack, m3);
            push(stack, m4);
            pop(stack) => Got(m4);
            split_off(stack) => Done([m2, m3]);
        }
    }
}

#[syncpetri::scenarios(model = stack, budget = 100)]
mod behind_a_lock {
    type Stack = std::sync::Mutex<Vec<Msg>>;

    fn new() -> Stack {
        Stack::default()
    }

    fn push(stack: &Stack, m: Msg) {
        stack.lock().unwrap().push(m);
    }

    fn pop(stack: &Stack) -> Pop {
        stack.lock().unwrap().pop().map_or(Pop::Empty, Pop::Got)
    }

    fn split_off(stack: &Stack) -> Vec<Msg> {
        let mut stack = stack.lock().unwrap();
        let kept = stack.len().saturating_sub(2);
        stack.split_off(kept)
    }
}
