syncpetri::petri_net! {
    net bell {
        handle Bell = 1;
        handle Rope;
        handle Clapper;

        op ring(&Bell) { for call in Listening { call.goto Rung; } }
        op rope(&Bell) -> Rope {}
        op clapper(&Bell) -> Clapper {}
        async op wait(&Bell) {}
        async op listen(&Bell) {
            create { goto Listening; }
            state Listening {}
            state Rung { Heard {} }
        }
    }
}

#[syncpetri::scenarios(model = bell)]
mod no_constructor {
    fn ring(_: &()) {}
}

#[syncpetri::scenarios(model = bell)]
mod mistakes {
    type Bell = ();
    type Rope<'a> = &'a ();
    type Clapper<T> = T;

    fn new(_size: usize) -> Bell {}
    fn rnig(_: &Bell) {}
    fn rope(_: &Bell, _length: usize) {}
    async fn clapper(_: &Bell) {}
    async fn wait(_: &Bell) {}
    fn listen(_: &Bell) -> impl Future<Output = ()> {
        async {}
    }
}

fn main() {}
