//! Switches off the part of the method that `SYNCPETRI_WITHOUT` names, for `cargo xtask eval`.

use std::sync::LazyLock;

use super::Settings;
use crate::shaping::ShapingWeights;

static WITHOUT: LazyLock<String> =
    LazyLock::new(|| std::env::var("SYNCPETRI_WITHOUT").unwrap_or_default());

/// A study wants only the first finding, and shrinking would take most of its time.
pub(crate) fn is_study() -> bool {
    !WITHOUT.is_empty()
}

pub(super) fn of_synthesis(mut settings: Settings) -> Settings {
    let weights = &mut settings.weights;
    match WITHOUT.as_str() {
        "" | "nothing" | "shaping" | "shaping_weights" => {}
        "guidance" => settings.guided = false,
        "novelty" => weights.novelty = 0.0,
        "conflicts" => weights.conflicts = 0.0,
        "lifecycle" => weights.lifecycle = 0.0,
        "prefix_depth" => weights.prefix_depth = 0.0,
        "broken_novelty" => weights.broken_novelty = 0.0,
        "nearness" => weights.nearness = 0.0,
        "uncovered_pairs" => weights.uncovered_pairs = 0.0,
        other => panic!("the method has no part `{other}`"),
    }
    settings
}

/// None if there is to be no shaping.
pub(crate) fn of_shaping(weights: ShapingWeights) -> Option<ShapingWeights> {
    match WITHOUT.as_str() {
        "shaping" => None,
        "shaping_weights" => Some(ShapingWeights {
            uncovered: 0.0,
            lifecycle: 0.0,
            rarity: 0.0,
        }),
        _ => Some(weights),
    }
}
