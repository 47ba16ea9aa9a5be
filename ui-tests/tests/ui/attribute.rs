use syncpetri::scenarios;
use ui_tests::{awkward, pool};

#[scenarios]
mod no_model {}

#[scenarios(modle = pool<1>)]
mod misspelt {}

#[scenarios(model = pool<1>, budget = 10, budget = 20)]
mod twice {}

#[scenarios(model = pool<1>, budget = 0)]
mod no_budget {}

#[scenarios(model = pool<1>, cache = folder)]
mod unquoted {}

#[scenarios(model = "pool")]
mod quoted {}

#[scenarios(model = pool)]
mod no_arguments {}

#[scenarios(model = pool<1, 2>)]
mod two_arguments {}

#[scenarios(model = pool<SIZE>)]
mod named_argument {}

#[scenarios(model = awkward<1>)]
mod needless_argument {}

#[scenarios(model = pool<1>)]
fn no_module() {}

#[scenarios(model = pool<1>, frees_wakers = Pool)]
mod unlisted {}

#[scenarios(model = pool<1>, frees_wakers = [Pol, Permit], unwind_safe = [Pool])]
mod empty_promises {}

#[scenarios(model = pool<1>, engines = [step])]
mod unknown_engine {}

#[scenarios(model = pool<1>, engines = [])]
mod no_engines {}

#[scenarios(model = pool<1>, reentrant_wakers = [wake_by_ref])]
mod unknown_method {}

#[scenarios(model = pool<1>, panicking_messages = [drop])]
mod no_messages {}

#[scenarios(model = pool<1>, runtime = smol)]
mod unknown_runtime {}

#[scenarios(model = pool<1>, runtime = tokio)]
mod no_feature {}

fn main() {}
