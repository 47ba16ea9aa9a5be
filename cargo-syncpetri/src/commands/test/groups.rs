//! Splits the selected packages into two groups. Those that depend on SyncPetri run as under
//! `cargo test`, and the others are built as twins, to explore their existing tests.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, Package};

use super::flags::{BuildFlags, TargetFlags};
use crate::project::{cargo_command, uses_syncpetri};

/// The packages and targets that one run of cargo tests.
#[derive(Clone)]
pub struct Group {
    pub build: BuildFlags,
    pub targets: TargetFlags,
    pub uses_syncpetri: bool,
}

/// Returns one group with the flags unchanged, unless they select packages of both kinds. Then each
/// kind gets a group that names its packages.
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
        let mut in_group = members.clone();
        in_group.retain(|member| uses_syncpetri(member) == group.uses_syncpetri);
        // cargo rejects `--test NAME` if none of the packages has that test.
        group
            .targets
            .test
            .retain(|name| in_group.iter().any(|member| has_test(member, name)));
        let specs = in_group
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

/// The names of the selected packages. It asks `cargo tree`, so that glob patterns and the
/// workspace's default members mean just what they mean to cargo.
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
