//! Finds the names, modules, macros and syntax that are not allowed anywhere in a reply.

use quote::quote;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Macro, Pat, Stmt};
use syncpetri_model::net::Net;

use super::names::{FlatTokens, macro_arguments};

/// The modules of the standard library that a reply may use. None of them does I/O or starts a
/// thread.
const ALLOWED_STD_MODULES: &[&str] = &[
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

/// The only macros that a reply may use.
const ALLOWED_MACROS: &[&str] = &["matches", "vec", "unreachable"];

/// Banned names, each group with the reason that its error gives. A name other than a keyword is
/// allowed if it is part of an operation's name, as `timeout` is of `recv_timeout`.
const BANNED_NAMES: &[(&[&str], &str)] = &[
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

/// Module names that are banned in every crate, so that `loom::thread` is caught like
/// `std::thread`.
const BANNED_MODULES: &[&str] = &["thread", "fs", "process", "env", "panic"];

pub fn check(net: &Net, items: &[Item]) -> Vec<String> {
    let tokens = FlatTokens::of(&quote!(#(#items)*));
    let mut checker = SyntaxChecker(Vec::new());
    items.iter().for_each(|item| checker.visit_item(item));
    let mut errors = checker.0;
    let is_modelled = |name: &str| {
        net.ops
            .iter()
            .any(|op| format!("_{}_", op.name).contains(&format!("_{name}_")))
    };
    for (names, why) in BANNED_NAMES {
        let used = names.iter().filter(|name| tokens.contains(&[name]));
        let is_keyword = |name: &str| syn::parse_str::<syn::Ident>(name).is_err();
        let refused = used.filter(|name| {
            !is_modelled(name) || is_keyword(name) || tokens.contains(&["mem", ":", ":", name])
        });
        errors.extend(refused.map(|name| format!("`{name}` is not allowed: {why}")));
    }
    for module in BANNED_MODULES {
        if tokens.contains(&[module, ":", ":"])
            || (tokens.contains(&[":", ":", module]) && !is_modelled(module))
        {
            errors.push(format!("the module `{module}` is not allowed"));
        }
    }
    for (position, token) in tokens.0.iter().enumerate() {
        if ["std", "core", "alloc"].contains(&token.as_str()) {
            let refused = modules_after(&tokens.0[position + 1..])
                .into_iter()
                .filter(|name| !ALLOWED_STD_MODULES.contains(name));
            errors.extend(refused.map(|name| format!("`{token}::{name}` is not allowed")));
        }
    }
    errors
}

/// The modules that are named by `rest`, the tokens after `std`: `mem` for `::mem::swap`, and both
/// for `::{mem, ptr}`. Anything else, as in `use std as s`, reaches the whole crate and gives `*`.
fn modules_after(rest: &[String]) -> Vec<&str> {
    match rest {
        [colon, _, open, group @ ..] if colon == ":" && open == "(" => {
            let mut names = Vec::new();
            let mut depth = 0;
            let mut is_path_start = true;
            for token in group {
                match token.as_str() {
                    ")" if depth == 0 => break,
                    name if is_path_start => names.push(name),
                    _ => {}
                }
                depth += i32::from(token == "(") - i32::from(token == ")");
                is_path_start = depth == 0 && token == ",";
            }
            names
        }
        [colon, _, name, ..] if colon == ":" => vec![name],
        _ => vec!["*"],
    }
}

/// Collects errors for the banned constructs that only the syntax tree shows.
struct SyntaxChecker(Vec<String>);

impl SyntaxChecker {
    fn check_condition(&mut self, condition: &Expr) {
        if super::names::Variables::of(condition).read.is_empty() {
            self.0
                .push("a condition is constant; each branch must depend on the real call".into());
        }
    }
}

impl Visit<'_> for SyntaxChecker {
    fn visit_macro(&mut self, mac: &Macro) {
        if !ALLOWED_MACROS.iter().any(|name| mac.path.is_ident(name)) {
            let name = FlatTokens::of(&mac.path).0.concat();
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
                FlatTokens::of(attribute.path()).0.concat()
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
