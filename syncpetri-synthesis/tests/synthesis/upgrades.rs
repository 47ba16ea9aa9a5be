//! In the stock `rwlock`, an upgrade and a reader may each wait for the other, but not both.

use syncpetri_model::EventId;
use syncpetri_syntax::ScenarioSyntax;

use crate::stock::stock;
use crate::support::replayed;

const UPGRADE: usize = 3;
const READ: usize = 5;

/// Whether a wake-up is lost if only the calls of these events are woken when the last reader goes.
fn loses_a_wake_up(polls_reader: bool, woken: &[usize]) -> bool {
    let model = stock("rwlock", &[]);
    let text = format!(
        "scenario s {{
            let Locked(reader) = try_read(lock);
            let Locked(upgradable) = try_upgradable_read(lock);
            let up = upgrade(upgradable);
            poll up;
            let waiter = read(lock);
            {}
            drop reader;
        }}",
        if polls_reader {
            "let Locked(late) = poll waiter;"
        } else {
            ""
        }
    );
    let syntax: ScenarioSyntax = syn::parse_str(&text).unwrap();
    let scenario = syntax.resolve(model.net()).unwrap().scenario;
    let markings = replayed(&model, &scenario).markings;
    let mut waiting = markings
        .iter()
        .filter(|marking| marking.calls().len() == 2)
        .peekable();
    assert!(waiting.peek().is_some());
    let is_woken = |call: EventId| woken.contains(&call.number());
    waiting.all(|marking| model.stuck_call(marking, is_woken).unwrap().is_some())
}

#[test]
fn one_of_the_two_must_be_woken() {
    assert!(loses_a_wake_up(true, &[]));
    assert!(!loses_a_wake_up(true, &[UPGRADE]));
    assert!(!loses_a_wake_up(true, &[READ]));
}

#[test]
fn a_reader_that_was_never_polled_is_no_excuse() {
    assert!(loses_a_wake_up(false, &[]));
    assert!(!loses_a_wake_up(false, &[UPGRADE]));
}
