//! Turns the methods of a type into the functions of a suite with no model.
//!
//! It reads the signatures as text, without resolving types, and uses `u8` for each type parameter.
//! Where it guesses wrong the function does not compile, and `from_type` removes it.

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::{
    FnArg, GenericArgument, Generics, ImplItem, Item, ItemImpl, Pat, PathArguments, ReturnType,
    Type,
};

use crate::library::Signature;

const SCALARS: [&str; 11] = [
    "bool", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
];
/// The value of each integer argument of a constructor, which is usually a capacity. It is small so
/// that a short scenario can fill the container.
const CAPACITY: &str = "2";

/// The parts of a suite's module.
pub struct SuiteParts {
    /// The name of the handle.
    pub handle: String,
    /// Its type, with arguments.
    pub ty: String,
    /// Expressions that may construct it, the best first.
    pub constructors: Vec<String>,
    pub calls: Vec<Call>,
    /// The methods that have no function.
    pub left_out: Vec<String>,
}

pub struct Call {
    pub name: String,
    /// The function, on three lines.
    pub lines: [String; 3],
}

/// One method, and the type parameters that are in scope there.
struct Method<'a> {
    signature: &'a syn::Signature,
    parameters: Vec<String>,
    handle: &'a str,
}

impl SuiteParts {
    pub fn of(listed: &Signature) -> Result<Self> {
        let is_impl = |line: &String| line.starts_with("impl") || line.starts_with("unsafe impl");
        let first_impl = listed.source.iter().position(is_impl);
        let (declaration, impls) = listed
            .source
            .split_at(first_impl.unwrap_or(listed.source.len()));
        let generics = match syn::parse_str(&declaration.join("\n")) {
            Ok(Item::Struct(item)) => Some(item.generics),
            Ok(Item::Enum(item)) => Some(item.generics),
            _ => None,
        };
        let generics =
            generics.with_context(|| format!("`{}` is not a struct or an enum", listed.path))?;
        let handle = listed.path.rsplit("::").next().unwrap_or_default();
        let mut parts = Self {
            handle: handle.to_owned(),
            ty: format!("{}{}", listed.path, arguments(&generics)),
            constructors: Vec::new(),
            calls: Vec::new(),
            left_out: Vec::new(),
        };
        for block in inherent_impls(impls)? {
            for item in &block.items {
                let ImplItem::Fn(function) = item else {
                    continue;
                };
                let generics = [&block.generics, &function.sig.generics];
                let parameters = generics.into_iter().flat_map(Generics::type_params);
                let is_deprecated = |attr: &syn::Attribute| attr.path().is_ident("deprecated");
                if !function.attrs.iter().any(is_deprecated) {
                    parts.add(&Method {
                        signature: &function.sig,
                        parameters: parameters.map(|param| param.ident.to_string()).collect(),
                        handle,
                    });
                }
            }
        }
        parts.constructors.push(format!("{handle}::default()"));
        Ok(parts)
    }

    fn add(&mut self, method: &Method<'_>) {
        let name = method.signature.ident.to_string();
        let is_known =
            self.calls.iter().any(|call| call.name == name) || self.left_out.contains(&name);
        if method.signature.receiver().is_none() {
            let position = if name == "new" {
                0
            } else {
                self.constructors.len()
            };
            if let Some(constructor) = method.constructor() {
                self.constructors.insert(position, constructor);
            }
        } else if !is_known {
            match method.function() {
                Some(lines) => self.calls.push(Call { name, lines }),
                None => self.left_out.push(name),
            }
        }
    }
}

/// `<u8, u8>` for `<K, V, S = RandomState>`.
fn arguments(generics: &Generics) -> String {
    let arguments: Vec<_> = generics
        .params
        .iter()
        .filter_map(|param| match param {
            syn::GenericParam::Lifetime(_) => Some("'static"),
            syn::GenericParam::Type(param) => param.default.is_none().then_some("u8"),
            syn::GenericParam::Const(param) => param.default.is_none().then_some(CAPACITY),
        })
        .collect();
    if arguments.is_empty() {
        String::new()
    } else {
        format!("<{}>", arguments.join(", "))
    }
}

/// Parses the `impl` blocks that are not for a trait. The listing has `;` in place of each body, so
/// `{}` is put back first.
fn inherent_impls(lines: &[String]) -> Result<Vec<ItemImpl>> {
    let with_body = |line: &String| match line.strip_suffix(';') {
        Some(head) if !head.trim_start().starts_with("type ") => format!("{head} {{}}\n"),
        _ => format!("{line}\n"),
    };
    let file = syn::parse_file(&lines.iter().map(with_body).collect::<String>())?;
    let blocks = file.items.into_iter().filter_map(|item| match item {
        Item::Impl(block) if block.trait_.is_none() => Some(block),
        _ => None,
    });
    Ok(blocks.collect())
}

/// The last name of a path type, and its type arguments.
fn name_and_arguments(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(ty) = ty else { return None };
    let last = ty.path.segments.last()?;
    let mut types = Vec::new();
    if let PathArguments::AngleBracketed(arguments) = &last.arguments {
        types.extend(arguments.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        }));
    }
    Some((last.ident.to_string(), types))
}

impl Method<'_> {
    fn constructor(&self) -> Option<String> {
        let ReturnType::Type(_, ty) = &self.signature.output else {
            return None;
        };
        let argument = |input: &FnArg| {
            let FnArg::Typed(input) = input else {
                return None;
            };
            Some(match self.scalar(&input.ty)?.as_str() {
                "bool" => "false",
                _ => CAPACITY,
            })
        };
        let arguments: Vec<_> = self
            .signature
            .inputs
            .iter()
            .map(argument)
            .collect::<Option<_>>()?;
        let name = &self.signature.ident;
        (self.comparable_type(ty)? == self.handle)
            .then(|| format!("{}::{name}({})", self.handle, arguments.join(", ")))
    }

    fn function(&self) -> Option<[String; 3]> {
        let mut params = Vec::new();
        let mut arguments = Vec::new();
        for (position, input) in self.signature.inputs.iter().enumerate() {
            let FnArg::Typed(input) = input else {
                let receiver = input.to_token_stream().to_string();
                let passing = match (receiver.contains('&'), receiver.contains("mut ")) {
                    (true, true) => "&mut ",
                    (true, false) => "&",
                    (false, _) => "",
                };
                params.push(format!("this: {passing}{}", self.handle));
                continue;
            };
            let name = match &*input.pat {
                Pat::Ident(name) => name.ident.to_string(),
                _ => format!("arg{position}"),
            };
            let (ty, borrow) = match &*input.ty {
                Type::Reference(ty) if ty.mutability.is_none() => (&*ty.elem, "&"),
                ty => (ty, ""),
            };
            params.push(format!("{name}: {}", self.scalar(ty)?));
            arguments.push(format!("{borrow}{name}"));
        }
        let (result, conversion) = match &self.signature.output {
            ReturnType::Default => (String::new(), ";"),
            ReturnType::Type(_, ty) => {
                let (ty, conversion) = self.comparable_result(ty)?;
                (format!(" -> {ty}"), conversion)
            }
        };
        let (keyword, wait) = match self.signature.asyncness {
            Some(_) => ("async ", ".await"),
            None => ("", ""),
        };
        let name = &self.signature.ident;
        Some([
            format!("{keyword}fn {name}({}){result} {{", params.join(", ")),
            format!(
                "    this.{name}({}){wait}{conversion}",
                arguments.join(", ")
            ),
            "}".to_owned(),
        ])
    }

    fn scalar(&self, ty: &Type) -> Option<String> {
        let (name, _) = name_and_arguments(ty)?;
        if self.parameters.contains(&name) {
            return Some("u8".to_owned());
        }
        SCALARS.contains(&name.as_str()).then_some(name)
    }

    /// The type as the suite writes it, if it needs no conversion.
    fn comparable_type(&self, ty: &Type) -> Option<String> {
        let all = |types: Vec<&Type>| {
            let types: Option<Vec<_>> = types
                .into_iter()
                .map(|ty| self.comparable_type(ty))
                .collect();
            Some(types?.join(", "))
        };
        if let Type::Tuple(tuple) = ty {
            return Some(format!("({})", all(tuple.elems.iter().collect())?));
        }
        let (name, types) = name_and_arguments(ty)?;
        match (name.as_str(), types.len()) {
            ("Option" | "Vec", 1) | ("Result", 2) => Some(format!("{name}<{}>", all(types)?)),
            _ if name == "Self" || name == self.handle => Some(self.handle.to_owned()),
            _ => self.scalar(ty),
        }
    }

    /// Converts a return type to one whose values can be compared. Returns that type and the call
    /// that converts, such as `Option<u8>` and `.cloned()` for `Option<&V>`.
    fn comparable_result(&self, ty: &Type) -> Option<(String, &'static str)> {
        if let Some(unchanged) = self.comparable_type(ty) {
            return Some((unchanged, ""));
        }
        let (name, types) = name_and_arguments(ty)?;
        let inner = *types.first()?;
        let referent = match inner {
            Type::Reference(ty) => self.comparable_type(&ty.elem),
            _ => None,
        };
        Some(
            match (name.as_str(), self.comparable_type(inner), referent) {
                ("Option", _, Some(referent)) => (format!("Option<{referent}>"), ".cloned()"),
                ("Result", Some(ok), _) if ok != "()" => (format!("Option<{ok}>"), ".ok()"),
                ("Result", Some(_), _) => ("bool".to_owned(), ".is_ok()"),
                // Any other type may be a guard. The function would acquire and release it, which is
                // two operations and so not atomic.
                _ => return None,
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "pub struct Map<K, V, S = State>(_);
impl<K, V> Map<K, V> {
    pub fn with_capacity(capacity: usize) -> Self;
    pub fn new() -> Self;
    pub fn insert(&self, key: K, value: V) -> Result<(), Full<V>>;
    pub async fn take<Q>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {}
    pub fn retain(&self, keep: impl Fn(&K) -> bool);
    pub fn iter(&self) -> Iter<'_, K>;
}
impl<K, V> Eq for Map<K, V>;";

    #[test]
    fn methods_over_scalars_become_calls_and_the_rest_are_named() {
        let listed = Signature {
            path: "maps::Map".to_owned(),
            source: LISTING.lines().map(str::to_owned).collect(),
        };
        let parts = SuiteParts::of(&listed).unwrap();
        assert_eq!(parts.ty, "maps::Map<u8, u8>");
        assert_eq!(
            parts.constructors,
            ["Map::new()", "Map::with_capacity(2)", "Map::default()"]
        );
        let calls: Vec<_> = parts.calls.iter().map(|call| call.lines.concat()).collect();
        assert_eq!(
            calls,
            [
                "fn insert(this: &Map, key: u8, value: u8) -> bool {    this.insert(key, value).is_ok()}",
                "async fn take(this: &mut Map, key: u8) -> Option<u8> {    this.take(&key).await}",
            ]
        );
        assert_eq!(parts.left_out, ["retain", "iter"]);
    }
}
