//! The verdicts so far, by judge and mutant. They are saved as they come, so a run can be resumed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use syncpetri_suite::EngineName;

use super::Mutant;
use crate::eval::plain_tests::Verdict;
use crate::files;

#[derive(Clone, Copy, Debug)]
pub enum Judge {
    /// Exploration on this engine, with this seed.
    Suites(EngineName, u64),
    OwnTests,
}

pub struct Ledger {
    file: PathBuf,
    verdicts: Mutex<BTreeMap<String, Verdict>>,
}

impl Judge {
    fn prefix(self) -> String {
        match self {
            Self::Suites(engine, seed) => format!("{SUITES} on {engine}, seed {seed}: "),
            Self::OwnTests => "tokio's tests: ".to_owned(),
        }
    }
}

const SUITES: &str = "suites";

impl Ledger {
    pub fn open(file: PathBuf) -> Result<Self> {
        let verdicts = if file.exists() {
            serde_json::from_str(&files::read(&file)?)?
        } else {
            Mutex::default()
        };
        Ok(Self { file, verdicts })
    }

    /// Forgets those of the suites' verdicts that `is_stale` picks.
    pub fn forget(&mut self, is_stale: impl Fn(&Verdict) -> bool) {
        let verdicts = self.verdicts.get_mut().expect("no worker panics");
        verdicts.retain(|key, verdict| !(key.starts_with(SUITES) && is_stale(verdict)));
    }

    pub fn verdict(
        &self,
        judge: Judge,
        mutant: &Mutant,
        run: impl FnOnce() -> Result<Verdict>,
    ) -> Result<Verdict> {
        let key = judge.prefix() + &mutant.label;
        let verdicts = || self.verdicts.lock().expect("no worker panics");
        if let Some(known) = verdicts().get(&key) {
            return Ok(known.clone());
        }
        let verdict = run()?;
        eprintln!("{key}: {:.100}", format!("{verdict:?}"));
        let mut verdicts = verdicts();
        verdicts.insert(key, verdict.clone());
        files::write(&self.file, serde_json::to_vec_pretty(&*verdicts)?)?;
        Ok(verdict)
    }
}
