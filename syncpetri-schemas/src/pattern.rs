//! Tokens with `$variables` among them: what an arm matches, and what it writes.
//!
//! Matching never backtracks. A variable takes at least one token, and ends at the first place
//! where the fixed parts that follow it appear.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use syn::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Token(TokenTree),
    Group(Delimiter, Pattern),
    Variable(Ident),
}

pub(crate) type Captures = HashMap<String, Vec<TokenTree>>;

/// One attempt to match, and how far it came.
#[derive(Default)]
pub(crate) struct Attempt {
    pub captures: Captures,
    pub matched_parts: usize,
}

impl Pattern {
    pub fn parse(tokens: impl IntoIterator<Item = TokenTree>) -> Result<Self> {
        let mut parts = Vec::new();
        let mut tokens = tokens.into_iter();
        while let Some(token) = tokens.next() {
            parts.push(match token {
                TokenTree::Punct(dollar) if dollar.as_char() == '$' => match tokens.next() {
                    Some(TokenTree::Ident(name)) => Part::Variable(name),
                    _ => return Err(Error::new(dollar.span(), "expected a name after `$`")),
                },
                TokenTree::Group(group) => {
                    Part::Group(group.delimiter(), Self::parse(group.stream())?)
                }
                token => Part::Token(token),
            });
        }
        Ok(Self(parts))
    }

    /// Its variables, in order.
    pub fn variables(&self) -> Vec<&Ident> {
        let of_part = |part| match part {
            &Part::Token(_) => Vec::new(),
            Part::Group(_, inner) => inner.variables(),
            Part::Variable(name) => vec![name],
        };
        self.0.iter().flat_map(of_part).collect()
    }

    /// A variable that directly follows another, so that nothing says where the first ends.
    pub fn adjacent_variable(&self) -> Option<&Ident> {
        let mut parts = self.0.iter().enumerate();
        parts.find_map(|(position, part)| match (part, self.0.get(position + 1)) {
            (Part::Variable(_), Some(Part::Variable(second))) => Some(second),
            (Part::Group(_, inner), _) => inner.adjacent_variable(),
            _ => None,
        })
    }

    /// Whether it ends as a member does, at its first `;` or `{ … }`.
    pub fn is_one_member(&self) -> bool {
        let end = self.0.iter().position(|part| match part {
            Part::Token(token) => token.to_string() == ";",
            Part::Group(delimiter, _) => *delimiter == Delimiter::Brace,
            Part::Variable(_) => false,
        });
        end.is_some_and(|end| end + 1 == self.0.len())
    }

    /// Matches all of `tokens`, or gives the place where they differ; `end` if they run out.
    pub fn match_all(
        &self,
        mut tokens: &[TokenTree],
        end: Span,
        attempt: &mut Attempt,
    ) -> std::result::Result<(), Span> {
        for (position, part) in self.0.iter().enumerate() {
            let first = tokens.first().ok_or(end)?;
            let mut length = 1;
            match (part, first) {
                (Part::Variable(name), _) => {
                    length = capture_length(&self.0[position + 1..], tokens);
                    let capture = tokens[..length].to_vec();
                    attempt.captures.insert(name.to_string(), capture);
                }
                _ if !part.begins(first) => return Err(first.span()),
                (Part::Group(_, inner), TokenTree::Group(group)) => {
                    let content: Vec<_> = group.stream().into_iter().collect();
                    inner.match_all(&content, group.span_close(), attempt)?;
                }
                _ => {}
            }
            attempt.matched_parts += 1;
            tokens = &tokens[length..];
        }
        tokens.first().map_or(Ok(()), |extra| Err(extra.span()))
    }

    /// How many tokens [`fill`](Self::fill) would write.
    pub fn filled_size(&self, captures: &Captures) -> usize {
        let size = |part: &Part| match part {
            Part::Token(_) => 1,
            Part::Group(_, inner) => 1 + inner.filled_size(captures),
            Part::Variable(name) => captures[&name.to_string()].iter().map(tree_size).sum(),
        };
        self.0.iter().map(size).sum()
    }

    /// Writes it out. Captured tokens keep their spans, and the others get `span`.
    pub fn fill(&self, captures: &Captures, span: Span) -> TokenStream {
        let mut output = Vec::new();
        for part in &self.0 {
            let mut token = match part {
                Part::Token(token) => token.clone(),
                Part::Group(delimiter, inner) => {
                    Group::new(*delimiter, inner.fill(captures, span)).into()
                }
                Part::Variable(name) => {
                    output.extend_from_slice(&captures[&name.to_string()]);
                    continue;
                }
            };
            token.set_span(span);
            output.push(token);
        }
        output.into_iter().collect()
    }

    /// How a use looks, for messages.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut glued = true;
        for part in &self.0 {
            let word = match part {
                Part::Token(token) => token.to_string(),
                Part::Variable(name) => format!("${name}"),
                Part::Group(Delimiter::Brace, inner) => format!("{{ {} }}", inner.text()),
                Part::Group(Delimiter::Bracket, inner) => format!("[{}]", inner.text()),
                Part::Group(_, inner) => format!("({})", inner.text()),
            };
            if !glued && !word.starts_with([',', ';', ':', '(']) {
                text.push(' ');
            }
            text += &word;
            glued = matches!(part, Part::Token(TokenTree::Punct(punct))
                if punct.spacing() == Spacing::Joint);
        }
        text
    }
}

impl Part {
    /// Whether `token` is this fixed part, whatever it contains.
    fn begins(&self, token: &TokenTree) -> bool {
        match (self, token) {
            (Self::Group(delimiter, _), TokenTree::Group(group)) => *delimiter == group.delimiter(),
            (Self::Variable(_), _) | (Self::Group(..), _) | (_, TokenTree::Group(_)) => false,
            (Self::Token(expected), _) => expected.to_string() == token.to_string(),
        }
    }
}

fn capture_length(following: &[Part], tokens: &[TokenTree]) -> usize {
    // An operator such as `->` is several tokens, and ends a capture only as a whole.
    let is_punct = |part: &&Part| matches!(part, Part::Token(TokenTree::Punct(_)));
    let operator = following.iter().take_while(is_punct).count();
    let Some(stop) = following.get(..operator.max(1)) else {
        return tokens.len();
    };
    let stops_at = |window: &[TokenTree]| stop.iter().zip(window).all(|(a, b)| a.begins(b));
    let found = tokens[1..].windows(stop.len()).position(stops_at);
    found.map_or(tokens.len(), |skipped| skipped + 1)
}

fn tree_size(token: &TokenTree) -> usize {
    match token {
        TokenTree::Group(group) => {
            let content = group.stream().into_iter();
            1 + content.map(|inner| tree_size(&inner)).sum::<usize>()
        }
        _ => 1,
    }
}
