//! Which cache folders have an owner, going by a package's source files.

use std::fs;
use std::path::{Path, PathBuf};

use syncpetri_suite::{may_declare_suite, unowned_caches};

/// A package with these files, and with a cache in `tests/scenarios/letters`.
fn package(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("owners")
        .join(name);
    let _ = fs::remove_dir_all(&home);
    let cached = (
        "tests/scenarios/letters/a.rs",
        "syncpetri::cached! { letters }",
    );
    let foreign = ("tests/scenarios/helpers/mod.rs", "fn help() {}");
    for (file, text) in files.iter().chain([&cached, &foreign]) {
        let file = home.join("package").join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    home.join("package")
}

const SUITE: &str = "#[syncpetri::scenarios(model = n<{1, 2}>)] pub(crate) mod letters {}";

#[test]
fn any_way_to_declare_a_suite_owns_its_folder() {
    let after_literals = format!(
        r##"/* /* " */ */ fn f<'a>(_: &'a [u8; 1]) {{ ('"', '\'', '{{', "\"", r#"""#); }} {SUITE}"##
    );
    let sources = [
        SUITE,
        &after_literals,
        "#[cfg(any())] #[scenarios(model = n)] #[allow(unused)] mod r#letters{}",
        "#[cfg_attr(unix, suite(model = n))] mod letters {}",
        "#[cfg_attr(a, scenarios(model = n, cache = \"x\"))] #[cfg_attr(b, scenarios(model = n))] mod letters {}",
        "trait T { fn f(); } mod inner { helper::suites! { Queue => letters } }",
        "fn f() {} suite!(letters);",
        "macro_rules! m { ($a:meta) => { #[$a] mod letters {} } }",
        "macro_rules! m { ($a:ident) => { paste! { #[scenarios(model = n)] mod [<$a ters>] {} } } }",
    ];
    for source in sources {
        let root = package("declared", &[("tests/other/deep.rs", source)]);
        assert!(unowned_caches(&root, &[]).is_empty(), "{source}");
        assert!(may_declare_suite(&root, "letters"), "{source}");
    }
}

#[test]
fn a_suite_may_be_outside_the_package() {
    let layouts = [
        [
            ("tests/t.rs", "#[path = \"../../s.rs\"] mod s;"),
            ("../s.rs", SUITE),
        ],
        [
            ("Cargo.toml", "[[test]]\npath = '../s.rs'"),
            ("../s.rs", SUITE),
        ],
        [
            ("Cargo.toml", "kit = { path = \"../kit\" }"),
            ("../kit/src/lib.rs", SUITE),
        ],
    ];
    for files in layouts {
        let root = package("outside", &files);
        assert!(unowned_caches(&root, &[]).is_empty(), "{files:?}");
    }
}

#[test]
fn a_cache_argument_owns_the_folder_that_it_names_and_no_other() {
    let suite = |name, cache| format!("#[scenarios(model = n, cache = {cache:?})] mod {name} {{}}");
    let root = package(
        "named",
        &[("src/lib.rs", &suite("x", "./tests/scenarios/letters/"))],
    );
    assert!(unowned_caches(&root, &[]).is_empty());
    assert!(may_declare_suite(&root, "x") && !may_declare_suite(&root, "letters"));

    let root = package("named", &[("src/lib.rs", &suite("letters", "elsewhere"))]);
    assert_eq!(unowned_caches(&root, &[]).len(), 1);
}

#[test]
fn a_mere_mention_of_the_name_owns_nothing() {
    let source = format!(
        "// {SUITE}\n mod letters {{}} petri_net! {{ net letters {{}} }}
         fn f() -> [u8; 1] {{ assert!(letters(\"letters\")) }}
         #[scenarios(model = letters)] mod renamed {{}}"
    );
    let files = [
        ("tests/t.rs", source.as_str()),
        ("target/CACHEDIR.TAG", ""),
        ("target/copy.rs", SUITE),
    ];
    let root = package("mentioned", &files);
    assert_eq!(
        unowned_caches(&root, &[]),
        [root.join("tests/scenarios/letters")]
    );
    assert!(may_declare_suite(&root, "renamed") && !may_declare_suite(&root, "letters"));
}
