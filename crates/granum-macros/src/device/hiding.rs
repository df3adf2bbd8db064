//! Detects whether an inherent method hides a method of a `#[device]` trait.
//!
//! If it does, the native body calls the inherent method, so the tracing body must not call the
//! twin (tracing version) of the trait's method. A call site cannot detect this, because stable
//! Rust has no way to name the function that `x.method()` resolves to. The trait's `impl` can, with
//! a *probe*: a module that names `Type::method` while the only trait in scope is a decoy. When it
//! is traced, the trait's method then rejects a receiver for which Rust would have chosen the
//! inherent method.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Ident, ImplItemFn, ItemImpl, ReturnType, Type};

use crate::syntax::plain_name;

const PRIMITIVES: &str = "bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";

/// Returns the name of the generated trait function that reports what hides `method`.
pub(super) fn question(method: &Ident) -> Ident {
    format_ident!("{method}_hidden_by")
}

/// Returns the signature of the function that [`question`] names. That function returns the type
/// name of the inherent function's first parameter, or `None` if nothing hides `method`.
pub(super) fn signature(method: &Ident) -> TokenStream {
    let name = question(method);
    quote!(fn #name() -> ::core::option::Option<&'static str>)
}

/// The code that probes one method of an `impl`.
pub(super) struct Probe {
    /// The items to place outside the `impl`. Inside the `impl`, even a module would have the trait
    /// in scope.
    pub(super) beside: TokenStream,
    /// The definition of the function that [`question`] names.
    pub(super) answer: TokenStream,
}

/// Returns the probe for one method of an `impl`. Returns `None` if no probe is needed, or if
/// generics prevent the probe's module from naming the method.
pub(super) fn probe(block: &ItemImpl, function: &ImplItemFn) -> Option<Probe> {
    let method = &function.sig;
    method.receiver()?;
    let ty = &block.self_ty;
    let is_generic = !block.generics.params.is_empty()
        || method.generics.type_params().next().is_some()
        || method.generics.const_params().next().is_some()
        || has_token(method.to_token_stream(), "impl")
        || has_token(ty.to_token_stream(), "'");
    // The types that are excluded here have only the standard library's methods, many of which are
    // generic.
    let may_have_methods = matches!(&**ty, Type::Path(_) | Type::Group(_))
        && !["Option", "bool", "&"].iter().any(|text| starts_with(ty.to_token_stream(), text));
    if is_generic || !may_have_methods || delegates(function) {
        return None;
    }
    // If the inherent method is generic, the types in the trait method's signature determine its
    // generic arguments, provided that the probe's module can name those types.
    let mut parameters = Vec::new();
    let mut in_module = |name: Ident, written: TokenStream| {
        if written.to_string() == "Self" {
            quote!(<Tag as Subject>::Type)
        } else if is_primitive(written.clone()) {
            written
        } else {
            parameters.push(name.clone());
            quote!(#name)
        }
    };
    let arguments = method.inputs.iter().skip(1).enumerate().map(|(position, input)| {
        let FnArg::Typed(input) = input else { unreachable!("only the first is a receiver") };
        in_module(format_ident!("Argument{position}"), input.ty.to_token_stream())
    });
    let arguments: Vec<_> = arguments.collect();
    let output = match &method.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => output.to_token_stream(),
    };
    let output = in_module(format_ident!("Output"), output);
    let of_arguments: Vec<_> = parameters.iter().filter(|name| *name != "Output").collect();
    let name = &method.ident;
    let signature = signature(name);
    let option = quote!(::core::option::Option);
    let module = format_ident!("__probe_{}", name);
    let first = quote! {
        fn first(&self) -> #option<&'static str> {
            #option::Some(::core::any::type_name::<First>())
        }
    };
    let beside = quote! {
        #[no_implicit_prelude]
        #[allow(non_snake_case, non_upper_case_globals, unstable_name_collisions)]
        #[allow(dead_code, deprecated, clippy::all, clippy::pedantic, clippy::restriction)]
        mod #module {
            pub(super) trait Subject { type Type; }
            pub(super) enum Tag {}

            trait Decoy { const #name: () = (); }
            impl<T> Decoy for T {}

            // Autoref specialization: rustc tries these three traits in order, as it borrows and
            // dereferences the receiver in `first` below.
            trait SameResult<First, #(#parameters),*> { #first }
            impl<F, First, #(#parameters),*> SameResult<First, #(#parameters),*> for &(F,)
            where F: ::core::ops::Fn(First, #(#arguments),*) -> #output {}

            trait AnyResult<First, #(#of_arguments),*> { #first }
            impl<F, Other, First, #(#of_arguments),*> AnyResult<First, #(#of_arguments),*> for &&(F,)
            where F: ::core::ops::Fn(First, #(#arguments),*) -> Other {}

            trait NoMethod { fn first(&self) -> #option<&'static str> { #option::None } }
            impl<F> NoMethod for (F,) {}

            pub(super) fn first() -> #option<&'static str> {
                (&&(<<Tag as Subject>::Type>::#name,)).first()
            }
        }

        impl #module::Subject for #module::Tag { type Type = #ty; }
    };
    Some(Probe { beside, answer: quote!(#signature { #module::first() }) })
}

/// Whether a method passes `self` to a method of the same name. Such a method needs no probe.
/// Either the callee is an inherent method with a twin, which the tracing body prefers just as Rust
/// does, or the call is recursive and the tracer rejects it.
fn delegates(function: &ImplItemFn) -> bool {
    struct Search<'a> {
        name: &'a Ident,
        is_found: bool,
    }

    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expression: &Expr) {
            let is_self = |value: &Expr| plain_name(value).is_some_and(|name| name == "self");
            self.is_found |= match expression {
                Expr::MethodCall(call) => call.method == *self.name && is_self(&call.receiver),
                Expr::Call(call) if call.args.first().is_some_and(is_self) => {
                    matches!(&*call.func, Expr::Path(callee) if callee.path.segments.len() > 1
                        && callee.path.segments.last().is_some_and(|last| last.ident == *self.name))
                }
                _ => false,
            };
            visit::visit_expr(self, expression);
        }
    }

    let mut search = Search { name: &function.sig.ident, is_found: false };
    search.visit_block(&function.block);
    search.is_found
}

/// Whether a type is a primitive type, or is built from primitive types with arrays and tuples.
fn is_primitive(ty: TokenStream) -> bool {
    ty.into_iter().all(|token| match token {
        TokenTree::Group(group) => is_primitive(group.stream()),
        TokenTree::Ident(name) => PRIMITIVES.split(' ').any(|primitive| name == primitive),
        TokenTree::Punct(symbol) => matches!(symbol.as_char(), ',' | ';'),
        TokenTree::Literal(_) => true,
    })
}

fn has_token(code: TokenStream, text: &str) -> bool {
    code.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_token(group.stream(), text),
        other => other.to_string() == text,
    })
}

fn starts_with(code: TokenStream, text: &str) -> bool {
    match code.into_iter().next() {
        Some(TokenTree::Group(group)) => starts_with(group.stream(), text),
        first => first.is_some_and(|token| token.to_string() == text),
    }
}
