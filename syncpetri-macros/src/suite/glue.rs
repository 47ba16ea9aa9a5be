//! Wraps each step of an adapter in a function of one uniform signature, for the interpreter.
//!
//! The wrappers are safe code. If the net is wrong about what a handle borrows, they do not compile,
//! and rustc's error has the names of their lifetimes.
//! They also find out which types are `Send` and `Sync`, which the store then enforces.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syncpetri_model::HandleId;
use syncpetri_model::net::{Class, Net, Op, OpKind, ParamKind, Passing, Payload, Type};
use syncpetri_syntax::naming;
use syncpetri_syntax::suite::{Adapter, Case, Inferred, Shape, Step};

pub struct Glue<'a> {
    pub net: &'a Net,
    pub adapter: &'a Adapter,
    /// Present if the suite names no model.
    pub inferred: Option<&'a Inferred>,
    pub target: Target,
}

/// The module whose functions and types are wrapped. A reference has the same names as its suite.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Suite,
    Reference,
}

impl Glue<'_> {
    pub fn items(&self) -> TokenStream {
        let kinds = self
            .net
            .handles
            .indices()
            .filter(|kind| self.borrows(*kind))
            .map(|kind| self.kind_item(kind));
        let constructor = self.constructor();
        let steps = self.adapter.steps.iter().map(|step| self.step(step));
        quote! {
            use ::syncpetri::__private::{Args, Held, Kind, Plain, Probed, Produced, Step, StepFuture, Steps, Unproven as _, answer};

            #(#kinds)*

            pub(crate) fn steps() -> Steps {
                #constructor
                let mut ops = ::std::vec::Vec::new();
                #(#steps)*
                Steps { constructor: Step::Sync(constructor), ops }
            }
        }
    }

    /// The path of the target's item `name`.
    fn path(&self, name: &Ident) -> TokenStream {
        match self.target {
            Target::Suite => quote_spanned!(name.span()=> super::#name),
            Target::Reference => quote_spanned!(name.span()=> reference::#name),
        }
    }

    fn handle_type(&self, kind: HandleId, span: Span) -> TokenStream {
        self.path(&Ident::new(&self.net.handles[kind].name, span))
    }

    /// A reference gets `&mut` where it can, so that a plain collection needs no cell around it.
    fn passing(&self, op: &Op, kind: HandleId, declared: Passing) -> Passing {
        let is_borrowed = self
            .net
            .handles
            .iter()
            .any(|handle| handle.borrows.contains(&kind));
        // Other calls are made while a future holds its reference.
        let futures = self.net.ops.iter().filter(|op| op.has_future());
        let is_awaited = futures
            .flat_map(Op::handle_params)
            .any(|(_, other, passing)| other == kind && passing == Passing::Shared);
        let is_repeated = op
            .handle_params()
            .filter(|(_, other, _)| *other == kind)
            .count()
            > 1;
        if self.target == Target::Reference && !is_borrowed && !is_awaited && !is_repeated {
            declared.max(Passing::Exclusive)
        } else {
            declared
        }
    }

    fn borrows(&self, kind: HandleId) -> bool {
        let declared = self
            .adapter
            .types
            .iter()
            .find(|declared| declared.kind == kind);
        declared.map_or(!self.net.handles[kind].borrows.is_empty(), |declared| {
            declared.borrows
        })
    }

    /// The marker type of a handle that borrows. It exists when a step that needs it does.
    fn kind_item(&self, kind: HandleId) -> TokenStream {
        let uses = |step: &&Step| {
            let op = &self.net.ops[step.op];
            naming::outcome_generics(op).contains(&kind)
                || op.handle_params().any(|(_, param, _)| param == kind)
        };
        let conditions = self
            .adapter
            .steps
            .iter()
            .filter(uses)
            .map(|step| &step.condition);
        let span = self.adapter.constructor.span();
        let marker = self.kind(kind, span);
        let name = self.handle_type(kind, span);
        let cfg = quote!(#[cfg(any(#(#conditions),*))]);
        quote! {
            #cfg
            struct #marker;
            #cfg
            impl Kind for #marker {
                type Of<'a> = #name<'a>;
            }
        }
    }

    fn kind(&self, kind: HandleId, span: Span) -> TokenStream {
        let name = Ident::new(&self.net.handles[kind].name, span);
        if self.borrows(kind) {
            let marker = format_ident!("KindOf{name}");
            quote!(#marker)
        } else {
            let name = self.handle_type(kind, span);
            quote_spanned!(span=> Plain<#name>)
        }
    }

    fn held(&self, kind: HandleId, value: &Ident) -> TokenStream {
        let span = value.span();
        let marker = self.kind(kind, span);
        let name = self.handle_type(kind, span);
        let text = &self.net.handles[kind].name;
        let probed = quote_spanned!(span=> new(#text, #value).note_send().note_sync());
        if self.borrows(kind) {
            quote_spanned!(span=> Held::borrowing::<#marker>(Probed::<#name<'_>>::#probed))
        } else {
            quote_spanned!(span=> Held::plain(Probed::<#name>::#probed))
        }
    }

    fn constructor(&self) -> TokenStream {
        let new = self.path(&self.adapter.constructor);
        let span = self.adapter.constructor.span();
        let positions =
            0..self.net.params().count() + usize::from(self.net.initial_message.is_some());
        let names = numbered(self.net.initial_handles().count(), span);
        let held = self
            .net
            .initial_handles()
            .zip(&names)
            .map(|(kind, name)| self.held(kind, name));
        quote_spanned! {span=>
            fn constructor<'what_the_net_borrows>(args: &Args<'_, 'what_the_net_borrows, '_>) -> Produced<'what_the_net_borrows> {
                let (#(#names),*) = #new(#(args.value(#positions)),*);
                Produced::constructed() #(.with(#held))*
            }
        }
    }

    fn step(
        &self,
        Step {
            op: id,
            name,
            condition,
        }: &Step,
    ) -> TokenStream {
        let op = &self.net.ops[*id];
        let span = name.span();
        let args = op.params.iter().enumerate().map(|(position, param)| {
            let ParamKind::Handle(kind, passing) = param.kind else {
                return quote_spanned!(span=> args.value(#position));
            };
            let method = match (
                self.passing(op, kind, passing),
                self.net.lends(*id, position),
            ) {
                (Passing::Shared, false) => "shared",
                (Passing::Shared, true) => "lent",
                (Passing::Exclusive, false) => "exclusive",
                (Passing::Exclusive, true) => "lent_exclusive",
                (Passing::Moved, _) => "moved",
            };
            let method = Ident::new(method, span);
            let kind = self.kind(kind, span);
            quote_spanned!(span=> args.#method::<#kind>(#position))
        });
        let names = numbered(op.params.len(), span);
        let function = self.path(name);
        let call = quote_spanned!(span=> #function(#(#names),*));
        let produce = match self
            .inferred
            .and_then(|inferred| inferred.results[*id].as_ref())
        {
            Some(shape) => self.produce_printed(op, shape, span),
            None => self.produce(op, span),
        };
        let op_name = &op.name;
        let body = match op.kind {
            OpKind::Async => quote_spanned! {span=>
                let future = ::std::future::IntoFuture::into_future(#call);
                StepFuture::new(Probed::new(#op_name, future).note_send(), |result| { #produce })
            },
            OpKind::Blocking => quote_spanned! {span=>
                StepFuture::blocking(#op_name, move || { let result = #call; #produce })
            },
            _ => quote_spanned!(span=> let result = #call; #produce),
        };
        let (variant, returned) = if op.can_wait() {
            (
                quote!(Async),
                quote_spanned!(span=> StepFuture<'what_the_net_borrows, 'this_call_only>),
            )
        } else {
            (
                quote!(Sync),
                quote_spanned!(span=> Produced<'what_the_net_borrows>),
            )
        };
        // With the step's span, it would be another variable if a macro of the user's wrote the step.
        let ops = quote!(ops);
        quote_spanned! {span=>
            #[cfg(#condition)]
            {
                fn step<'outer, 'what_the_net_borrows, 'this_call_only>(args: &Args<'outer, 'what_the_net_borrows, 'this_call_only>) -> #returned {
                    #(let #names = #args;)*
                    #body
                }
                #ops.push((#op_name, Step::#variant(step)));
            }
        }
    }

    /// Turns `result` into a `Produced` in a suite with no model: its handles are kept, and the rest is printed.
    fn produce_printed(&self, op: &Op, shape: &Shape, span: Span) -> TokenStream {
        let op_name = &op.name;
        let arm = |case: Case| {
            let Case {
                pattern, format, ..
            } = &case;
            let class = case.class();
            let has_values = !case.values.is_empty() && case.handles.is_empty();
            let answers = case
                .values
                .iter()
                .map(|value| quote_spanned!(value.span()=> answer(&#value)));
            let held = case.handles.iter().map(|(name, value)| {
                let kind = self.net.handles.position(|handle| *name == handle.name);
                self.held(
                    kind.expect("the net has each handle that a call makes"),
                    value,
                )
            });
            quote! {
                #pattern => {
                    let produced = Produced::printed(#op_name, #class, #has_values, ::core::format_args!(#format #(, #answers)*));
                    produced #(.with(#held))*
                }
            }
        };
        let arms = shape.cases().into_iter().map(arm);
        quote_spanned!(span=> match result { #(#arms)* })
    }

    /// Turns `result` into a `Produced`. The step of an operation with one class returns its bare results.
    fn produce(&self, op: &Op, span: Span) -> TokenStream {
        let outcome = Ident::new(&naming::outcome_enum(op), span);
        let classes: Vec<&Class> = op.returned_classes().map(|(_, class)| class).collect();
        let variant = |class: &Class, fields: Vec<TokenStream>| {
            let name = Ident::new(&class.name, span);
            let fields = (!fields.is_empty()).then(|| quote_spanned!(span=> (#(#fields),*)));
            quote_spanned!(span=> super::net::#outcome::#name #fields)
        };
        let wrap = classes.first().filter(|_| classes.len() == 1).map(|only| {
            let names = numbered(only.payload.len(), span);
            let field = |(payload, name): (&Payload, &Ident)| match payload {
                Payload::Value(Type::Int) => quote_spanned!(span=> #name as usize),
                _ => quote!(#name),
            };
            let value = variant(only, only.payload.iter().zip(&names).map(field).collect());
            quote_spanned!(span=> let (#(#names),*) = result; let result = #value;)
        });
        let generics = naming::outcome_generics(op).into_iter().map(|_| quote!(_));
        let arms = classes.iter().map(|class| {
            let names = numbered(class.payload.len(), span);
            let held =
                class
                    .payload
                    .iter()
                    .zip(&names)
                    .filter_map(|(payload, name)| match payload {
                        Payload::Handle(kind) => Some(self.held(*kind, name)),
                        Payload::Value(_) => None,
                    });
            let pattern = variant(class, names.iter().map(|name| quote!(#name)).collect());
            quote_spanned!(span=> #pattern => produced #(.with(#held))*)
        });
        quote_spanned! {span=>
            #wrap
            let result: super::net::#outcome<#(#generics),*> = result;
            let produced = Produced::observed(&result);
            match result { #(#arms,)* }
        }
    }
}

fn numbered(count: usize, span: Span) -> Vec<Ident> {
    (0..count)
        .map(|position| format_ident!("part{position}", span = span))
        .collect()
}
