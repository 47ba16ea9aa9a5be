//! The public signatures and docs of some source files, without any code.

use std::collections::BTreeSet;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ImplItem, Item, ItemImpl, Lit, Meta, Signature, Type, Visibility};

#[derive(Default)]
struct Outline {
    text: String,
    public_types: BTreeSet<String>,
}

pub fn outline(sources: &[String]) -> Result<String> {
    let mut outline = Outline::default();
    for source in sources {
        let file: syn::File = syn::parse_str(source)?;
        outline.docs("//!", &file.attrs);
        file.items.iter().for_each(|item| outline.item(item));
    }
    Ok(outline.text)
}

impl Outline {
    fn item(&mut self, item: &Item) {
        match item {
            Item::Struct(it) if is_public(&it.vis) => {
                self.public_types.insert(it.ident.to_string());
                let is_open = it.fields.iter().all(|field| is_public(&field.vis));
                let fields = if is_open {
                    text(&it.fields)
                } else {
                    String::new()
                };
                self.docs("///", &it.attrs);
                self.text += &format!("pub struct {}{}{fields};\n\n", it.ident, text(&it.generics));
            }
            Item::Enum(it) if is_public(&it.vis) => {
                self.public_types.insert(it.ident.to_string());
                self.text += &format!("{}\n\n", text(it));
            }
            Item::Fn(it) if is_public(&it.vis) => self.function(&it.attrs, &it.sig),
            Item::Mod(it) if is_public(&it.vis) => {
                self.text += &format!("pub mod {} {{\n", it.ident);
                let items = it.content.iter().flat_map(|(_, items)| items);
                items.for_each(|item| self.item(item));
                self.text += "}\n\n";
            }
            Item::Impl(it) if self.names_public_type(&it.self_ty) => self.methods(it),
            _ => {}
        }
    }

    fn methods(&mut self, block: &ItemImpl) {
        let header = block.impl_token.span.join(block.self_ty.span());
        let header = header.as_ref().map(text).unwrap_or_default();
        self.text += &format!("{header} {{\n");
        for item in &block.items {
            match item {
                ImplItem::Fn(it) if is_public(&it.vis) => self.function(&it.attrs, &it.sig),
                _ => {}
            }
        }
        self.text += "}\n\n";
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature) {
        self.docs("///", attributes);
        self.text += &format!("pub {};\n\n", text(signature));
    }

    /// A derive is part of the interface too.
    fn docs(&mut self, opener: &str, attributes: &[Attribute]) {
        for attribute in attributes {
            if let Meta::NameValue(doc) = &attribute.meta
                && let Expr::Lit(literal) = &doc.value
                && let (Lit::Str(line), true) = (&literal.lit, doc.path.is_ident("doc"))
            {
                self.text += &format!("{opener}{}\n", line.value());
            } else if attribute.path().is_ident("derive") {
                self.text += &format!("{}\n", text(attribute));
            }
        }
    }

    fn names_public_type(&self, ty: &Type) -> bool {
        let Type::Path(ty) = ty else { return false };
        let mut names = ty.path.segments.iter();
        names.any(|name| self.public_types.contains(&name.ident.to_string()))
    }
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn text(code: &impl Spanned) -> String {
    code.span().source_text().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_interface_and_hides_the_rest() {
        let source = "/// A door.\npub struct Door { secret: u8 }\nstruct Hinge;\nimpl Hinge { pub fn oil() {} }
            impl Door {\n/// Opens it.\npub fn open(&self) -> u8 { self.secret }\nfn bolt() {} }";
        assert_eq!(
            outline(&[source.to_owned()]).unwrap(),
            "/// A door.\npub struct Door;\n\nimpl Door {\n/// Opens it.\npub fn open(&self) -> u8;\n\n}\n\n"
        );
    }
}
