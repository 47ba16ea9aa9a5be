//! The definition of a schema, and the expansion of one use.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Result, Token, braced, token};

use crate::pattern::{Attempt, Pattern};

syn::custom_keyword!(schema);

/// The most tokens that one use of a schema may expand to.
pub const MAX_EXPANSION: usize = 10_000;

/// `schema name { pattern => { members } … }`
#[derive(Clone, Debug)]
pub struct Schema {
    name: Ident,
    arms: Vec<Arm>,
}

#[derive(Clone, Debug)]
struct Arm {
    pattern: Pattern,
    template: Pattern,
}

impl Schema {
    /// The word that begins a use.
    pub fn name(&self) -> &Ident {
        &self.name
    }

    /// The members that a use stands for, by the first pattern that matches. `arguments` follow the
    /// schema's name, which is at `span`. They keep their spans, and all other tokens get `span`.
    pub fn expand(&self, arguments: &[TokenTree], span: Span) -> Result<TokenStream> {
        let end = arguments.last().map_or(span, TokenTree::span);
        let mut closest = (0, arguments.first().map_or(span, TokenTree::span));
        for Arm { pattern, template } in &self.arms {
            let mut attempt = Attempt::default();
            match pattern.match_all(arguments, end, &mut attempt) {
                Ok(()) if template.filled_size(&attempt.captures) > MAX_EXPANSION => {
                    let message = format!("this expands to more than {MAX_EXPANSION} tokens");
                    return Err(Error::new(span, message));
                }
                Ok(()) => return Ok(template.fill(&attempt.captures, span)),
                Err(place) if attempt.matched_parts > closest.0 => {
                    closest = (attempt.matched_parts, place);
                }
                Err(_) => {}
            }
        }
        Err(Error::new(closest.1, self.usage()))
    }

    fn usage(&self) -> String {
        let name = &self.name;
        let form = |arm: &Arm| format!("\n    {name} {}", arm.pattern.text());
        let forms: String = self.arms.iter().map(form).collect();
        format!("this does not fit the schema `{name}`, which is written:{forms}")
    }
}

impl Parse for Schema {
    fn parse(input: ParseStream) -> Result<Self> {
        input.parse::<schema>()?;
        let name = input.parse()?;
        let body;
        braced!(body in input);
        let mut arms = vec![body.parse()?];
        while !body.is_empty() {
            arms.push(body.parse()?);
        }
        Ok(Self { name, arms })
    }
}

impl Parse for Arm {
    fn parse(input: ParseStream) -> Result<Self> {
        let start = input.span();
        let mut tokens = Vec::new();
        while !(input.peek(Token![=>]) && input.peek3(token::Brace)) {
            if input.is_empty() {
                return Err(Error::new(start, "expected `pattern => { members }`"));
            }
            tokens.push(input.parse::<TokenTree>()?);
        }
        input.parse::<Token![=>]>()?;
        let members;
        braced!(members in input);
        let arm = Self {
            pattern: Pattern::parse(tokens)?,
            template: Pattern::parse(members.parse::<TokenStream>()?)?,
        };
        arm.validate(start)?;
        Ok(arm)
    }
}

impl Arm {
    fn validate(&self, start: Span) -> Result<()> {
        let refuse = |name: &Ident, why| Err(Error::new(name.span(), format!("`${name}` {why}")));
        if !self.pattern.is_one_member() {
            let message = "a pattern ends with `;` or `{ … }`, and has neither before its end";
            return Err(Error::new(start, message));
        }
        if let Some(name) = self.pattern.adjacent_variable() {
            return refuse(name, "follows another variable; put a token between them");
        }
        let bound = self.pattern.variables();
        for (position, name) in bound.iter().enumerate() {
            if bound[..position].contains(name) {
                return refuse(name, "appears twice in this pattern");
            }
        }
        let used = self.template.variables();
        match used.into_iter().find(|name| !bound.contains(name)) {
            Some(name) => refuse(name, "is not in the pattern"),
            None => Ok(()),
        }
    }
}
