//! A net that is wrong about a loan would let a scenario drop or move the lender. It does not compile.

syncpetri::petri_net! {
    net wrong {
        handle Left = 1;
        handle Right = 1;
        handle View borrows Left;

        op view(&Left, &Right) -> View {}
    }
}

#[syncpetri::scenarios(model = wrong)]
mod borrows_the_other {
    type Left = String;
    type Right = String;
    type View<'a> = &'a str;

    fn new() -> (Left, Right) {
        Default::default()
    }
    fn view<'a>(_: &Left, right: &'a Right) -> View<'a> {
        right
    }
}

fn main() {}
