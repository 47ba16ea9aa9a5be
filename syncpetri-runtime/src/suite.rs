//! What `#[scenarios]` puts in its module, and what its tests call.

#[cfg(not(syncpetri_twin))]
use std::sync::OnceLock;

#[cfg(not(syncpetri_twin))]
use crate::driver::Driver;
use crate::report::Report;
use crate::worker::{self, Compiled};

/// Calls a method of the suite's driver, which a twin does not have.
macro_rules! drive {
    ($suite:ident.$method:ident($($argument:ident)?)) => {{
        #[cfg(syncpetri_twin)]
        panic!("a twin only serves as a worker; run the test that it is the twin of");
        #[cfg(not(syncpetri_twin))]
        {
            syncpetri_driver::settings::check_names();
            let driver = $suite.driver.get_or_init(|| Driver::new($suite.compiled));
            driver.$method($($argument)?)
        }
    }};
}

/// A suite of scenarios. `#[scenarios]` puts one in its module, as `SUITE`.
///
/// ```test_harness,no_run
/// use syncpetri::{BugFamily, Layer, Verdict};
///
/// syncpetri::petri_net! {
///     net ticket {
///         handle Desk = 1;
///         place Left = 1;
///         op take_one(&Desk) { Got { take Left; } Gone { otherwise; } }
///     }
/// }
///
/// // This desk never runs out.
/// #[syncpetri::scenarios(model = ticket, budget = 100, engines = [steps])]
/// mod desk {
///     type Desk = ();
///
///     fn new() -> Desk {}
///     fn take_one(_: &Desk) -> TakeOne {
///         TakeOne::Got
///     }
///
///     syncpetri::scenario! { scenario once { take_one(desk); } }
///     syncpetri::accept! { "it does not count"; scenario twice { take_one(desk); take_one(desk); } }
/// }
///
/// #[test]
/// fn the_second_ticket_is_the_fault() {
///     assert!(desk::SUITE.run("once").is_complete());
///     let report = desk::SUITE.run("twice");
///     let finding = report.finding().unwrap();
///     assert_eq!(finding.verdict(), Verdict::SemanticFailure);
///     assert_eq!(finding.layer(), Some(Layer::Outcome));
///     assert_eq!(finding.family(), Some(BugFamily::Precondition));
/// }
/// ```
pub struct Suite {
    compiled: &'static Compiled,
    #[cfg(not(syncpetri_twin))]
    driver: OnceLock<Driver>,
}

impl Suite {
    /// Runs the cached or written scenario with this name, and returns what its test would judge:
    /// the first report that has a finding, or else that of its first engine, but for `steps`.
    ///
    /// # Panics
    /// If the suite has no such scenario, or cannot run it.
    pub fn run(&self, scenario: &str) -> Report {
        drive!(self.run(scenario))
    }

    #[doc(hidden)]
    pub const fn new(compiled: &'static Compiled) -> Self {
        Self {
            compiled,
            #[cfg(not(syncpetri_twin))]
            driver: OnceLock::new(),
        }
    }

    #[doc(hidden)]
    pub fn test_ready(&self) {
        if syncpetri_worker::is_worker() {
            worker::serve(self.compiled);
        }
        drive!(self.test_ready())
    }

    #[doc(hidden)]
    pub fn test_scenario(&self, name: &str) {
        drive!(self.test_scenario(name))
    }

    #[doc(hidden)]
    pub fn test_exploration(&self, part: usize) {
        drive!(self.test_exploration(part))
    }
}
