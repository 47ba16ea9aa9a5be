//! The driver: the tests of one `#[scenarios]` module.
//!
//! It reads the settings, has the twin built, hands jobs to workers, and groups and prints what they
//! find. It runs no code of the library.

mod announced;
mod bugs;
mod engines;
mod exploration_test;
mod explore;
mod function;
mod gaps;
mod groups;
mod harness;
mod process;
mod ready;
mod replay;
mod runner;
mod scenario_test;
mod settings;
mod summary;
mod terminal;
mod twin;

use std::sync::{Mutex, OnceLock};

use syncpetri_suite::EXPLORATION_PARTS;

use self::bugs::Examined;
use self::explore::Part;
pub use self::function::Function;
use crate::engine::loom::Library;
use crate::report::{Granularity, Report};
use crate::worker::{self, Compiled, Loaded};

/// A suite of scenarios. `#[scenarios]` puts one in its module, as `SUITE`.
///
/// ```test_harness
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
    driver: OnceLock<Driver>,
}

/// What the tests of a suite share.
struct Driver {
    loaded: Loaded,
    library: OnceLock<Library>,
    parts: [OnceLock<Part>; EXPLORATION_PARTS],
    examined: Mutex<Vec<Examined>>,
}

impl Suite {
    /// Runs the cached or written scenario with this name, and returns what its test would judge:
    /// the first report that has a finding, or else that of its first engine, but for `steps`.
    ///
    /// # Panics
    /// If the suite has no such scenario, or cannot run it.
    pub fn run(&self, scenario: &str) -> Report {
        let driver = self.driver();
        let entry = driver.entry(scenario);
        let mut passed = Vec::new();
        for case in driver.cases(entry) {
            for (_, report) in driver.reports(entry, &case) {
                if report.finding().is_some() {
                    return report;
                }
                passed.push(report);
            }
        }
        let first = (passed.into_iter()).min_by_key(|it| it.granularity == Granularity::Steps);
        first.expect("an entry belongs to one of the suite's instances")
    }

    #[doc(hidden)]
    pub const fn new(compiled: &'static Compiled) -> Self {
        Self {
            compiled,
            driver: OnceLock::new(),
        }
    }

    #[doc(hidden)]
    pub fn test_ready(&self) {
        if worker::is_worker() {
            worker::serve(self.compiled);
        }
        self.driver().test_ready();
    }

    #[doc(hidden)]
    pub fn test_scenario(&self, name: &str) {
        self.driver().test_scenario(name);
    }

    #[doc(hidden)]
    pub fn test_exploration(&self, part: usize) {
        self.driver().test_exploration(part);
    }

    #[inline(always)]
    fn driver(&self) -> &Driver {
        // This also spares the twin's build the whole driver.
        if cfg!(syncpetri_twin) {
            panic!("a twin only serves as a worker; run the test that it is the twin of");
        }
        settings::check_names();
        self.driver.get_or_init(|| Driver {
            loaded: Loaded::new(self.compiled),
            library: OnceLock::new(),
            parts: Default::default(),
            examined: Mutex::default(),
        })
    }
}

/// Fails the test with this text, and with no backtrace, which would show only our frames.
fn fail(text: String) -> ! {
    println!("\n{text}");
    std::panic::resume_unwind(Box::new(text))
}
