//! Finds the orderings in a crate's source, and makes a copy in which a variable turns any one into `Relaxed`.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::eval::mutants::find_unbuilt;
use crate::eval::target::Switch;
use crate::files;

/// The variable that holds the number of the site to weaken.
const CHOSEN: &str = "WEAKENED_ORDERING";

/// It asks the C library, since a static or a thread-local would add to what the engines see.
const SELECTOR: &str = r#"
#[allow(unsafe_code)]
pub(crate) fn weakened(site: i32, ordering: std::sync::atomic::Ordering) -> std::sync::atomic::Ordering {
    use std::ffi::c_char;
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *const c_char;
        fn atoi(digits: *const c_char) -> i32;
    }
    let chosen = unsafe { getenv(c"WEAKENED_ORDERING".as_ptr()) };
    if !chosen.is_null() && unsafe { atoi(chosen) } == site {
        return std::sync::atomic::Ordering::Relaxed;
    }
    ordering
}
"#;

const ORDERINGS: [&str; 4] = ["Acquire", "Release", "AcqRel", "SeqCst"];

/// One ordering other than `Relaxed`.
pub struct Site {
    /// Its position among all, from 1.
    pub number: usize,
    /// From the folder that was searched.
    pub file: String,
    pub label: String,
}

/// The orderings of one file, but for those in code for formatting.
#[derive(Default)]
struct Found {
    function: String,
    sites: Vec<(Range<usize>, String)>,
}

impl Site {
    pub fn switch(&self) -> Switch {
        (CHOSEN, self.number.to_string())
    }
}

/// Rewrites the files in `folder`, below the `src` of the crate at `root`. Folders named `tests` are left out.
pub fn make_switchable(root: &Path, folder: &str) -> Result<Vec<Site>> {
    let folder = root.join("src").join(folder);
    let mut sites = Vec::new();
    for (file, source) in files::read_tree(&folder)? {
        let is_test = file.components().any(|part| part.as_os_str() == "tests");
        if file.extension().is_some_and(|it| it == "rs") && !is_test {
            let name = file.display().to_string();
            let text = switched(&String::from_utf8(source)?, &name, &mut sites)?;
            files::write(&folder.join(file), text)?;
        }
    }
    let library = root.join("src/lib.rs");
    files::write(&library, files::read(&library)? + SELECTOR)?;
    Ok(sites)
}

fn switched(source: &str, file: &str, sites: &mut Vec<Site>) -> Result<String> {
    let mut found = Found::default();
    found.visit_file(&syn::parse_str(source)?);
    let mut unbuilt = Vec::new();
    find_unbuilt(syn::parse_str(source)?, &mut unbuilt);
    let mut text = String::new();
    let mut done = 0;
    for (bytes, label) in found.sites {
        if unbuilt.iter().any(|code| code.contains(&bytes.start)) {
            continue;
        }
        let number = sites.len() + 1;
        text += &source[done..bytes.start];
        done = bytes.end;
        text += &format!("crate::weakened({number}, {})", &source[bytes]);
        sites.push(Site {
            number,
            file: file.to_owned(),
            label: format!("{file}:{label}"),
        });
    }
    Ok(text + &source[done..])
}

impl Visit<'_> for Found {
    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.function = signature.ident.to_string();
    }

    fn visit_item(&mut self, item: &syn::Item) {
        let outer = self.function.clone();
        syn::visit::visit_item(self, item);
        self.function = outer;
    }

    fn visit_expr_path(&mut self, expression: &syn::ExprPath) {
        let mut names = expression.path.segments.iter().rev().map(|it| &it.ident);
        let Some(name) = names.next() else { return };
        let is_ordering = ORDERINGS.iter().any(|ordering| name == ordering)
            && names.next().is_none_or(|owner| owner == "Ordering");
        if is_ordering && self.function != "fmt" {
            let start = expression.span().start();
            let label = format!(
                "{}:{} {} `{name}`",
                start.line,
                start.column + 1,
                self.function
            );
            self.sites.push((expression.span().byte_range(), label));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn switches_each_ordering_and_nothing_of_the_same_name() {
        let source = "use Ordering::Release; fn f() -> Acquire { a.cas(Release, Ordering::SeqCst, Relaxed); Acquire::new(Step::Release) } \
            #[cfg(test)] fn g() { a.load(Acquire) } fn fmt() { a.load(Acquire) }";
        let mut sites = Vec::new();
        let text = switched(source, "a.rs", &mut sites).unwrap();
        let wanted = "(crate::weakened(1, Release), crate::weakened(2, Ordering::SeqCst),";
        assert_eq!(text, source.replace("(Release, Ordering::SeqCst,", wanted));
        assert_eq!(sites[1].label, "a.rs:1:59 f `SeqCst`");
    }
}
