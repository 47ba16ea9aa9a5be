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
use syncpetri_syntax::suite::{Adapter, Step};

struct Glue<'a> {
    net: &'a Net,
    adapter: &'a Adapter,
}

pub fn items(net: &Net, adapter: &Adapter) -> TokenStream {
    let glue = Glue { net, adapter };
    let kinds = net
        .handles
        .indices()
        .filter(|kind| glue.borrows(*kind))
        .map(|kind| glue.kind_item(kind));
    let constructor = glue.constructor();
    let steps = adapter.steps.iter().map(|step| glue.step(step));
    quote! {
        use ::syncpetri::__private::{Args, Held, Kind, Plain, Probed, Produced, Step, StepFuture, Steps, Unproven as _};

        #(#kinds)*

        fn steps() -> Steps {
            #constructor
            let mut ops = ::std::vec::Vec::new();
            #(#steps)*
            Steps { constructor: Step::Sync(constructor), ops }
        }
    }
}

impl Glue<'_> {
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
        let name = Ident::new(&self.net.handles[kind].name, span);
        let cfg = quote!(#[cfg(any(#(#conditions),*))]);
        quote! {
            #cfg
            struct #marker;
            #cfg
            impl Kind for #marker {
                type Of<'a> = super::#name<'a>;
            }
        }
    }

    fn kind(&self, kind: HandleId, span: Span) -> TokenStream {
        let name = Ident::new(&self.net.handles[kind].name, span);
        if self.borrows(kind) {
            let marker = format_ident!("KindOf{name}");
            quote!(#marker)
        } else {
            quote_spanned!(span=> Plain<super::#name>)
        }
    }

    fn held(&self, kind: HandleId, value: &Ident) -> TokenStream {
        let span = value.span();
        let marker = self.kind(kind, span);
        let name = Ident::new(&self.net.handles[kind].name, span);
        let text = &self.net.handles[kind].name;
        let probed = quote_spanned!(span=> new(#text, #value).note_send().note_sync());
        if self.borrows(kind) {
            quote_spanned!(span=> Held::borrowing::<#marker>(Probed::<super::#name<'_>>::#probed))
        } else {
            quote_spanned!(span=> Held::plain(Probed::<super::#name>::#probed))
        }
    }

    fn constructor(&self) -> TokenStream {
        let new = &self.adapter.constructor;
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
                let (#(#names),*) = super::#new(#(args.value(#positions)),*);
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
            let method = match (passing, self.net.lends(*id, position)) {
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
        let call = quote_spanned!(span=> super::#name(#(#names),*));
        let produce = self.produce(op, span);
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
