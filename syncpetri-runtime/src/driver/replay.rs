//! The commands that a finding prints.

use syncpetri_driver::command::{cargo_test, quoted};
use syncpetri_suite::env::REPLAY;

use super::Driver;

impl Driver {
    /// The command that runs `scenario`, which is on one line.
    pub(super) fn replay_command(&self, scenario: &str) -> String {
        let suite = &self.loaded.manifest.name;
        let filter = self.loaded.compiled.test_name("replay_");
        let request = quoted(&format!("{suite}: {scenario}"));
        format!(
            "{REPLAY}={request} {} {}",
            self.cargo_test(),
            quoted(&filter)
        )
    }

    /// The command that runs one of the suite's tests.
    pub(super) fn test_command(&self, test: &str) -> String {
        let test = quoted(&self.loaded.compiled.test_name(test));
        format!("{} {test} -- --exact", self.cargo_test())
    }

    fn cargo_test(&self) -> String {
        cargo_test(self.loaded.compiled.package)
    }
}
