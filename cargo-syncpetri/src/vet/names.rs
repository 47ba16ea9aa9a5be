//! Extracts the variables and the tokens of a piece of code.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::visit::{self, Visit};
use syn::{Expr, ExprPath, Macro, Pat, PatIdent, Token};

/// The variables that code reads, and those that it declares.
#[derive(Default)]
pub struct Variables {
    pub read: BTreeSet<String>,
    pub declared: BTreeSet<String>,
}

impl Variables {
    pub fn of(expr: &Expr) -> Self {
        let mut variables = Self::default();
        variables.visit_expr(expr);
        variables
    }

    pub fn declared_by(pattern: &Pat) -> BTreeSet<String> {
        let mut variables = Self::default();
        variables.visit_pat(pattern);
        variables.declared
    }
}

impl Visit<'_> for Variables {
    fn visit_expr_path(&mut self, path: &ExprPath) {
        self.read
            .extend(path.path.get_ident().map(ToString::to_string));
    }

    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        self.declared.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, mac: &Macro) {
        macro_arguments(mac)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}

/// The expressions that one of the allowed macros evaluates.
pub fn macro_arguments(mac: &Macro) -> Vec<Expr> {
    let arguments = mac.parse_body_with(|input: ParseStream<'_>| {
        let mut arguments = vec![input.parse::<Expr>()?];
        while !mac.path.is_ident("matches")
            && (input.parse::<Token![,]>().is_ok() || input.parse::<Token![;]>().is_ok())
        {
            arguments.extend(input.parse::<Expr>());
        }
        input.parse::<TokenStream>()?;
        Ok(arguments)
    });
    arguments.unwrap_or_default()
}

/// The last name in the path of a called function.
pub fn function_name(function: &Expr) -> Option<String> {
    match function {
        Expr::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        _ => None,
    }
}

/// Code as a flat list of tokens. Every kind of bracket becomes `(` or `)`, and `::` is two tokens.
pub struct FlatTokens(pub Vec<String>);

impl FlatTokens {
    pub fn of(code: &impl ToTokens) -> Self {
        let mut flat = Self(Vec::new());
        flat.add(code.to_token_stream());
        flat
    }

    fn add(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    self.0.push("(".into());
                    self.add(group.stream());
                    self.0.push(")".into());
                }
                TokenTree::Ident(name) => self
                    .0
                    .push(name.to_string().trim_start_matches("r#").into()),
                token => self.0.push(token.to_string()),
            }
        }
    }

    pub fn contains(&self, sequence: &[&str]) -> bool {
        self.0
            .windows(sequence.len())
            .any(|window| window == sequence)
    }

    /// The word after each occurrence of `phrase`.
    pub fn after<'a>(&'a self, sequence: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let windows = self.0.windows(sequence.len() + 1);
        windows.filter_map(move |window| {
            window
                .split_last()
                .filter(|(_, start)| *start == sequence)
                .map(|(last, _)| last.as_str())
        })
    }
}
