//! Half-typed and oversized input gives errors, never a panic or a hang.

mod nets;

use proc_macro2::{Group, TokenStream, TokenTree};
use syncpetri_syntax::{compile, load};

fn flatten(tokens: TokenStream, all: &mut Vec<TokenTree>) {
    for token in tokens {
        all.push(token.clone());
        if let TokenTree::Group(group) = token {
            flatten(group.stream(), all);
        }
    }
}

#[derive(Clone)]
enum Edit {
    /// Drops the token and the rest of its group.
    Truncate,
    Replace(Vec<TokenTree>),
}

/// Edits the token that is `position` tokens ahead, in the order of [`flatten`].
fn edited(tokens: TokenStream, position: &mut isize, edit: &Edit) -> TokenStream {
    let mut output = Vec::new();
    for token in tokens {
        *position -= 1;
        match (token, edit) {
            (_, Edit::Truncate) if *position == -1 => break,
            (_, Edit::Replace(others)) if *position == -1 => output.extend(others.clone()),
            (TokenTree::Group(group), _) => {
                let content = edited(group.stream(), position, edit);
                output.push(Group::new(group.delimiter(), content).into());
            }
            (token, _) => output.push(token),
        }
    }
    output.into_iter().collect()
}

#[test]
fn edited_nets_are_refused_or_load_again() {
    let cases = std::env::var("SYNCPETRI_FUZZ_CASES").map_or(150, |text| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for sample in nets::samples() {
        let original: TokenStream = sample.parse().unwrap();
        assert!(compile(original.clone()).error.is_none());
        let mut all = Vec::new();
        flatten(original.clone(), &mut all);
        let words: Vec<_> = all
            .iter()
            .filter(|it| matches!(it, TokenTree::Ident(_)))
            .collect();
        for _ in 0..cases {
            let position = random.usize(..all.len());
            let other = random.choice(&all).unwrap().clone();
            let edit = match random.u8(..6) {
                0 => Edit::Truncate,
                1 => Edit::Replace(vec![]),
                2 => Edit::Replace(vec![other]),
                3 => Edit::Replace(vec![other, all[position].clone()]),
                _ => Edit::Replace(vec![(*random.choice(&words).unwrap()).clone()]),
            };
            let input = edited(original.clone(), &mut (position as isize), &edit);
            let compiled = compile(input.clone());
            for module in compiled.modules {
                let Some((instance, source)) = module.content else {
                    assert!(compiled.error.is_some(), "broken without an error: {input}");
                    refused += 1;
                    continue;
                };
                assert_eq!(load(&source).ok(), Some(instance), "{input}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0 && refused > 0);
}

#[test]
fn oversized_input_is_refused_by_name() {
    let numbered = |count, entry: &dyn Fn(usize) -> String| (0..count).map(entry).collect();
    let net = |members: String| format!("net n {{ handle H = 1; place P; {members} }}");
    let op = |body: String| net(format!("op f(&H) {{ {body} }}"));
    let waiter = |n| format!("async op a{n}(&H) {{ Done {{}} }}");
    let cases: [(String, &str); 13] = [
        (op("let x = (1, 2, 3, 4, 5, 6, 7);".into()), "nest them"),
        (op("(".repeat(5000) + &")".repeat(5000)), "nest more than"),
        (op(format!("when {}true;", "!".repeat(5000))), "terms"),
        (op(format!("P = 1{};", " + 1".repeat(5000))), "terms"),
        (op("if true {} else ".repeat(5000) + "{}"), "nest more than"),
        (op("put P;".repeat(70_000)), "tokens"),
        (net(numbered(1100, &|n| format!("place P{n};"))), "members"),
        (numbered(300, &|n| format!("net n{n} {{}}")), "items"),
        (
            net(format!("scenario s {{ {} }}", "drop h;".repeat(11_000))),
            "events",
        ),
        (
            net(numbered(40, &|n| format!("color C{}: (C{n}, C{n});", n + 1)) + "color C0: bool;"),
            "parts in all",
        ),
        (
            op("for w in New {".repeat(20) + &"}".repeat(20))
                .replace("place P;", &numbered(9, &waiter)),
            "parts",
        ),
        (
            "schema s { $x; => { s $x; s $x; } } net n { s a; }".into(),
            "deep",
        ),
        (
            "schema s { $x; => { s $x $x $x $x; } } net n { s a; }".into(),
            "expands to",
        ),
    ];
    for (source, expected) in cases {
        let error = compile(source.parse().unwrap()).error.expect(expected);
        assert!(error.to_string().contains(expected), "{expected}: {error}");
    }
}
