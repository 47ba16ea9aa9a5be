//! What an exploring worker has last said of its progress. It is decoded only when it is needed.

use super::fail;
use super::process::Line;
use crate::worker::protocol::{Case, Reply, Totals};

#[derive(Default)]
pub(super) struct Announced {
    /// A [`Reply::Running`].
    pub(super) case: Option<Line>,
    /// A [`Reply::Covered`].
    pub(super) totals: Option<Line>,
}

impl Announced {
    pub(super) fn instance(&self) -> usize {
        let instance = self.case.as_ref().and_then(Line::instance);
        instance.unwrap_or_default()
    }

    /// The case that is running, and the totals before it.
    pub(super) fn decode(&self) -> (Case, Totals) {
        match [&self.case, &self.totals].map(|line| line.as_ref()?.decode()) {
            [
                Some(Reply::Running(running)),
                Some(Reply::Covered(mut totals)),
            ] => {
                let (case, counts) = *running;
                totals.set_counts(counts);
                (case, *totals)
            }
            _ => fail("a worker has ended before its first scenario".to_owned()),
        }
    }
}
