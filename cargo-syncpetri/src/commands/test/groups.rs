//! Parts the selected packages into those that depend on SyncPetri, and those whose tests are explored as they are.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, Package};

use super::flags::{BuildFlags, TargetFlags};
use crate::project::{cargo_command, uses_syncpetri};

/// What one run of cargo tests.
#[derive(Clone)]
pub struct Group {
    pub build: BuildFlags,
    pub targets: TargetFlags,
    pub uses_syncpetri: bool,
}

/// One group with the flags as they are, unless they select packages of both sorts.
pub fn split(build: &BuildFlags, targets: &TargetFlags, metadata: &Metadata) -> Result<Vec<Group>> {
    let mut members = metadata.workspace_packages();
    let is_mixed = |members: &[&Package]| {
        members
            .windows(2)
            .any(|pair| uses_syncpetri(pair[0]) != uses_syncpetri(pair[1]))
    };
    if is_mixed(&members) {
        let selected = selected_names(build)?;
        members.retain(|member| selected.contains(&member.name));
    }
    let group = |uses_syncpetri| Group {
        build: build.clone(),
        targets: targets.clone(),
        uses_syncpetri,
    };
    if !is_mixed(&members) {
        return Ok(vec![group(
            members.iter().any(|member| uses_syncpetri(member)),
        )]);
    }
    let has_test = |member: &&Package, name: &String| {
        member
            .targets
            .iter()
            .any(|target| target.is_test() && target.name == *name)
    };
    for name in &targets.test {
        ensure!(
            members.iter().any(|member| has_test(member, name)),
            "no selected package has the test `{name}`"
        );
    }
    let mut groups = Vec::new();
    for mut group in [group(true), group(false)] {
        let mut own = members.clone();
        own.retain(|member| uses_syncpetri(member) == group.uses_syncpetri);
        // cargo refuses a test that none of its packages has.
        group
            .targets
            .test
            .retain(|name| own.iter().any(|member| has_test(member, name)));
        let specs = own
            .iter()
            .map(|member| format!("{}@{}", member.name, member.version));
        group.build.cargo.package = specs.collect();
        group.build.workspace = false;
        group.build.exclude.clear();
        if targets.test.is_empty() || !group.targets.test.is_empty() || group.targets.has_others() {
            groups.push(group);
        }
    }
    Ok(groups)
}

/// cargo knows best what its flags select, with their patterns and the workspace's defaults.
fn selected_names(build: &BuildFlags) -> Result<Vec<String>> {
    let mut tree = cargo_command();
    tree.args(["tree", "--depth=0", "--prefix=none", "--color=never"])
        .args(build.selection());
    let output = tree
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo cannot select the packages");
    let lines = String::from_utf8_lossy(&output.stdout);
    let names = lines
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.0.to_owned()));
    Ok(names.collect())
}
