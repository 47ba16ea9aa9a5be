//! A crate outside the workspace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{ADAPTER, Run, members, stack};

const CACHE: &str = "tests/scenarios/letters";

const SHARES_TARGET: &str = ".shared";

pub struct Fixture {
    pub root: PathBuf,
}

impl Fixture {
    /// A crate with an empty library called `mailbox`. Each test gives another `name`.
    pub fn bare(name: &str) -> Self {
        let fixture = Self {
            root: stack::scratch().join("cratés and spaces").join(name),
        };
        let _ = fs::remove_dir_all(&fixture.root);
        let _ = fs::remove_dir_all(fixture.own_target());
        let syncpetri = Self::workspace().join("syncpetri");
        fixture.write(
            "Cargo.toml",
            &format!(
                "[workspace]\n[profile.dev]\ndebug = false\nincremental = false\n\
                 [package]\nname = '{name}'\nedition = '2024'\n\
                 [lib]\nname = 'mailbox'\ntest = false\ndoctest = false\n\
                 [dev-dependencies]\nsyncpetri.path = '{}'\n",
                syncpetri.display()
            ),
        );
        fixture.write("src/lib.rs", "");
        fs::copy(
            Self::workspace().join("Cargo.lock"),
            fixture.root.join("Cargo.lock"),
        )
        .unwrap();
        fixture
    }

    /// The mailbox, with the suite `letters`, whose module is empty.
    pub fn new(name: &str) -> Self {
        let fixture = Self::bare(name);
        fixture.write("src/lib.rs", include_str!("../../fixtures/mailbox/lib.rs"));
        fixture.write(
            "tests/suite.rs",
            include_str!("../../fixtures/mailbox/suite.rs"),
        );
        fixture
    }

    /// The same, with an adapter in the module.
    pub fn inline(name: &str) -> Self {
        let fixture = Self::new(name);
        fixture.replace(
            "tests/suite.rs",
            "letters {}",
            &format!("letters {{{ADAPTER}}}"),
        );
        fixture
    }

    /// The same, with the frozen cache of format 1.
    pub fn cached(name: &str) -> Self {
        let fixture = Self::new(name);
        fixture.copy(
            &Self::workspace().join("cargo-syncpetri/tests/fixtures/format-1"),
            CACHE,
        );
        fixture
    }

    /// Lets its suites build their instrumented twins, as a user's do. That takes much longer.
    pub fn with_twin(self) -> Self {
        let tables = members::adopt(Self::workspace(), &self.root).unwrap();
        self.replace("Cargo.toml", "[workspace]\n", &tables);
        let syncpetri = Self::workspace().join("syncpetri");
        let path = format!("'{}'", syncpetri.display());
        self.replace("Cargo.toml", &path, "'syncpetri'");
        self.in_shared_target()
    }

    pub fn in_shared_target(self) -> Self {
        self.write(SHARES_TARGET, "");
        self
    }

    fn own_target(&self) -> PathBuf {
        let name = self.root.file_name().unwrap();
        stack::scratch().join("targets").join(name)
    }

    pub fn workspace() -> &'static Path {
        Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
    }

    pub fn copy(&self, folder: &Path, to: &str) {
        for (name, text) in tree(folder) {
            self.write(&format!("{to}/{name}"), &text);
        }
    }

    pub fn write(&self, file: &str, text: &str) {
        let file = self.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub fn has(&self, file: &str) -> bool {
        self.root.join(file).exists()
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.root.join(file)).unwrap();
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, &(self.read(file) + text));
    }

    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "no `{old}` in {file}:\n{text}");
        self.write(file, &text.replace(old, new));
    }

    /// The path of a file in the cache of `letters`.
    pub fn in_cache(name: &str) -> String {
        format!("{CACHE}/{name}")
    }

    /// The text of each file below a folder.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        tree(&self.root.join(folder))
    }

    pub fn cache(&self) -> BTreeMap<String, String> {
        self.files(CACHE)
    }

    /// `cargo syncpetri`, with arguments that are split at spaces.
    pub fn syncpetri(&self, arguments: &str) -> Command {
        self.command(
            env!("CARGO_BIN_EXE_cargo-syncpetri"),
            &format!("syncpetri {arguments}"),
        )
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        self.command(env!("CARGO"), arguments)
    }

    #[track_caller]
    pub fn assert_tests_pass(&self) {
        self.cargo("test")
            .run()
            .exits(0)
            .says("suite_is_ready ... ok");
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.to_string_lossy().starts_with("SYNCPETRI_")) {
            command.env_remove(name);
        }
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.root)
            .stdin(Stdio::null());
        command.env("CARGO_TERM_COLOR", "never");
        // Twins share one optimised build of SyncPetri. The others need not queue for its folder.
        if self.has(SHARES_TARGET) {
            command.env("CARGO_TARGET_DIR", stack::shared_target());
            command.env("SYNCPETRI_TWIN", members::twin_folder(Self::workspace()));
        } else {
            stack::lend(&self.own_target());
            command.env("CARGO_TARGET_DIR", self.own_target());
            command.env("SYNCPETRI_TWIN", "off");
        }
        command
    }
}

fn tree(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
        files.extend(
            tree(&path)
                .into_iter()
                .map(|(inner, text)| (format!("{name}/{inner}"), text)),
        );
        files.extend(fs::read_to_string(&path).map(|text| (name, text)));
    }
    files
}
