//! Seeded edits of valid input, such as a person makes while typing.

use proc_macro2::{Group, Literal, TokenStream, TokenTree};

/// How many edits of each sample are tried. A longer run sets `SYNCPETRI_FUZZ_CASES`.
pub fn cases() -> usize {
    std::env::var("SYNCPETRI_FUZZ_CASES").map_or(150, |text| text.parse().unwrap())
}

/// An endless series of inputs that differ from `original` in one token, or a few.
pub fn of_tokens(original: TokenStream) -> impl Iterator<Item = TokenStream> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut all = Vec::new();
    flatten(original.clone(), &mut all);
    let is_word = |token: &&TokenTree| matches!(token, TokenTree::Ident(_));
    let words: Vec<_> = all.iter().filter(is_word).cloned().collect();
    std::iter::repeat_with(move || {
        let rounds = if random.u8(..4) == 0 { 3 } else { 1 };
        (0..rounds).fold(original.clone(), |tokens, _| {
            let position = random.usize(..all.len());
            let other = random.choice(&all).unwrap().clone();
            let number = random
                .choice([0, 1, 2, 65_536, u32::MAX.into(), u64::MAX])
                .unwrap();
            let edit = match random.u8(..8) {
                0 => Edit::Truncate,
                1 => Edit::Replace(vec![]),
                2 => Edit::Replace(vec![other]),
                3 => Edit::Replace(vec![other, all[position].clone()]),
                4 => Edit::Replace(vec![Literal::u64_unsuffixed(number).into()]),
                _ => Edit::Replace(vec![random.choice(&words).unwrap().clone()]),
            };
            edited(tokens, &mut (position as isize), &edit)
        })
    })
}

/// An endless series of texts in which a stretch of `original` is cut, repeated or replaced.
pub fn of_text(original: &str) -> impl Iterator<Item = String> {
    const STRAYS: [&str; 12] = [
        "\"", "'", "/*", "//", "\r", "\n", "\0", "\u{feff}", "é", "r#", "{", ")",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let chars: Vec<char> = original.chars().collect();
    std::iter::repeat_with(move || {
        let start = random.usize(..chars.len());
        let end = (start + random.usize(..12)).min(chars.len());
        let middle = match random.u8(..8) {
            0 | 1 => String::new(),
            2 => String::from_iter(&chars[start..end]).repeat(2),
            3 => String::from_iter(&chars[start..end]).repeat(3_000),
            _ => random.choice(STRAYS).unwrap().to_owned(),
        };
        String::from_iter(&chars[..start]) + &middle + &String::from_iter(&chars[end..])
    })
}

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
