//! What no reply may contain, wherever it stands.

use quote::quote;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Macro, Pat, Stmt};
use syncpetri_model::net::Net;

use super::names::{Words, macro_arguments};

/// The modules of the standard library that compute and do nothing else.
const STD_MODULES: &[&str] = &[
    "array",
    "borrow",
    "boxed",
    "cell",
    "clone",
    "cmp",
    "collections",
    "convert",
    "default",
    "future",
    "iter",
    "marker",
    "mem",
    "num",
    "ops",
    "option",
    "pin",
    "primitive",
    "ptr",
    "rc",
    "result",
    "slice",
    "string",
    "sync",
    "task",
    "time",
    "vec",
];

const MACROS: &[&str] = &["matches", "vec", "unreachable"];

/// Names that are refused unless an operation of the net is named after them, and why.
const NAMES: &[(&[&str], &str)] = &[
    (
        &["unwrap", "unwrap_err", "expect", "expect_err"],
        "it is an assertion; map each result to its class",
    ),
    (
        &["catch_unwind", "AssertUnwindSafe", "resume_unwind"],
        "a panic must reach the runtime",
    ),
    (
        &[
            "sleep",
            "sleep_until",
            "timeout",
            "yield_now",
            "park",
            "Instant",
        ],
        "the engine controls time",
    ),
    (
        &[
            "spawn",
            "spawn_blocking",
            "spawn_local",
            "block_on",
            "Runtime",
        ],
        "the engine runs all tasks",
    ),
    (
        &["forget", "leak", "ManuallyDrop"],
        "each value must be dropped",
    ),
    (
        &[
            "File",
            "Command",
            "TcpStream",
            "TcpListener",
            "UdpSocket",
            "UnixStream",
        ],
        "it reaches outside the test",
    ),
    (
        &["unsafe", "extern", "__private"],
        "the code must be plain, safe Rust",
    ),
    (
        &["loop", "while", "for"],
        "a call is made once, without loops",
    ),
];

/// Modules of any crate that are refused.
const MODULES: &[&str] = &["thread", "fs", "process", "env", "panic"];

pub fn check(net: &Net, items: &[Item]) -> Vec<String> {
    let words = Words::of(&quote!(#(#items)*));
    let mut syntax = Syntax(Vec::new());
    items.iter().for_each(|item| syntax.visit_item(item));
    let mut errors = syntax.0;
    let is_modelled = |name: &str| {
        net.ops
            .iter()
            .any(|op| format!("_{}_", op.name).contains(&format!("_{name}_")))
    };
    for (names, why) in NAMES {
        let used = names.iter().filter(|name| words.contains(&[name]));
        let is_keyword = |name: &str| syn::parse_str::<syn::Ident>(name).is_err();
        let refused = used.filter(|name| {
            !is_modelled(name) || is_keyword(name) || words.contains(&["mem", ":", ":", name])
        });
        errors.extend(refused.map(|name| format!("`{name}` is not allowed: {why}")));
    }
    for module in MODULES {
        if words.contains(&[module, ":", ":"])
            || (words.contains(&[":", ":", module]) && !is_modelled(module))
        {
            errors.push(format!("the module `{module}` is not allowed"));
        }
    }
    for (position, word) in words.0.iter().enumerate() {
        if ["std", "core", "alloc"].contains(&word.as_str()) {
            let refused = modules_after(&words.0[position + 1..])
                .into_iter()
                .filter(|name| !STD_MODULES.contains(name));
            errors.extend(refused.map(|name| format!("`{word}::{name}` is not allowed")));
        }
    }
    errors
}

/// The names that a path or an import goes on with. Anything else counts as the whole crate.
fn modules_after(rest: &[String]) -> Vec<&str> {
    match rest {
        [colon, _, open, group @ ..] if colon == ":" && open == "(" => {
            let mut names = Vec::new();
            let mut depth = 0;
            let mut starts = true;
            for word in group {
                match word.as_str() {
                    ")" if depth == 0 => break,
                    name if starts => names.push(name),
                    _ => {}
                }
                depth += i32::from(word == "(") - i32::from(word == ")");
                starts = depth == 0 && word == ",";
            }
            names
        }
        [colon, _, name, ..] if colon == ":" => vec![name],
        _ => vec!["*"],
    }
}

struct Syntax(Vec<String>);

impl Syntax {
    fn check_condition(&mut self, condition: &Expr) {
        if super::names::Variables::of(condition).read.is_empty() {
            self.0
                .push("a condition is constant; each branch must depend on the real call".into());
        }
    }
}

impl Visit<'_> for Syntax {
    fn visit_macro(&mut self, mac: &Macro) {
        if !MACROS.iter().any(|name| mac.path.is_ident(name)) {
            let name = Words::of(&mac.path).0.concat();
            self.0.push(format!("the macro `{name}!` is not allowed; the code asserts nothing and only makes its calls"));
        }
        macro_arguments(mac)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if !["doc", "allow", "derive"]
            .iter()
            .any(|name| attribute.path().is_ident(name))
        {
            self.0.push(format!(
                "the attribute `{}` is not allowed",
                Words::of(attribute.path()).0.concat()
            ));
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        if matches!(statement, Stmt::Item(item) if !matches!(item, Item::Use(_))) {
            self.0
                .push("a function may declare no items other than `use`".into());
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_expr_if(&mut self, branch: &syn::ExprIf) {
        self.check_condition(&branch.cond);
        visit::visit_expr_if(self, branch);
    }

    fn visit_pat(&mut self, pattern: &Pat) {
        if let Pat::Guard(guarded) = pattern {
            self.check_condition(&guarded.guard);
        }
        visit::visit_pat(self, pattern);
    }
}
