//! What all scenarios of one synthesizer share.

use syncpetri_model::Model;

use crate::Settings;
use crate::conflict::Conflicts;
use crate::coverage::Coverage;
use crate::operations::Operations;
use crate::random::Random;

pub(crate) struct Context<'m> {
    pub(crate) model: &'m Model,
    pub(crate) settings: Settings,
    pub(crate) conflicts: Conflicts,
    pub(crate) ops: Operations,
    pub(crate) random: Random,
    pub(crate) coverage: Coverage,
    /// Counts the choices that are seldom made, such as that of a cycle. In `coverage`, their
    /// counts would decay between two uses.
    pub(crate) slow_coverage: Coverage,
}

impl<'m> Context<'m> {
    pub(crate) fn new(model: &'m Model, settings: Settings) -> Self {
        Self {
            model,
            conflicts: Conflicts::new(model.net()),
            ops: Operations::new(model.net(), &settings),
            random: Random::new(settings.seed),
            coverage: Coverage::new(),
            slow_coverage: Coverage::new(),
            settings,
        }
    }
}
