//! The small set of scenarios for the cache.

use std::collections::BTreeSet;

use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_synthesis::{Settings, select, select_beside};

use crate::support::*;

#[test]
fn selected_scenarios_are_short_and_have_distinct_plain_names() {
    for model in all_models() {
        let chosen = select(&model, &Settings::between_calls(1), 12).unwrap();
        assert_eq!(
            chosen
                .iter()
                .map(|scenario| &scenario.name)
                .collect::<BTreeSet<_>>()
                .len(),
            12
        );
        for scenario in &chosen {
            assert_eq!(*scenario, parse(model.net(), &text(&model, scenario)));
            replayed(&model, scenario);
            assert!(
                scenario.events.len() <= 12
                    && scenario.race().len() <= 4
                    && scenario.tasks().len() <= 3
            );
            assert!(
                scenario
                    .name
                    .bytes()
                    .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
            );
            let prefix = match scenario.family {
                Family::NearLegal => "near_",
                Family::Concurrent => "race_",
                Family::Legal | Family::Written => "legal_",
            };
            assert!(scenario.name.starts_with(prefix), "{}", scenario.name);
        }
    }
}

#[test]
fn a_dozen_spreads_over_the_families_and_covers_every_case() {
    let model = channel(1);
    let chosen = select(&model, &Settings::short(1), 12).unwrap();
    for family in [Family::Legal, Family::NearLegal, Family::Concurrent] {
        assert_eq!(
            chosen
                .iter()
                .filter(|scenario| scenario.family == family)
                .count(),
            4
        );
    }
    assert_eq!(missed_cases(&model, &chosen), [""; 0]);
}

#[test]
fn existing_scenarios_and_their_names_do_not_come_again() {
    let (model, settings) = (channel(1), Settings::short(1));
    let existing = select(&model, &settings, 6).unwrap();
    let more = select_beside(&model, &settings, &existing, 6).unwrap();
    assert_eq!(more.len(), 6);
    let repeats = |new: &Scenario| {
        existing
            .iter()
            .any(|old| old.name == new.name || old.events == new.events)
    };
    assert!(!more.iter().any(repeats));
}
