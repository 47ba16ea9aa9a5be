//! The Rust type of a color.

use proc_macro2::TokenStream;
use quote::quote;
use syncpetri_model::ColorId;
use syncpetri_model::net::{Color, Net, Type};

use super::{ident, rust_type};

pub fn item(net: &Net, id: ColorId) -> TokenStream {
    let color = &net.colors[id];
    let name = ident(&color.name);
    let doc = format!("The color `{name}`.");
    let target = match color.domain.ty() {
        Type::Enum(own) if own == id => return enumeration(color, id, &doc),
        Type::Fresh(own) if own == id => quote!(::syncpetri::Message),
        ty => rust_type(net, &ty),
    };
    quote! {
        #[doc = #doc]
        pub type #name = #target;
    }
}

fn enumeration(color: &Color, id: ColorId, doc: &str) -> TokenStream {
    let private = quote!(::syncpetri::__private);
    let name = ident(&color.name);
    let id = id.raw();
    let variants: Vec<_> = color.variants.iter().map(|name| ident(name)).collect();
    let docs = variants
        .iter()
        .map(|variant| format!("`{name}::{variant}` in the net."));
    quote! {
        #[doc = #doc]
        #[derive(
            ::core::clone::Clone,
            ::core::marker::Copy,
            ::core::fmt::Debug,
            ::core::cmp::PartialEq,
            ::core::cmp::Eq,
        )]
        pub enum #name {
            #(#[doc = #docs] #variants,)*
        }

        impl #private::ToValue for #name {
            fn to_value(&self) -> #private::Value {
                #private::Value::Variant(#private::ColorId::from_raw(#id), *self as _)
            }
        }

        impl #private::FromValue for #name {
            fn from_value(value: &#private::Value, _: &#private::Messages) -> Self {
                let position = #private::variant_position(value);
                [#(Self::#variants),*][position as ::core::primitive::usize]
            }
        }
    }
}
