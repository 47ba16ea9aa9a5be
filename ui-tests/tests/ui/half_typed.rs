syncpetri::petri_net! {
    net unfinished {
        color N: 0..3;
        handle Sender = 1
        place Open = 1;
        op send(&Sender, n: N) { when Open > ; }
        op close(&Sender) { Open = 0; }
        op
    }
    net generic<const N: bool> {}

    // Neither this instance nor the uses below add an error.
    net instance = generic<1>;
    net sound {
        handle Lock = 1;
        op lock(&Lock) {}
    }
}

fn main() {
    let _ = sound::Lock::Done;
    instance::__net! { [compile_error] }
}
