//! `status`, `generate` and `prune`, as a project changes.

use crate::support::{ADAPTER, Fixture, Run};

#[test]
fn only_stale_files_are_replaced_and_edited_ones_only_on_request() {
    let fixture = Fixture::cached("upkeep");
    let (pinned, before) = (Fixture::in_cache("pinned.rs"), fixture.cache());
    fixture.replace(&pinned, "t.finish(", "t.finnish(");
    let edited = fixture.cache();
    let ended = fixture.syncpetri("status").run().exits(3);
    ended.says(
        "stale    tests/scenarios/letters/pinned.rs (by template, edited): it does not compile",
    );
    fixture
        .syncpetri("generate --count 3")
        .run()
        .exits(3)
        .says("someone has changed it");
    assert_eq!(fixture.cache(), edited);
    fixture
        .syncpetri("generate --count 3 --force")
        .run()
        .exits(0)
        .says("1 file written");
    assert!(fixture.read(&pinned).contains("t.finish("));

    fixture.replace(
        "tests/suite.rs",
        "letters {}",
        &format!(
            "letters {{{}}}",
            ADAPTER
                .replace("fn fetch", "fn collect")
                .replace("Fetch", "Collect")
        ),
    );
    fixture.replace("tests/suite.rs", "op fetch", "op collect");
    fixture.write(&Fixture::in_cache("index.txt"), "<<<<<<< ours\n");
    fixture
        .syncpetri("status")
        .run()
        .exits(3)
        .says("index.txt: line 1 is a merge-conflict marker")
        .says("1 orphaned");
    fixture
        .syncpetri("generate --count 3 --dry-run")
        .run()
        .exits(0)
        .says("would remove");
    fixture
        .syncpetri("generate --count 3")
        .run()
        .exits(3)
        .says("it was pinned")
        .says("Removed");
    assert!(fixture.has(&pinned));
    fixture.remove(&pinned);
    fixture.replace(&Fixture::in_cache("index.txt"), "pinned.rs\n", "");
    // Another scenario takes the place of a synthesised one.
    let synthesised = fixture.cache().into_keys().last().unwrap();
    fixture.remove(&Fixture::in_cache(&synthesised));
    fixture
        .syncpetri("generate --count 0")
        .run()
        .exits(3)
        .says("it is missing");
    fixture.syncpetri("generate --count 3").run().exits(0);
    fixture
        .syncpetri("status")
        .run()
        .exits(0)
        .says("3 fresh, 0 stale, 0 missing, 0 orphaned");
    assert_ne!(fixture.cache(), before);
}

#[test]
fn prune_removes_orphans_and_nothing_else() {
    let fixture = Fixture::cached("prune");
    fixture.append(
        "tests/suite.rs",
        "#[cfg(any())]\n#[syncpetri::scenarios(model = one_slot)]\nmod switched_off {}\n",
    );
    let cache = fixture.cache();
    for folder in ["renamed", "edited", "switched_off"] {
        fixture.copy(
            &fixture.root.join(Fixture::in_cache("")),
            &format!("tests/scenarios/{folder}"),
        );
    }
    fixture.append("tests/scenarios/edited/adapter.rs", "fn mine() {}");
    fixture.write("tests/scenarios/other/mod.rs", "fn not_ours() {}");
    let files = fixture.syncpetri("status --json").run().exits(3).json();
    assert_eq!(
        files
            .as_array()
            .unwrap()
            .iter()
            .filter(|file| file["state"] == "orphaned")
            .count(),
        2 * cache.len()
    );

    let before = fixture.files("tests");
    fixture
        .syncpetri("prune --dry-run")
        .run()
        .says("would remove tests/scenarios/renamed/adapter.rs");
    fixture
        .syncpetri("prune --test suite")
        .run()
        .exits(0)
        .says("0 orphans");
    assert_eq!(fixture.files("tests"), before);
    fixture
        .syncpetri("prune")
        .run()
        .exits(3)
        .says("kept tests/scenarios/edited/adapter.rs");
    let left = |folder| Vec::from_iter(fixture.files(folder).into_keys());
    assert_eq!(left("tests/scenarios/renamed"), ["index.txt", "pinned.rs"]);
    assert_eq!(
        left("tests/scenarios/edited"),
        ["adapter.rs", "index.txt", "pinned.rs"]
    );
    fixture.syncpetri("prune --force").run().exits(0);
    assert!(!fixture.has("tests/scenarios/edited") && fixture.has("tests/scenarios/other/mod.rs"));
    assert!(fixture.cache() == cache && fixture.files("tests/scenarios/switched_off") == cache);
    fixture.syncpetri("status").run().exits(0);
}
