//! Flags, the environment and `Cargo.toml`, and what all subcommands have in common.

use crate::support::{Fixture, Run};

#[test]
fn the_nearest_setting_wins_and_an_unknown_one_is_named() {
    let fixture = Fixture::inline("settings");
    let forecast = |flags: &str| fixture.syncpetri(&format!("generate --dry-run {flags}"));
    fixture.append(
        "Cargo.toml",
        "[package.metadata.syncpetri]\ncount = 1\nprovider = 'files'\nmodel = 'someone'\n",
    );
    forecast("").run().exits(0).says("1 file; 1 prompt");
    fixture.append(
        "Cargo.toml",
        "[package.metadata.syncpetri.suites.letters]\r\n\tcount = 2 # mine\r\n",
    );
    forecast("").run().exits(0).says("2 files; 2 prompts");
    forecast("--count 3")
        .env("SYNCPETRI_PROVIDER", "template")
        .run()
        .exits(0)
        .says("3 files; 0 prompts");
    forecast("--provider files")
        .env("SYNCPETRI_PROVIDER", "template")
        .run()
        .exits(0)
        .says("2 prompts");

    forecast("--model template")
        .run()
        .exits(1)
        .says("give the model's real name");
    forecast("--skip fech")
        .run()
        .exits(1)
        .says("`fech`, which is no operation");
    forecast("--library mailbox::Postbox")
        .run()
        .exits(1)
        .says("no such public item");
    forecast("-p other")
        .run()
        .exits(1)
        .says("no package `other`");
    forecast("--features other").run().exits(1).says("other");
    fixture.append("Cargo.toml", "api-key = 'secret'\n");
    let ended = forecast("").run().exits(1).omits("secret");
    ended
        .says("[package.metadata.syncpetri.suites.letters]")
        .says("unknown field `api-key`");
    assert!(!fixture.has("tests/scenarios"));
}

#[test]
fn every_subcommand_has_help_and_cargos_flags() {
    let fixture = Fixture::bare("conventions");
    let help = fixture.syncpetri("--help").run().exits(0).stdout;
    let lines = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names: Vec<_> = lines
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(names.contains(&"generate"));
    let manual = std::fs::read_to_string(Fixture::workspace().join("docs/command.md")).unwrap();
    for name in names {
        fixture
            .syncpetri(&format!("{name} --help"))
            .run()
            .exits(0)
            .says("--package")
            .says("--features")
            .says("Exit codes");
        assert!(
            manual.contains(&format!("`{name}")),
            "docs/command.md lacks `{name}`"
        );
    }
    fixture.syncpetri("generate --colour").run().exits(2);

    let failing = || fixture.syncpetri("list -p other");
    failing()
        .env_remove("NO_COLOR")
        .env("CLICOLOR_FORCE", "1")
        .run()
        .says("\u{1b}[");
    failing()
        .env("NO_COLOR", "1")
        .env("CLICOLOR_FORCE", "1")
        .run()
        .omits("\u{1b}[");
}
