#[syncpetri::scenarios(model = ui_tests::pol<1>)]
mod misspelt {}

fn main() {}
