//! The items of one `petri_net!`: nets, instances and schemas.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Result, Token, Visibility};
use syncpetri_schemas::Schema;

use super::expr::{Expr, sum};
use super::{braces, doc, eat, eat_word, name, next_word, optional_angles};

pub enum Item {
    Schema(UserSchema),
    Net(NetItem),
}

#[derive(Clone)]
pub struct UserSchema {
    pub schema: Schema,
    pub tokens: TokenStream,
}

/// What a net's module needs, even if the rest cannot be parsed.
#[derive(Clone)]
pub struct Header {
    pub doc: String,
    pub vis: Visibility,
    pub name: Ident,
}

pub struct NetItem {
    pub header: Header,
    pub params: Vec<Ident>,
    pub base: Option<Base>,
    /// An instance has none.
    pub body: Option<TokenStream>,
}

/// `path<args>`, after `=` or `extends`.
pub struct Base {
    pub path: TokenStream,
    /// The last name in the path.
    pub name: Ident,
    pub args: Vec<Expr>,
}

impl Base {
    /// Whether the path is a bare name, which may be that of a net in the same `petri_net!`.
    pub fn is_bare(&self) -> bool {
        self.path.clone().into_iter().count() == 1
    }

    pub fn span(&self) -> Span {
        self.name.span()
    }
}

/// Parses an item. As soon as a net has a name, `header` is set.
pub fn item(input: ParseStream, header: &mut Option<Header>) -> Result<Item> {
    let doc = doc(input)?;
    if next_word(input).is_some_and(|word| word == "schema") {
        let tokens = input.cursor().token_stream();
        let schema = input.parse()?;
        return Ok(Item::Schema(UserSchema { schema, tokens }));
    }
    let vis = input.parse()?;
    if !eat_word(input, "net") {
        return Err(input.error("expected `net` or `schema`"));
    }
    let name = name(input)?;
    let mut net = NetItem {
        header: header.insert(Header { doc, vis, name }).clone(),
        params: Vec::new(),
        base: None,
        body: None,
    };
    if eat::<Token![=]>(input) {
        net.base = Some(base(input)?);
        input.parse::<Token![;]>()?;
    } else {
        net.params = optional_angles(input, param)?;
        net.base = eat_word(input, "extends")
            .then(|| base(input))
            .transpose()?;
        net.body = Some(braces(input, |body| body.parse())?);
    }
    Ok(Item::Net(net))
}

fn param(input: ParseStream) -> Result<Ident> {
    input.parse::<Token![const]>()?;
    let name = name(input)?;
    input.parse::<Token![:]>()?;
    if eat_word(input, "u32") || eat_word(input, "usize") {
        Ok(name)
    } else {
        Err(input.error("expected `u32` or `usize`: a net's parameters are integers"))
    }
}

fn base(input: ParseStream) -> Result<Base> {
    let mut path = input.parse::<Option<Token![::]>>()?.into_token_stream();
    loop {
        let name = Ident::parse_any(input)?;
        path.extend([TokenTree::from(name.clone())]);
        match input.parse::<Option<Token![::]>>()? {
            Some(separator) => separator.to_tokens(&mut path),
            None => {
                let args = optional_angles(input, sum)?;
                return Ok(Base { path, name, args });
            }
        }
    }
}
