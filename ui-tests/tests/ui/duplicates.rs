syncpetri::petri_net! {
    net twice {
        color Mode: enum { Fast, Fast };
        handle Lock(n: u32, n: u32);
        place Open;
        place Open = 1;

        op lock(&Lock, a: bool, a: bool) {}
        op unlock(&Lock) {}
        probe unlock(&Lock) = Open;
        op mode(&Lock) {}
        op poll(&Lock) {}
        async op wait(&Lock) { state Open { Done {} } }
    }
    net twice {}

    net circles {
        const A = A + 1;
        color Pair: (Pair, bool);
        handle Ref;
        handle Mutex as m;
    }
    net ouroboros extends ouroboros {}
}

fn main() {}
