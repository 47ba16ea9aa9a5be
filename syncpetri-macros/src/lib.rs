//! The macros of [SyncPetri](https://docs.rs/syncpetri). Use them through that crate.

mod canary;
mod crate_name;
mod function;
mod miri;
#[cfg(feature = "nets")]
mod net;
#[cfg(feature = "nets")]
mod suite;

use proc_macro::TokenStream;

/// Describes an API as a colored Petri net.
///
/// Each `net` becomes a module with a type for each color and an outcome enum for each operation.
/// A mistake in a net, or in one of its scenarios, is a compile error. The manual's page on the net
/// language has the whole grammar.
///
/// ```
/// syncpetri::petri_net! {
///     net slots<const SLOTS: usize> {
///         handle Pool = 1;
///         place Free = SLOTS;
///         op try_take(&Pool) { Taken { take Free; } Full { otherwise; } }
///     }
/// }
///
/// fn try_take(free: &mut usize) -> slots::TryTake {
///     let Some(rest) = free.checked_sub(1) else { return slots::TryTake::Full };
///     *free = rest;
///     slots::TryTake::Taken
/// }
/// # fn main() {
/// assert!(matches!(try_take(&mut 0), slots::TryTake::Full));
/// # }
/// ```
#[cfg(feature = "nets")]
#[proc_macro]
pub fn petri_net(input: TokenStream) -> TokenStream {
    crate_name::apply(net::expand(input.into())).into()
}

/// Turns a module into a suite of tests for one net.
///
/// | argument | meaning |
/// |---|---|
/// | `model = net`, `net<1>`, `net<{1, 2}>` | the net, and the values of its const parameters. Without it, sequential runs of the calls are the judge |
/// | `reference = module` | with no model, the module whose answers are right |
/// | `cache = "folder"` | where its cache is, if not in `tests/scenarios/<module>` |
/// | `budget = 5000` | how many scenarios to explore, if not the engine's default |
/// | `engines = [steps, preempt]` | the engines to run on, if not the usual ones |
/// | `runtime = tokio` | each execution has a runtime of tokio's; it needs the feature `tokio` |
/// | `frees_wakers = [Receiver]` | dropping such a handle must drop the wakers of its calls |
/// | `frees_messages = [Receiver]` | once the last such handle is dropped, the library may hold no message |
/// | `keeps_messages = [Receiver]` | with no model, the library may drop no message while that handle lives |
/// | `unwind_safe = [Receiver]` | dropping such a handle must have its whole effect even if a message's destructor panics |
/// | `reentrant_wakers = [wake, drop]` | a waker may call the library from these methods |
/// | `reentrant_messages = [drop]` | a message may call the library from these methods |
/// | `panicking_wakers = [wake]`, `panicking_messages = [drop]` | the library stays sound if one of these methods panics |
/// | `steady_memory = true` | its memory does not keep growing while the marking does not |
///
/// The module may hold an adapter: `fn new`, a type for each handle, and a function for each
/// operation. It gets a test for each cached or written scenario, tests that explore if it has an
/// adapter, and a static `SUITE`.
///
/// ```test_harness,no_run
/// #[syncpetri::scenarios(model = syncpetri::nets::once, budget = 100, engines = [steps])]
/// mod once_lock {
///     type Cell = std::sync::OnceLock<Msg>;
///
///     fn new() -> Cell {
///         Cell::new()
///     }
///     fn set(cell: &Cell, m: Msg) -> Set {
///         cell.set(m).map_or_else(Set::Taken, |()| Set::Stored)
///     }
///     fn get(cell: &Cell) -> Get {
///         cell.get().cloned().map_or(Get::Empty, Get::Got)
///     }
/// }
/// ```
#[cfg(feature = "nets")]
#[proc_macro_attribute]
pub fn scenarios(arguments: TokenStream, module: TokenStream) -> TokenStream {
    crate_name::apply(suite::request_net(arguments.into(), module.into())).into()
}

/// Makes a test that runs ordinary threaded code in many schedules, and checks its use of memory.
///
/// It takes the place of `#[test]`. The function uses `std::thread`, std's locks and atomics, and any
/// crate as it is. It fails on a panic, a deadlock, a livelock, a data race or a misuse of the heap.
/// Each execution starts as a new process would, with its statics as new. An `async fn` keeps its
/// `#[tokio::test]`, beside this attribute.
///
/// `#[should_panic]` is met if the function panics in some schedule. With `expected`, it is met by
/// any certain finding whose headline has that text. Any other finding still fails the test.
///
/// | argument | meaning |
/// |---|---|
/// | `preemptions = 3` | the search ends once it has tried every schedule with so many. Without it, the bound keeps going up |
/// | `budget = 5000` | the most executions, if not 20,000 |
/// | `hold_up_ms = 100` | for how long in all a timeout may hold up threads that can run, if not 25 ms |
/// | `check_leaks` | a block that nothing points to at the end fails the test |
/// | `allow_thread_panics` | a panic may end a thread that nobody joins |
///
/// ```test_harness,no_run
/// #[syncpetri::test]
/// fn no_update_is_lost() {
///     let count = std::sync::Mutex::new(0);
///     let bump = || *count.lock().unwrap() += 1;
///     std::thread::scope(|scope| {
///         scope.spawn(bump);
///         bump();
///     });
///     assert_eq!(count.into_inner().unwrap(), 2);
/// }
/// ```
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, function: TokenStream) -> TokenStream {
    crate_name::apply(function::expand(arguments.into(), function.into())).into()
}

#[doc(hidden)]
#[cfg(feature = "nets")]
#[proc_macro]
pub fn suite(input: TokenStream) -> TokenStream {
    crate_name::apply(suite::expand(input.into())).into()
}
